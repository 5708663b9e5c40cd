package releases

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube/apply"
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

// Values lists the policies.
func (DriftPolicy) Values() []DriftPolicy {
	return []DriftPolicy{IgnoreDrift, ReportDrift, RepairDrift}
}

// Drifted is an object that is not as the release wrote it.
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

// A DriftedField is one value that was edited.
type DriftedField struct {
	// Where in the object the field is.
	Path string `json:"path"`
	// The value in the cluster.
	Live any `json:"live"`
	// The value in the release's manifest.
	Declared any `json:"declared"`
}

// reportDrift puts the drift of observed objects in the outcome.
func (d *deployment) reportDrift(objects *apply.Set) {
	if d.spec.Drift == IgnoreDrift || d.last.IsPlanned() {
		return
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
			live, declared := values.EditValue(field.Before, d.task.Mask), values.EditValue(field.After, d.task.Mask)
			drifted.Fields = append(drifted.Fields, DriftedField{field.Path, live, declared})
		}
		d.outcome.Drift, names = append(d.outcome.Drift, drifted), append(names, heading.Kind+" "+heading.Name)
	}
	if names != nil && d.spec.Drift == ReportDrift {
		d.task.Warnf("Release %s has drifted: %s.", d.name, strings.Join(names, ", "))
	}
}

// hasDrifted spares a Job that was meant to disappear, and what another release has taken over.
func hasDrifted(objects *apply.Set, t *apply.Transition) bool {
	switch {
	case t.Previous == nil || t.Desired == nil:
		return false
	case t.Live == nil:
		return t.Previous.Kind() != "Job" || t.Previous.At("spec", "ttlSecondsAfterFinished") == nil
	}
	return len(t.Drift) > 0 && !objects.Owner.IsAnothers(t.Live)
}

// prepareRepair is for a release that needs no upgrade. A repair makes no revision and runs no hook.
func (d *deployment) prepareRepair(ctx context.Context) (operation, error) {
	declared, err := d.declaredSoFar(ctx)
	if err != nil {
		return operation{}, err
	}
	objects := d.newSet(d.options, declared, declared.objects, d.options.method(d.last, true))
	objects.ForceConflicts = true // Whoever edited a field has become its manager.
	if err := objects.Observe(ctx); err != nil {
		return operation{}, err
	}
	if err := objects.ConfirmDrift(ctx); err != nil {
		return operation{}, err
	}
	all := objects.Objects((*apply.Transition).Subject)
	objects.Transitions = slices.DeleteFunc(objects.Transitions, func(t *apply.Transition) bool { return !hasDrifted(objects, t) })
	if len(objects.Transitions) == 0 {
		return operation{}, nil
	}
	annotate(objects.Transitions, nil, d.traceEarlier(ctx, nil)())
	if d.reportDrift(objects); d.spec.Drift != RepairDrift {
		return operation{}, nil
	}
	if err := objects.DryRun(ctx, apply.Prelude{Creates: all}); err != nil {
		return operation{}, err
	}
	changes, err := objects.Changes()
	plan := moduleutil.Plan{Content: RepairDrift, Live: d.liveState(objects), Changes: changes}
	return operation{plan: plan, remember: objects.Remember, write: func(ctx context.Context) error {
		if _, err := d.store.Confirm(ctx, d.last); err != nil {
			return err
		}
		return d.writeAndWait(ctx, d.options, objects)
	}}, err
}
