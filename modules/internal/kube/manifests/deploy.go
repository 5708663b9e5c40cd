package manifests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/hide"
	"gantry.deploy/modules/internal/kube/undo"
	"gantry.deploy/modules/internal/kube/wait"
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
		declared, file, err = o.Load(ctx, task)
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
	d := deployment{o, client, declared, file, hidden}
	outcome, err := moduleutil.Converge(ctx, task, client.Connection, d)
	if err != nil && outcome.Change == nil {
		return nil, err
	}
	outcomes := outcome.Change
	if err == nil && !outcome.Applied && !outcome.Predicted {
		err = d.recallGenerated(ctx, outcome.Found)
	}
	if err == nil && o.Wait && !task.CheckMode {
		err = o.wait(ctx, client.Reader, outcome.After.Set, outcomes, outcome.Applied)
		if err != nil {
			d.noteFailedJobs(ctx, outcome.After)
		}
	}
	for i := range outcomes {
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
	set := d.newSet(d.client, chosen)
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
	if found.pruning != nil {
		return found, found.pruning.around(ctx, found.Write)
	}
	return found, found.Write(ctx)
}

func (deployment) Predict(forecast *moduleutil.Forecast, found survey, _ []Outcome) survey {
	found.Predict(forecast)
	if found.pruning != nil {
		found.pruning.predict(forecast)
	}
	return found
}

func (deployment) Outputs(survey) map[string]string { return nil }

func (o Options) newSet(client *kube.Client, objects []kube.Object) *apply.Set {
	if o.State == "absent" {
		return apply.NewSet(client, o.setOptions(), objects, nil)
	}
	set := apply.NewSet(client, o.setOptions(), nil, objects)
	for _, t := range set.Transitions {
		t.MarkUnknowns()
		if o.Apply && o.ServerSideApply == nil {
			annotate(t.Desired)
		}
	}
	return set
}

func (o Options) wait(ctx context.Context, reader *kube.Reader, set *apply.Set, outcomes []Outcome, wasWritten bool) (err error) {
	start := time.Now()
	if o.State != "absent" {
		var ready []kube.Object
		ready, err = o.UntilReady(ctx, reader, set.Results(), wait.Options{Timeout: o.Timeout()})
		latest := kube.ByID(ready)
		for _, t := range set.Transitions {
			if live := latest[t.Result.ID()]; live != nil {
				t.Result = live
			}
		}
	}
	// The rerun of a plan leaves out a removal that the plan has got past, so that object will not go.
	removed := slices.DeleteFunc(set.Removed(), func(live kube.Object) bool { return !wasWritten && !live.IsTerminating() })
	if err == nil && len(removed) > 0 {
		err = wait.UntilGone(ctx, reader, removed, wait.Options{Timeout: max(0, o.Timeout()-time.Since(start)).Round(time.Second)})
	}
	for i := range outcomes {
		outcomes[i].Duration = new(int(time.Since(start).Seconds()))
	}
	if err != nil && reader.Task().Changed() {
		return fmt.Errorf("the changes were written, and stay: %w", err)
	}
	return err
}
