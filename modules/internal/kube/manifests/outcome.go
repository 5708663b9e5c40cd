package manifests

import (
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/hide"
	"gantry.deploy/moduleutil"
)

// An Outcome is the result for one object. It has the keys that kubernetes.core returns.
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
	// With `--diff`, the fields that differ, masked as in the plan. The methods `create` and `delete` have none.
	Diff *moduleutil.Diff `json:"diff,omitempty"`
	// Says so if `label_selectors` left the object out.
	Msg string `json:"msg,omitempty"`
	// Says so if `state=patched` did not find the object.
	Warnings []string `json:"warnings,omitempty"`
	// Why the cluster refused the object, with `continue_on_error`.
	Error *Failure `json:"error,omitempty"`

	transition *apply.Transition
}

// A Failure is the error of one object.
type Failure struct {
	// The cause.
	Msg string `json:"msg"`
	// The HTTP status in words, such as `Forbidden`, if the API server gave one.
	Reason string `json:"reason,omitempty"`
}

// newFailure also warns, since the task will succeed.
func newFailure(task *moduleutil.Task, err error) *Failure {
	task.Warnf("continue_on_error passes over this: %v", err)
	return &Failure{Msg: task.Printable(err.Error()), Reason: kube.Reason(err)}
}

func (o Options) outcomes(found survey, changes []moduleutil.Change) []Outcome {
	isPlanned := map[string]bool{}
	for _, change := range changes {
		isPlanned[change.Key] = true
	}
	outcomes := make([]Outcome, len(found.all))
	for i, t := range found.all {
		outcomes[i] = Outcome{Changed: isPlanned[t.Subject().ID().String()], Method: o.method(t), transition: t}
	}
	for _, skip := range found.skipped {
		outcomes = slices.Insert(outcomes, min(skip.position, len(outcomes)), skip.outcome)
	}
	return outcomes
}

func (o Options) method(t *apply.Transition) string {
	switch {
	case t.Desired == nil:
		return "delete"
	case t.Live == nil && o.State == "patched":
		return ""
	case o.Apply:
		return "apply"
	case t.Live == nil:
		return "create"
	case o.Force:
		return "replace"
	}
	return "update"
}

// finish completes an outcome from its transition, which has been written as far as it will be.
func (o Options) finish(task *moduleutil.Task, outcome *Outcome, hidden hide.Fields) {
	t := outcome.transition
	outcome.Result = map[string]any{}
	switch {
	case t == nil:
	case o.isMissing(t):
		outcome.Changed, outcome.Method = false, ""
		outcome.Warnings = []string{fmt.Sprintf("%s was not found, and state patched does not create it.", t.Desired)}
		task.Warnf("%s", outcome.Warnings[0])
	case t.Failure != nil:
		outcome.Changed, outcome.Error = false, newFailure(task, t.Failure)
	case t.Desired == nil:
		outcome.Changed = outcome.Changed && task.Changed()
	case !task.CheckMode || !task.Changed():
		outcome.Changed = t.Result != nil && t.Result.Follows(t.Live)
		outcome.show(task, t.Result, hidden)
	case !outcome.Changed:
		outcome.show(task, t.Result, hidden)
	// A plan has placeholders where a dry run makes values up. A reply without a UID is the answer to a review.
	case t.DryRunReply() != nil && (!task.ShowsUnknowns() || t.DryRunReply().UID() == ""):
		outcome.show(task, t.DryRunReply(), hidden)
	default:
		outcome.show(task, t.Expected(), hidden)
	}
}

// show makes the object the result, without what is secret or hidden.
func (o *Outcome) show(task *moduleutil.Task, object kube.Object, hidden hide.Fields) {
	if object == nil {
		return
	}
	if task.Diff && o.Method != "create" {
		o.Diff = hidden.Diff(task, o.transition, object)
	}
	o.Result = hidden.Result(task, object, task.CheckMode && o.Changed)
}

// Together combines the outcomes into a task's result as kubernetes.core does. A single outcome is returned as
// it is, and several are listed under the key results.
func Together(outcomes []Outcome) Outcome {
	switch len(outcomes) {
	case 0:
		return Outcome{Result: kube.Object{}}
	case 1:
		return outcomes[0]
	}
	return Outcome{Result: map[string]any{"results": outcomes}}
}
