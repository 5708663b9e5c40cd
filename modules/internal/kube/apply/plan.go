package apply

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// NamePath is the key of [Transition.Shown] for the object's name.
const NamePath = "metadata.name"

// containers are the kinds whose removal takes other objects along, which a plan cannot list.
var containers = map[string]string{"Namespace": "every object in it", kube.DefinitionKind: "every object of its kind"}

// Changes returns the changes that [Set.Write] would make to the observed objects. stamp is the plan stamp
// that the Owner's last write left, or "".
func (s *Set) Changes(stamp string) ([]moduleutil.Change, error) {
	var changes []moduleutil.Change
	for _, t := range s.Transitions {
		change, next := s.Heading(t), t.Desired
		switch {
		case t.Desired == nil && t.Live == nil:
			continue
		case t.Desired == nil:
			change.Action = moduleutil.Remove // What it held is not shown, since nothing tells which of that is secret.
			change.Caution, change.IsEmpty = t.contents, t.isEmpty
			if contents := containers[t.Live.GroupKind()]; contents != "" {
				change.Fields = append(change.Fields, moduleutil.Field{Path: "contents", Before: contents})
			}
		case t.Live == nil:
			change.Action, change.Fields = moduleutil.Add, s.withoutMarks(moduleutil.Compare("", nil, Content(t.Desired)))
			if t.Desired.IsDefaultAccount() && len(change.Fields) > 0 {
				change.Action = moduleutil.Modify
			}
		default:
			u, err := t.update(s.client.Writer.Manager())
			if err != nil {
				return nil, err
			}
			change.Action, change.Fields, change.Conditional = s.updateAction(t, u), u.fields, t.mayBeReplaced
			next = u.next
			if t.Live.IsPlanned() && t.Method != Exact {
				removed := slices.DeleteFunc(slices.Clone(u.fields), func(field moduleutil.Field) bool { return field.After != nil })
				change.Fields = slices.Concat(u.fields, DefaultedBranches(removed, t.Live, next))
			}
			if t.Claims && len(u.fields) == 0 {
				owned := moduleutil.Bookkeeping{Value: s.client.Writer.Manager() + " owns the fields of this definition"}
				change.Fields = []moduleutil.Field{{Path: "metadata.managedFields", After: owned}}
			}
		}
		change.Fields = t.Present(change.Fields)
		if change.Action != moduleutil.Modify || len(change.Fields) > 0 {
			change.Grants, change.MountsClaim = t.Grants(t.Live, next), mountsClaim(next)
			s.pin(&change, t, next, stamp)
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (s *Set) updateAction(t *Transition, u update) moduleutil.Action {
	switch {
	case t.mayBeReplaced, t.Method == Replace && slices.ContainsFunc(u.wiped, isContent):
		return moduleutil.Replace
	case s.Owner != nil && (t.Previous == nil || s.Owner.isForeign(t)):
		return moduleutil.Import
	}
	return moduleutil.Modify
}

func mountsClaim(workload kube.Object) bool {
	isClaim := func(volume kube.Object) bool { return volume.At("persistentVolumeClaim") != nil }
	return slices.ContainsFunc(workload.Items("spec", "template", "spec", "volumes"), isClaim)
}

// isContent is false for kubectl's copy of an object's definition, whose loss takes nothing from the object.
func isContent(field moduleutil.Field) bool {
	return moduleutil.NameAt(field.Path) != kube.LastAppliedAnnotation
}

// Heading returns a change with only the kind, name and namespace of t's object.
func (s *Set) Heading(t *Transition) moduleutil.Change {
	subject := t.Subject()
	shown, _ := t.Shown[NamePath].(string)
	change := moduleutil.Change{Kind: subject.Kind(), Name: cmp.Or(shown, subject.Name(), subject.Text("metadata", "generateName"))}
	change.Namespace = subject.Namespace()
	if change.Namespace != "" && change.Namespace != s.Namespace {
		change.Name = change.Namespace + "/" + change.Name
	}
	if subject.GroupKind() == "Namespace" {
		change.Namespace = change.Name
	}
	return change
}

// Content returns o without its apiVersion, kind, name, namespace and status, and without the metadata that
// the server maintains.
func Content(o kube.Object) kube.Object {
	if o == nil {
		return nil
	}
	fields := essence(o)
	delete(fields, "apiVersion")
	delete(fields, "kind")
	if len(fields["metadata"].(map[string]any)) == 0 {
		delete(fields, "metadata")
	}
	return fields
}

// withoutMarks also drops the field without a path that [moduleutil.Compare] gives for an empty object.
func (s *Set) withoutMarks(fields []moduleutil.Field) []moduleutil.Field {
	return slices.DeleteFunc(fields, func(field moduleutil.Field) bool { return field.Path == "" || s.Owner.isMarkPath(field.Path) })
}

// Present returns a copy of fields for a plan. Secret values are marked as hidden, and the values in
// [Transition.Shown] replace the desired ones.
func (t *Transition) Present(fields []moduleutil.Field) []moduleutil.Field {
	fields = slices.Clone(fields)
	if len(t.Shown) > 0 {
		// A value that differs each time is listed even when it happens to be the live one.
		listed, live := byPath(fields), byPath(moduleutil.Compare("", Content(t.Live), nil))
		for path := range t.Shown {
			if _, isListed := listed[path]; !isListed && path != NamePath {
				fields = append(fields, moduleutil.Field{Path: path, Before: live[path].Before})
			}
		}
	}
	if len(t.Shown) > 0 || t.Live != nil {
		slices.SortStableFunc(fields, func(a, b moduleutil.Field) int { return strings.Compare(a.Path, b.Path) })
	}
	for i, field := range fields {
		hides := t.Hides(field.Path)
		if hides {
			fields[i] = field.Hidden()
		}
		switch shown := t.Shown[field.Path].(type) {
		case nil:
		case moduleutil.PartlyKnown, moduleutil.Sensitive: // Neither shows a secret.
			fields[i].After = shown
		default:
			fields[i].After = shown
			if hides {
				fields[i].After = moduleutil.KnownAfterApply
			}
		}
		if t.Live.IsPlanned() && IsRedacted(field.Before) {
			fields[i].Before, fields[i].After = moduleutil.KnownAfterApply, moduleutil.KnownAfterApply
		} else if t.Live.IsPlanned() && mayBeDefaulted(field) {
			fields[i].Before = moduleutil.KnownAfterApply
		}
	}
	return fields
}

// Hides reports whether the value at a path in t's object must not be shown.
func (t *Transition) Hides(path string) bool {
	return t.Hidden[path] || t.Subject().IsSecretField(path)
}

// Paired yields each of the changes that [Set.Changes] has returned with its transition. Both are in the same order.
func (s *Set) Paired(changes []moduleutil.Change) iter.Seq2[*Transition, *moduleutil.Change] {
	return func(yield func(*Transition, *moduleutil.Change) bool) {
		next := 0
		for _, t := range s.Transitions {
			if next == len(changes) || changes[next].Key != t.Subject().ID().String() {
				continue
			}
			if !yield(t, &changes[next]) {
				return
			}
			next++
		}
	}
}

// MarkUnknowns keeps placeholders from the server. One in a Secret is encoded or hidden, so no later
// comparison could match it, and its field is approved by its path.
func (t *Transition) MarkUnknowns() {
	t.SkipDryRun = moduleutil.HasPlaceholder(t.Desired)
	if !t.Desired.IsSecret() {
		return
	}
	for _, field := range moduleutil.Compare("", nil, Content(t.Desired)) {
		if encoded, _ := field.After.(string); kube.IsUnknownData(encoded) {
			if t.Shown == nil {
				t.Shown = map[string]any{}
			}
			t.SkipDryRun, t.Shown[field.Path] = true, moduleutil.KnownAfterApply
		}
	}
}
