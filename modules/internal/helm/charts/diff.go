package charts

import (
	"cmp"
	"maps"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Key names an object within a rendering. It has no namespace, since a manifest may leave that out.
func Key(o kube.Object) string {
	return o.Kind() + "/" + cmp.Or(o.Name(), o.Text("metadata", "generateName"))
}

// A FieldID identifies a field in a rendering by its object's [Key] and its path.
type FieldID struct{ Object, Path string }

// A Difference holds a field's value in each of two manifests, and the template that the field comes from.
type Difference struct {
	Own, Other any
	Source     string
}

// Differences are the fields in which two manifests differ.
type Differences map[FieldID]Difference

// A sourced is an object of a manifest. It is kept as JSON until it is compared, which takes a fraction of the room.
type sourced struct {
	id     kube.ID
	json   []byte
	source string
}

func (s sourced) object() kube.Object {
	o, _ := kube.FromJSON(s.json) // It was made from an object.
	return o
}

// Diff returns the fields in which two manifests differ, under the object names of own. Objects are paired
// by name, or else by position within their kind, since names may be random.
func Diff(own, other string) Differences {
	ownDocuments, otherDocuments := kube.Documents(own), kube.Documents(other)
	owns, others := parseUnshared(ownDocuments, otherDocuments), parseUnshared(otherDocuments, ownDocuments)
	found := Differences{}
	add := func(source string, own, other kube.Object) {
		named := own
		if own == nil {
			named = other
		}
		for _, field := range moduleutil.Compare("", other, own) {
			found[FieldID{Key(named), field.Path}] = Difference{field.After, field.Before, source}
		}
	}
	for _, identity := range []func(sourced) kube.ID{func(o sourced) kube.ID { return o.id }, func(o sourced) kube.ID { return kube.ID{Kind: o.id.Kind} }} {
		waiting := map[kube.ID][]int{}
		for i, o := range others {
			waiting[identity(o)] = append(waiting[identity(o)], i)
		}
		owns = slices.DeleteFunc(owns, func(o sourced) bool {
			partners := waiting[identity(o)]
			if len(partners) > 0 {
				add(o.source, o.object(), others[partners[0]].object())
				waiting[identity(o)], others[partners[0]].json = partners[1:], nil
			}
			return len(partners) > 0
		})
		others = slices.DeleteFunc(others, func(o sourced) bool { return o.json == nil })
	}
	for _, o := range owns {
		add(o.source, o.object(), nil)
	}
	for _, o := range others {
		add(o.source, nil, o.object())
	}
	return found
}

// parseUnshared parses only the documents that others lacks, which are few.
func parseUnshared(documents, others []string) (parsed []sourced) {
	shared := map[string]int{}
	for _, document := range others {
		shared[document]++
	}
	for _, document := range documents {
		shared[document]--
		if shared[document] >= 0 {
			continue
		}
		objects, err := kube.Parse(document)
		if err != nil {
			objects = []kube.Object{{"kind": "text", "text": document}}
		}
		for _, o := range objects {
			parsed = append(parsed, sourced{o.ID(), o.JSON(), kube.Source(document)})
		}
	}
	return parsed
}

// Drop removes from d the fields that are also in others.
func (d Differences) Drop(others Differences) {
	for id := range others {
		delete(d, id)
	}
}

// Keep removes from d the fields that are not in others.
func (d Differences) Keep(others Differences) {
	maps.DeleteFunc(d, func(id FieldID, _ Difference) bool {
		_, shared := others[id]
		return !shared
	})
}
