package releases

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// A DriftPolicy says what to do about objects that were edited or deleted by hand.
type DriftPolicy string

// The policies for drift.
const (
	IgnoreDrift DriftPolicy = "ignore"
	ReportDrift DriftPolicy = "report"
	RepairDrift DriftPolicy = "repair"
)

// Values returns all policies for drift.
func (DriftPolicy) Values() []DriftPolicy {
	return []DriftPolicy{IgnoreDrift, ReportDrift, RepairDrift}
}

// Drifted describes an object that was edited or deleted after the release wrote it.
type Drifted struct {
	// The object's kind.
	Kind string `json:"kind"`
	// The object's name, as a plan spells it.
	Name string `json:"name"`
	// Whether the object is gone.
	Deleted bool `json:"deleted"`
	// The fields that were edited. Secret data is masked.
	Fields []DriftedField `json:"fields"`
}

// change returns the drift as a playbook's plan shows it.
func (d Drifted) change() moduleutil.Change {
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: d.Kind, Name: d.Name}
	if d.Deleted {
		change.Action = moduleutil.Remove
	}
	for _, field := range d.Fields {
		change.Fields = append(change.Fields, moduleutil.Field{Path: field.Path, Before: field.Declared, After: field.Live})
	}
	return change
}

// A DriftedField is one value that was edited.
type DriftedField struct {
	// Where in the object the field is.
	Path string `json:"path"`
	// The value in the cluster.
	Live any `json:"live"`
	// The value in the release's manifest.
	Declared any `json:"declared"`
}

// driftOf lists the drift of objects that have been read, and warns of it if it is not to be repaired.
func (d deployment) driftOf(s State, objects *apply.Set) (drift []Drifted) {
	if d.spec.Drift == IgnoreDrift || s.last.IsPlanned() {
		return nil
	}
	var names []string
	for _, t := range objects.Transitions {
		if !hasDrifted(objects, t) {
			continue
		}
		stored := &apply.Transition{Previous: t.Previous, Live: t.Live, Hidden: t.Hidden}
		heading := objects.Heading(stored)
		drifted := Drifted{Kind: heading.Kind, Name: heading.Name, Deleted: t.Live == nil, Fields: []DriftedField{}}
		for _, field := range stored.Present(t.Drift) {
			live, declared := tree.Edit(field.Before, d.task.Mask), tree.Edit(field.After, d.task.Mask)
			drifted.Fields = append(drifted.Fields, DriftedField{field.Path, live, declared})
		}
		drift, names = append(drift, drifted), append(names, heading.Kind+" "+heading.Name)
	}
	if names != nil && d.spec.Drift == ReportDrift {
		d.task.Warnf("Release %s has drifted: %s.", d.name, strings.Join(names, ", "))
	}
	return drift
}

// hasDrifted does not count a Job that was meant to disappear, or an object that another release has taken over.
func hasDrifted(objects *apply.Set, t *apply.Transition) bool {
	switch {
	case t.Previous == nil || t.Desired == nil:
		return false
	case t.Live == nil:
		return t.Previous.Kind() != "Job" || t.Previous.At("spec", "ttlSecondsAfterFinished") == nil
	}
	return len(t.Drift) > 0 && !objects.Owner.IsAnothers(t.Live)
}

// readDrifted returns the release's objects that are not as it wrote them.
func (d deployment) readDrifted(ctx context.Context, s State) (*apply.Set, error) {
	declared, err := s.declaredSoFar(ctx)
	if err != nil {
		return nil, err
	}
	objects := d.newSet(d.options, declared, declared.objects, d.options.method(s.last, true))
	objects.ForceConflicts = true // Whoever edited a field has become its manager.
	if err := objects.Observe(ctx); err != nil {
		return nil, err
	}
	if err := objects.ConfirmDrift(ctx); err != nil {
		return nil, err
	}
	objects.Transitions = slices.DeleteFunc(objects.Transitions, func(t *apply.Transition) bool { return !hasDrifted(objects, t) })
	if len(objects.Transitions) == 0 {
		return objects, nil
	}
	awaitSecrets := s.traceEarlier(ctx, nil)
	annotate(objects.Transitions, nil, awaitSecrets())
	if d.spec.Drift == RepairDrift {
		err = objects.DryRun(ctx, apply.Prelude{Creates: declared.objects})
	}
	return objects, err
}

// repair is the action that restores drifted objects. It makes no revision and runs no hook.
type repair struct {
	objects *apply.Set
	options Options
}

func (a repair) describe(plan *moduleutil.Plan, _ State) error {
	plan.Version.Stamp = "" // Whoever caused the drift has written since.
	changes, err := a.objects.Changes("")
	plan.Changes = append(plan.Changes, withStays(changes, isRepaired)...)
	return err
}

func (a repair) run(ctx context.Context, w *writer) error {
	if _, err := w.store.Confirm(ctx, w.last); err != nil {
		return err
	}
	return w.writeAndWait(ctx, a.options, a.objects)
}

func (a repair) predict(forecast *moduleutil.Forecast, _ State) { a.objects.Predict(forecast) }
