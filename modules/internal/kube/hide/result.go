package hide

import (
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// maskedData makes Ansible's b64decode fail. The mask alone would decode to a wrong password.
const maskedData = moduleutil.Withheld + " (read it with k8s_info)"

// Result returns a copy of o for the result of a task that writes it, without what is secret or hidden. isPlanned is as for
// [kube.WithAssigned].
func (h Fields) Result(task *moduleutil.Task, o kube.Object, isPlanned bool) kube.Object {
	o = o.WithoutSecretData()
	if o.IsSecret() {
		for key := range o.Texts("data") {
			o.Set(maskedData, "data", key)
		}
	}
	return h.Without(kube.WithAssigned(task, o, isPlanned))
}

// Diff compares the object that t has found with a later state of it. It leaves out the status and managedFields too.
func (h Fields) Diff(task *moduleutil.Task, t *apply.Transition, after kube.Object) *moduleutil.Diff {
	trimmed := func(o kube.Object) kube.Object {
		if o == nil {
			return nil
		}
		return slices.Concat(h, Fields{{"status"}, {"metadata", "managedFields"}}).Without(o)
	}
	return task.NewDiff(trimmed(t.Live), trimmed(after), t.Hides)
}
