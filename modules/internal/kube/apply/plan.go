package apply

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// NamePath is the key of [Transition.Shown] for the object's name.
const NamePath = "metadata.name"

// containers are the kinds whose removal takes other objects along, which a plan cannot list.
var containers = map[string]string{"Namespace": "every object in it", kube.DefinitionKind: "every object of its kind"}

// Changes returns what Write would do to the observed objects.
func (s *Set) Changes() ([]moduleutil.Change, error) {
	var changes []moduleutil.Change
	for _, t := range s.Transitions {
		change := s.Heading(t)
		switch {
		case t.Desired == nil && t.Live == nil:
			continue
		case t.Desired == nil:
			change.Action, change.Fields = moduleutil.Remove, s.withoutMarks(moduleutil.Compare("", Content(t.Previous), nil))
			if contents := containers[t.Live.GroupKind()]; contents != "" {
				change.Fields = append(change.Fields, moduleutil.Field{Path: "contents", Before: contents})
			}
		case t.Live == nil:
			change.Action, change.Fields = moduleutil.Add, s.withoutMarks(moduleutil.Compare("", nil, Content(t.Desired)))
		default:
			u, err := t.update(s.client.Manager())
			if err != nil {
				return nil, err
			}
			change.Action, change.Fields, change.Conditional = s.updateAction(t, u), u.fields, t.mayBeReplaced
		}
		change.Fields = t.Present(change.Fields)
		if change.Action != moduleutil.Modify || len(change.Fields) > 0 {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (s *Set) updateAction(t *Transition, u update) moduleutil.Action {
	switch {
	case t.mayBeReplaced, t.Method == Replace && len(u.wiped) > 0:
		return moduleutil.Replace
	case t.Previous == nil && s.Owner != nil:
		return moduleutil.Import
	}
	return moduleutil.Modify
}

// Heading returns a change with only the kind and name of t's object.
func (s *Set) Heading(t *Transition) moduleutil.Change {
	subject := t.Subject()
	shown, _ := t.Shown[NamePath].(string)
	change := moduleutil.Change{Kind: subject.Kind(), Name: cmp.Or(shown, subject.Name(), subject.Text("metadata", "generateName"))}
	if namespace := subject.Namespace(); namespace != "" && namespace != s.Namespace {
		change.Name = namespace + "/" + change.Name
	}
	return change
}

// Content returns o without what a change's heading says already.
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

// withoutMarks also drops the field without a path that an object with no content comes to.
func (s *Set) withoutMarks(fields []moduleutil.Field) []moduleutil.Field {
	return slices.DeleteFunc(fields, func(field moduleutil.Field) bool { return field.Path == "" || s.Owner.isMarkPath(field.Path) })
}

// Present returns the fields of t's object as a plan holds them: with secrets wrapped, and with
// [Transition.Shown] in place.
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
		hides := t.hides(field.Path)
		if hides {
			fields[i].Before, fields[i].After = sensitive(field.Before), sensitive(field.After)
		}
		if shown, isShown := t.Shown[field.Path]; isShown && hides {
			fields[i].After = moduleutil.KnownAfterApply
		} else if isShown {
			fields[i].After = shown
		}
		if t.Live.IsPlanned() && IsRedacted(field.Before) {
			fields[i].Before, fields[i].After = moduleutil.KnownAfterApply, moduleutil.KnownAfterApply
		}
	}
	return fields
}

func (t *Transition) hides(path string) bool {
	return t.Hidden[path] || t.Subject().IsSecretField(path)
}

func sensitive(value any) any {
	if value == nil {
		return nil
	}
	return moduleutil.Sensitive{Value: value}
}

// ShowRedactedAsUnknown is for a Desired that is from an earlier task's plan, and so lacks its secrets.
func (t *Transition) ShowRedactedAsUnknown() {
	t.Shown = map[string]any{}
	for _, field := range moduleutil.Compare("", nil, Content(t.Desired)) {
		if IsRedacted(field.After) {
			t.Shown[field.Path] = moduleutil.KnownAfterApply
		}
	}
}

// IsRedacted reports whether a value from an earlier task's plan has been masked, in whole or in part.
func IsRedacted(value any) bool {
	text, _ := json.Marshal(value)
	return strings.Contains(string(text), moduleutil.Masked)
}

// Remember has the later tasks of a check run find the objects as Write would leave them.
func (s *Set) Remember() {
	if !s.client.Task().CheckMode {
		return
	}
	for _, t := range s.Transitions {
		switch {
		case t.Desired == nil:
			s.client.RememberRemoval(t.Previous)
		case t.Desired.Name() == "" || t.Shown[NamePath] != nil:
		case t.Live == nil:
			s.remember(t, t.Desired)
		default:
			if u, err := t.update(s.client.Manager()); err == nil && len(u.fields) > 0 {
				s.remember(t, u.next)
			}
		}
	}
}

func (s *Set) remember(t *Transition, next kube.Object) {
	s.client.Remember(t.Redact(next))
	switch {
	case !next.IsSecret():
	case len(t.Shown) > 0 || t.SkipDryRun:
		s.client.RememberData(next.ID(), nil)
	default:
		s.client.RememberData(next.ID(), next["data"])
	}
}

// Redact returns a copy of o, which is a state of t's object, without the values that are secret or
// known only after the apply.
func (t *Transition) Redact(o kube.Object) kube.Object {
	hidden := map[string]bool{}
	for _, field := range moduleutil.Compare("", nil, Content(o)) {
		if _, isShown := t.Shown[field.Path]; !isShown && !t.hides(field.Path) {
			continue
		}
		items, isList := field.After.([]any)
		if !isList {
			items = []any{field.After}
		}
		for _, item := range items {
			if text, isText := item.(string); isText {
				hidden[text] = true
			}
		}
	}
	var redact func(value any) any
	redact = func(value any) any {
		switch value := value.(type) {
		case string:
			if hidden[value] {
				return moduleutil.Masked
			}
		case []any:
			for i, item := range value {
				value[i] = redact(item)
			}
		case map[string]any:
			for key, entry := range value {
				value[key] = redact(entry)
			}
		}
		return value
	}
	redacted := o.Clone()
	redact(redacted.At("metadata", "labels"))
	redact(redacted.At("metadata", "annotations"))
	for key, value := range redacted {
		if key != "apiVersion" && key != "kind" && key != "metadata" {
			redacted[key] = redact(value)
		}
	}
	return redacted
}
