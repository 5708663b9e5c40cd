package manifests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/hide"
	"gantry.deploy/modules/internal/kube/undo"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// Deploy creates, changes or removes the task's objects, and returns an outcome for each.
func Deploy(ctx context.Context, task *moduleutil.Task, o Options) ([]Outcome, error) {
	hidden, err := hide.Parse(o.HiddenFields)
	if err := errors.Join(err, o.check(), o.requireKnown()); err != nil {
		return nil, err
	}
	var declared []kube.Object
	var file string
	if !o.namesOnlyInventory() {
		declared, file, err = o.load(ctx, task)
		if err != nil {
			return nil, err
		}
	}
	if o.Prune != "" {
		if err := o.checkPrune(declared); err != nil {
			return nil, err
		}
	} else if len(declared) == 0 { // A template may mean that, but a failed export leaves the same.
		task.Warnf("The definition, src or template holds no object, so the task does nothing.")
	}
	kube.ConcealSecrets(task, declared...)
	client, err := o.ConnectAs(task, o.manager())
	if err != nil {
		return nil, err
	}
	d := deployment{o, client, declared, file, hidden, &waiter{Waiting: o.Waiting, reader: client.Reader}}
	outcome, err := moduleutil.Converge(ctx, task, client.Connection, d)
	if err != nil && outcome.Change == nil {
		return nil, err
	}
	outcomes := outcome.Change
	if err == nil && !outcome.Applied && !outcome.Predicted {
		err = d.recallGenerated(ctx, outcome.Found)
	}
	if err == nil && o.Wait && !task.CheckMode {
		err = d.waiter.finish(ctx, outcome.After.Set, outcome.Applied)
		if err != nil {
			d.noteFailedJobs(ctx, outcome.After)
		}
	}
	for i := range outcomes {
		outcomes[i].Duration = d.waiter.seconds()
		o.finish(task, &outcomes[i], hidden)
	}
	return outcomes, err
}

// A deployment is the [moduleutil.Resource] for all the objects of one k8s task.
type deployment struct {
	Options
	client   *kube.Client
	declared []kube.Object
	// file is the content of src.
	file   string
	hidden hide.Fields
	waiter *waiter
}

// A survey holds the objects that a k8s task acts on, with their live states.
type survey struct {
	*apply.Set
	// all also holds those that turned out to be left alone, since each has an outcome.
	all []*apply.Transition
	// skipped are the objects that were not even read.
	skipped []skip
	// pruning is nil without the option prune.
	pruning *pruning
}

// Read reads the live objects, and asks the server whether it would accept the changes. It starts again if
// one of them vanishes meanwhile.
func (d deployment) Read(ctx context.Context) (found survey, err error) {
	err = await.Retry(ctx, hasVanished, func() (err error) {
		found, err = d.readOnce(ctx)
		return err
	})
	return found, err
}

func hasVanished(err error) bool { return errors.As(err, new(apply.VanishedError)) }

func (d deployment) readOnce(ctx context.Context) (survey, error) {
	selector, err := labels.Parse(strings.Join(d.LabelSelectors, ","))
	if err != nil {
		return survey{}, fmt.Errorf("cannot read label_selectors: %w", err)
	}
	chosen, skipped, err := d.choose(ctx, d.client, d.declared, selector)
	if err != nil {
		return survey{}, err
	}
	pruning, err := d.newPruning(ctx, chosen)
	if err != nil {
		return survey{}, err
	}
	set := d.newSet(ctx, d.client, chosen)
	if err := set.Observe(ctx); err != nil {
		return survey{}, err
	}
	found := survey{set, slices.Clone(set.Transitions), skipped, pruning}
	for _, t := range set.Transitions {
		if err := d.requireFound(ctx, d.client.Planned, t); err != nil {
			return survey{}, err
		}
		t.Hidden, t.Result = d.hidden.Paths(t.Desired, t.Live), t.Live
		if d.State == "present" && t.Live.IsTerminating() {
			d.client.Task().Warnf("%s is being deleted. Once it is gone, run the task again to make it anew.", t.Live)
		}
	}
	set.Transitions = slices.DeleteFunc(set.Transitions, func(t *apply.Transition) bool {
		return d.isMissing(t) || t.Desired == nil && t.Live != nil && !selector.Matches(labels.Set(t.Live.Texts("metadata", "labels")))
	})
	if pruning != nil {
		set.Transitions = append(set.Transitions, pruning.removals...)
	}
	return found, set.DryRun(ctx, apply.Prelude{})
}

// isMissing reports whether t is for an object that is only to be patched, and is not there.
func (o Options) isMissing(t *apply.Transition) bool {
	return o.State == "patched" && (t.Live == nil && !t.Desired.IsDefaultAccount() || hasVanished(t.Failure))
}

func (d deployment) Write(ctx context.Context, found survey, _ []Outcome) (survey, error) {
	if err := d.nameGenerated(ctx, found); err != nil {
		return found, err
	}
	defer undo.LeaveTraces(d.client.Task(), found.Set)
	switch p := found.pruning; {
	case p == nil:
		return found, found.Write(ctx)
	case d.Wait && !p.isTeardown && len(p.removals) > 0:
		return found, p.around(ctx, func(ctx context.Context) error { return d.writeThenPrune(ctx, found) })
	default:
		return found, p.around(ctx, found.Write)
	}
}

// writeThenPrune waits between the writes and the removals, since the old pods need what is pruned until the new ones are ready.
func (d deployment) writeThenPrune(ctx context.Context, found survey) error {
	written := found.Transitions[:len(found.Transitions)-len(found.pruning.removals)]
	found.Transitions = written
	if err := found.Write(ctx); err != nil {
		return err
	}
	if err := d.waiter.awaitReady(ctx, found.Set); err != nil {
		return fmt.Errorf("nothing was pruned: %w", d.waiter.explain(err))
	}
	removals, err := found.pruning.confirmRemovals(ctx)
	if err != nil {
		return err
	}
	found.Transitions = removals
	err = found.Write(ctx)
	found.Transitions = slices.Concat(written, removals)
	return err
}

func (deployment) Predict(forecast *moduleutil.Forecast, found survey, _ []Outcome) survey {
	found.Predict(forecast)
	if found.pruning != nil {
		found.pruning.predict(forecast)
	}
	return found
}

func (deployment) Outputs(survey) map[string]string { return nil }

func (o Options) newSet(ctx context.Context, client *kube.Client, objects []kube.Object) *apply.Set {
	if o.State == "absent" {
		return apply.NewSet(client, o.setOptions(ctx, client.Planned), objects, nil)
	}
	set := apply.NewSet(client, o.setOptions(ctx, client.Planned), nil, objects)
	for _, t := range set.Transitions {
		t.MarkUnknowns()
		if o.Apply && o.ServerSideApply == nil {
			annotate(t.Desired)
		}
	}
	return set
}
