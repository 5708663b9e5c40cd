package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// generatedMark is an annotation on an object that a plan has made from a generateName. It holds the task's stamp, and the
// object's position in the task.
const generatedMark = "gantry.deploy/plan"

// A Series is the sequence of names that one object with a generateName may get under one entry of an approved plan. It
// takes the first that is free, so a rerun or an undo finds it without a list. Later releases must draw the same names.
type Series struct {
	// Like gives the kind and the namespace.
	Like         Object
	GenerateName string
	Stamp        string
	Position     int
}

func (s Series) mark() string { return fmt.Sprintf("%s.%d", s.Stamp, s.Position) }

// Name returns the name with that number. It has the form of one that the server makes.
func (s Series) Name(number int) string {
	const alphabet, longestStart, length = "bcdfghjklmnpqrstvwxz2456789", 58, 5
	name, sum := s.GenerateName[:min(len(s.GenerateName), longestStart)], sha256.Sum256(fmt.Append(nil, s.mark(), " ", number))
	for _, drawn := range sum[:length] {
		name += string(alphabet[int(drawn)%len(alphabet)])
	}
	return name
}

// Object returns the identity of the object with that name.
func (s Series) Object(name string) Object {
	return New(s.Like.Text("apiVersion"), s.Like.Kind(), s.Like.Namespace(), name)
}

// Assign gives o a name of the series, and the mark by which [Series.Find] knows it.
func (s Series) Assign(o Object, name string) {
	o.Set(name, "metadata", "name")
	o.Set(s.mark(), "metadata", "annotations", generatedMark)
}

// Find returns the objects that have been made in the series, and some names that are free. It looks past the first of
// those, since an object that has failed may have been deleted after the next was made.
func (s Series) Find(ctx context.Context, reader *Reader) (made []Object, free []string, _ error) {
	const enough = 3
	for number := 0; len(free) < enough; number++ {
		live, err := reader.Get(ctx, s.Object(s.Name(number)))
		switch {
		case err != nil:
			return nil, nil, err
		case live == nil:
			free = append(free, s.Name(number))
		case live.Annotation(generatedMark) == s.mark():
			made = append(made, live)
		}
	}
	return made, free, nil
}
