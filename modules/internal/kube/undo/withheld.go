package undo

import (
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
)

// withoutSecrets returns what a receipt may hold of a changed object. secret has the indexes of the edits that hold one.
// What a secret replaces counts as the earlier secret.
//
// A workload can go back around a text that has only changed. It is not sound to leave it without a secret that it had,
// nor to restore half of another object, such as the user without the password.
func withoutSecrets(value earlier, secret []int, o kube.Object) (public earlier, isSound bool) {
	public = value
	public.Edits = nil
	for i, e := range value.Edits {
		_, wasText := e.Before.(string)
		_, isText := e.After.(string)
		switch {
		case !slices.Contains(secret, i):
			public.Edits = append(public.Edits, e)
		case e.Before == nil:
			e.After, e.IsMasked = nil, true
			public.Edits = append(public.Edits, e)
		case wasText && isText && isWorkload(o):
			public.Withheld = append(public.Withheld, e.Path)
		default:
			return earlier{}, false
		}
	}
	return public, true
}

// withheldName returns the name in the origin of an object's whole value, whose secret fields the paths lead to.
func withheldName(valueName string, paths []path) string { return valueName + ", " + spelled(paths) }

// spelled returns paths as a text. A field's copy in the last applied definition counts as the field.
func spelled(paths []path) string {
	var texts []string
	for _, p := range paths {
		if p.beginsWith(lastApplied) && len(p) > len(lastApplied) {
			p = p[len(lastApplied):]
		}
		var text strings.Builder
		for _, step := range p {
			if key, isKey := step.(string); isKey {
				text.WriteString("." + key)
			} else {
				text.WriteString("[" + kube.ItemName(step) + "]")
			}
		}
		texts = append(texts, strings.TrimPrefix(text.String(), "."))
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), " and ")
}

// isWorkload reports whether o has the spec of the pods that it runs.
func isWorkload(o kube.Object) bool {
	return o.At("spec", "containers") != nil || o.At("spec", "template", "spec", "containers") != nil ||
		o.At("spec", "jobTemplate", "spec", "template", "spec", "containers") != nil
}
