package apply

import (
	"encoding/json"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// Predict records the objects for the later tasks of a check run, as [Set.Write] would leave them.
func (s *Set) Predict(forecast *moduleutil.Forecast) {
	if !forecast.IsRead() {
		return
	}
	for _, t := range s.Transitions {
		switch {
		case t.Desired == nil:
			kube.PredictRemoval(forecast, t.Previous)
		case t.Desired.Name() == "" || t.Shown[NamePath] != nil:
		case t.Live == nil:
			s.predict(forecast, t, t.Desired)
		default:
			if u, err := t.update(s.client.Writer.Manager()); err == nil && (len(u.fields) > 0 || t.Claims) {
				s.predict(forecast, t, u.next)
				t.predictRevision(forecast, u.fields)
			}
		}
	}
}

func (s *Set) predict(forecast *moduleutil.Forecast, t *Transition, next kube.Object) {
	planned := t.Redact(Respelled(next))
	planned.Set(s.plannedWriters(t), "metadata", "managedFields")
	kube.Predict(forecast, planned)
	kube.PredictLastApplied(forecast, next)
	if next.IsSecret() {
		kube.PredictData(forecast, next.ID(), t.plannedData(next))
	}
}

// predictRevision keeps a workload's state for a later rollback, if the fields change its pod template.
func (t *Transition) predictRevision(forecast *moduleutil.Forecast, fields []moduleutil.Field) {
	if t.Live.HasRevisions() && slices.ContainsFunc(fields, func(field moduleutil.Field) bool { return strings.HasPrefix(field.Path, "spec.template.") }) {
		kube.PredictRevision(forecast, t.Redact(t.Live))
	}
}

// plannedData returns the data of the Secret next. A value that only the apply can tell is masked, unless it holds the
// placeholder that says where it comes from.
func (t *Transition) plannedData(next kube.Object) map[string]any {
	data := map[string]any{}
	for key, value := range next.Texts("data") {
		data[key] = value
		field := moduleutil.Compare("data", nil, map[string]any{key: value})[0]
		if _, isShown := t.Shown[field.Path]; isShown && !kube.IsUnknownData(value) {
			data[key] = moduleutil.Masked
		}
	}
	return data
}

// Respelled returns a copy of o with each value as the server would spell it.
func Respelled(o kube.Object) kube.Object {
	return respelled(map[string]any(o.Clone()), canonical(o)).(map[string]any)
}

// respelled gives each scalar in value the spelling that it has in canonical, such as 500m for 0.5.
func respelled(value, canonical any) any {
	switch value := value.(type) {
	case map[string]any:
		fields, _ := canonical.(map[string]any)
		for key, entry := range value {
			value[key] = respelled(entry, fields[key])
		}
	case []any:
		items, _ := canonical.([]any)
		for i, item := range value {
			value[i] = respelled(item, counterpart(items, nil, i))
		}
	default:
		if text, isText := canonical.(string); isText && value != nil {
			return text
		}
	}
	return value
}

// ShowRedactedAsUnknown makes the plan show each masked value of Desired as known after apply. It is for a
// Desired that comes from an earlier task's plan, which holds no secrets.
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

// Redact returns a copy of o, which is a state of t's object, without the values that are secret or
// known only after the apply.
func (t *Transition) Redact(o kube.Object) kube.Object {
	hidden := map[string]bool{}
	for _, field := range moduleutil.Compare("", nil, Content(o)) {
		if _, isShown := t.Shown[field.Path]; isShown || t.Hides(field.Path) {
			tree.Edit(field.After, func(text string) string {
				hidden[text] = true
				return text
			})
		}
	}
	redacted := kube.Object(tree.Edit(map[string]any(o), func(text string) string {
		if hidden[text] {
			return moduleutil.Masked
		}
		return text
	}))
	redacted["apiVersion"], redacted["kind"] = o["apiVersion"], o["kind"]
	for _, key := range []string{"name", "namespace"} {
		if value := o.At("metadata", key); value != nil {
			redacted.Set(value, "metadata", key)
		}
	}
	return redacted
}
