package releases

import (
	"fmt"
	"maps"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// An outline holds a manifest's objects by kind and position, since names may be random.
type outline map[string]outlined

type outlined struct {
	object any
	source string
}

type spot struct{ object, path string }

// spots maps fields to their values.
type spots map[spot]any

func outlineOf(manifest, hooks string) outline {
	o, counts := outline{}, map[string]int{}
	for part, text := range map[string]string{"": manifest, "hook:": hooks} {
		for _, document := range kube.Documents(text) {
			add := func(kind string, object any) {
				counts[part+kind]++
				o[fmt.Sprint(part, kind, "#", counts[part+kind])] = outlined{object, kube.Source(document)}
			}
			objects, err := kube.Parse(document)
			if err != nil {
				add("text", document)
			}
			for _, object := range objects {
				add(object.Kind(), object)
			}
		}
	}
	return o
}

// differences returns the fields that other has otherwise, with o's values.
func (o outline) differences(other outline) spots {
	both := maps.Clone(o)
	maps.Copy(both, other)
	found := spots{}
	for key := range both {
		for _, field := range moduleutil.Compare("", other[key].object, o[key].object) {
			found[spot{key, field.Path}] = field.After
		}
	}
	return found
}

func (o outline) inSubchart(fields spots) bool {
	for at := range fields {
		if strings.Contains(o[at.object].source, "/charts/") {
			return true
		}
	}
	return false
}

func (s spots) drop(others spots) {
	for at := range others {
		delete(s, at)
	}
}

func (s spots) keep(others spots) {
	maps.DeleteFunc(s, func(at spot, _ any) bool {
		_, shared := others[at]
		return !shared
	})
}
