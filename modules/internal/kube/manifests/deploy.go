package manifests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/moduleutil"
)

// Deploy brings the task's objects into the state that it asks for, and returns what became of each.
func Deploy(ctx context.Context, task *moduleutil.Task, o Options) ([]Outcome, error) {
	hidden, err := parseHiddenFields(o.HiddenFields)
	if err := errors.Join(err, o.check()); err != nil {
		return nil, err
	}
	declared, file, err := o.load(ctx, task)
	if err != nil {
		return nil, err
	}
	if len(declared) == 0 { // A template may mean that, but a failed export leaves the same.
		task.Warnf("The definition, src or template holds no object, so the task does nothing.")
	}
	kube.ConcealSecrets(task, declared...)
	client, err := o.connect(task, o.manager())
	if err != nil {
		return nil, err
	}
	plan := moduleutil.Plan{Target: target(client, declared), Files: file}
	set, err := o.observe(ctx, client, declared)
	if err != nil {
		return nil, err
	}
	for _, t := range set.Transitions {
		t.Hidden = hidden.paths(t.Desired, t.Live)
	}
	if plan.Changes, err = o.changes(set); err != nil {
		return nil, err
	}

	outcomes := o.outcomes(set, plan.Changes)
	if _, err = task.Apply(ctx, plan, set.Write); err == nil && task.CheckMode {
		set.Remember()
	} else if err == nil && o.Wait {
		err = o.wait(ctx, client, set, outcomes)
	}
	for i := range outcomes {
		outcomes[i].finish(task, hidden)
	}
	return outcomes, err
}

// observe reads the live objects, and asks the server whether it would accept the changes.
func (o Options) observe(ctx context.Context, client *kube.Client, declared []kube.Object) (*apply.Set, error) {
	chosen, err := o.choose(ctx, client, declared)
	if err != nil {
		return nil, err
	}
	set := o.newSet(client, chosen)
	if err := set.Observe(ctx); err != nil {
		return nil, err
	}
	set.Transitions = slices.DeleteFunc(set.Transitions, func(t *apply.Transition) bool {
		isMissing := o.State == "patched" && t.Live == nil
		if isMissing {
			client.Task().Warnf("%s was not found, and state patched does not create it.", t.Desired)
		}
		return isMissing
	})
	return set, set.DryRun(ctx, apply.Prelude{})
}

func (o Options) newSet(client *kube.Client, objects []kube.Object) *apply.Set {
	if o.State == "absent" {
		return apply.NewSet(client, o.setOptions(), objects, nil)
	}
	set := apply.NewSet(client, o.setOptions(), nil, objects)
	for _, t := range set.Transitions {
		markUnknowns(client.Task(), t)
		if o.Apply && o.ServerSideApply == nil {
			annotate(t.Desired)
		}
	}
	return set
}

func (o Options) wait(ctx context.Context, client *kube.Client, set *apply.Set, outcomes []Outcome) (err error) {
	start := time.Now()
	if o.State == "absent" {
		err = wait.UntilGone(ctx, client, set.Removed(), wait.Options{Timeout: o.timeout()})
	} else {
		var ready []kube.Object
		ready, err = o.untilReady(ctx, client, set.Results(), o.timeout())
		latest := kube.ByID(ready)
		for _, t := range set.Transitions {
			if live := latest[t.Result.ID()]; live != nil {
				t.Result = live
			}
		}
	}
	for i := range outcomes {
		outcomes[i].Duration = new(int(time.Since(start).Seconds()))
	}
	if err != nil && client.Task().Changed() {
		return fmt.Errorf("the changes were written, and stay: %w", err)
	}
	return err
}
