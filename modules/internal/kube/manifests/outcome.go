package manifests

import (
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// maskedData makes Ansible's b64decode fail. Asterisks alone would decode to an empty password.
const maskedData = moduleutil.Masked + " (read it with k8s_info)"

// An Outcome is what became of one object, in kubernetes.core's terms.
type Outcome struct {
	// Whether this object changed.
	Changed bool `json:"changed"`
	// How the object is written: `create`, `update`, `apply`, `replace` or `delete`.
	Method string `json:"method,omitempty"`
	// The object as the server has it, or in check mode as it is expected. It is empty after a removal, and a Secret's
	// data is masked. For several objects it has one key, `results`: a list with these same keys for each.
	Result map[string]any `json:"result"`
	// Seconds spent waiting, with `wait`.
	Duration *int `json:"duration,omitempty"`

	transition *apply.Transition
}

func (o Options) outcomes(set *apply.Set, changes []moduleutil.Change) []Outcome {
	isPlanned := map[string]bool{}
	for _, change := range changes {
		isPlanned[heading(change)] = true
	}
	outcomes := make([]Outcome, len(set.Transitions))
	for i, t := range set.Transitions {
		outcomes[i] = Outcome{Changed: isPlanned[heading(set.Heading(t))], Method: o.method(t), transition: t}
		t.Result = t.Live // Until it is written.
	}
	return outcomes
}

func (o Options) method(t *apply.Transition) string {
	switch {
	case t.Desired == nil:
		return "delete"
	case o.Apply:
		return "apply"
	case t.Live == nil:
		return "create"
	case o.Force:
		return "replace"
	}
	return "update"
}

// finish takes the object from the transition, which has been written as far as it will be.
func (o *Outcome) finish(task *moduleutil.Task, hidden hiddenFields) {
	t := o.transition
	object := t.Result
	switch {
	case t.Desired == nil:
		o.Changed, object = o.Changed && task.Changed(), nil
	case !task.CheckMode:
		o.Changed = t.Result.Version() != t.Live.Version()
	case o.Changed && t.Live != nil:
		object = apply.Overlay(t.Live, t.Desired)
	case o.Changed:
		object = t.Desired
	}
	o.Result = map[string]any{}
	if object == nil {
		return
	}
	if object = object.WithoutSecretData(); object.IsSecret() {
		for key := range object.Texts("data") {
			object.Set(maskedData, "data", key)
		}
	}
	o.Result = hidden.without(object)
}

// Together returns the outcomes of a task as kubernetes.core does: one as it is, and several in a list.
func Together(outcomes []Outcome) Outcome {
	switch len(outcomes) {
	case 0:
		return Outcome{Result: kube.Object{}}
	case 1:
		return outcomes[0]
	}
	return Outcome{Result: map[string]any{"results": outcomes}}
}
