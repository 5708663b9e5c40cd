package edit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// An Outcome is the result for one object. It has the keys that kubernetes.core returns.
type Outcome struct {
	// Whether this object changed.
	Changed bool `json:"changed"`
	// The object as the server has it, or in check mode as it is expected. A Secret's data is masked.
	Result map[string]any `json:"result"`
	// Seconds spent waiting, with `wait`.
	Duration *int `json:"duration,omitempty"`
	// With `--diff`, the fields that differ, masked as in the plan.
	Diff *moduleutil.Diff `json:"diff,omitempty"`

	transition *apply.Transition
	isWritten  bool
}

// Object returns the object in clear, as the task has left it.
func (o Outcome) Object() kube.Object {
	if o.transition.Result == nil { // Its write has failed.
		return o.transition.Live
	}
	return o.transition.Result
}

// Failure returns the error that [Editor.ContinueOnError] has passed over, or nil.
func (o Outcome) Failure() error { return o.transition.Failure }

// IsWritten reports whether this task has written the object, or an earlier attempt at it under the same plan.
func (o Outcome) IsWritten() bool { return o.isWritten }

// Objects returns the object of each outcome.
func Objects(outcomes []Outcome) (objects []kube.Object) {
	for _, outcome := range outcomes {
		objects = append(objects, outcome.Object())
	}
	return objects
}

// Only returns the outcome of a task that names one object, or an empty one if the task did not get that far.
func Only(outcomes []Outcome) Outcome {
	if len(outcomes) == 0 {
		return Outcome{Result: map[string]any{}}
	}
	return outcomes[0]
}

// Run takes the editor through its life cycle, waits, and returns an outcome for each selected object. Outside an approved
// plan, it starts over if somebody else gets to the objects first.
func (e Editor) Run(ctx context.Context) (outcomes []Outcome, err error) {
	task := e.Client.Task()
	mayStartOver := func(err error) bool {
		return (errors.Is(err, errMoved) || errors.As(err, new(apply.VanishedError))) && !task.Changed() && task.PlanID() == ""
	}
	var done moduleutil.Outcome[Edits, []moduleutil.Change]
	err = await.Retry(ctx, mayStartOver, func() (err error) {
		done, err = moduleutil.Converge(ctx, task, e.Client.Connection, e)
		return err
	})
	if reason := kube.Reason(err); reason != "" {
		task.Return("reason", reason)
	}
	if err != nil && !done.Applied {
		return nil, err
	}
	for _, t := range done.Found.All {
		key := t.Live.ID().String()
		isPlanned := slices.ContainsFunc(done.Change, func(change moduleutil.Change) bool { return change.Key == key })
		hasTrace := slices.ContainsFunc(task.EarlierTraces(), func(trace moduleutil.Trace) bool { return trace.Key == key })
		isChanged := isPlanned && done.Predicted || task.Changed() && t.Result != nil && t.Result.Follows(t.Live)
		outcomes = append(outcomes, Outcome{Changed: isChanged, transition: t, isWritten: isChanged || hasTrace})
	}
	if err == nil && e.Wait != nil {
		err = e.wait(ctx, outcomes)
	}
	for i := range outcomes {
		e.show(&outcomes[i])
	}
	return outcomes, err
}

func (e Editor) wait(ctx context.Context, outcomes []Outcome) (err error) {
	task, start := e.Client.Task(), time.Now()
	var ready []kube.Object
	if !task.CheckMode {
		ready, err = e.Wait(ctx, outcomes)
	}
	latest := kube.ByID(ready)
	for i, outcome := range outcomes {
		outcomes[i].Duration = new(int(time.Since(start).Seconds()))
		if live := latest[outcome.Object().ID()]; live != nil {
			outcome.transition.Result = live
		}
	}
	if err != nil && task.Changed() {
		return fmt.Errorf("the changes were written, and stay: %w", err)
	}
	return err
}

// show gives an outcome its result and its diff.
func (e Editor) show(outcome *Outcome) {
	task, t, object := e.Client.Task(), outcome.transition, outcome.Object()
	isPlanned := task.CheckMode && outcome.Changed
	if isPlanned {
		object = t.Expected()
	}
	if task.Diff {
		outcome.Diff = e.Hidden.Diff(task, t, object)
	}
	outcome.Result = e.Hidden.Result(task, object, isPlanned || object.IsPlanned())
}
