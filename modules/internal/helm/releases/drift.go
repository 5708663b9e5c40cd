package releases

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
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

// findDrift puts the drift of an observed changeover in the outcome.
func (d *deployment) findDrift(ctx context.Context, c *changeover) error {
	if err := d.cluster.ConfirmDrift(ctx, c.transitions); err != nil {
		return err
	}
	var names []string
	for _, t := range c.transitions {
		if t.Written == nil || t.Wanted == nil || !d.hasDrifted(t) {
			continue
		}
		repair := kube.Transition{Written: t.Written, Wanted: t.Written, Live: t.Live, Drift: t.Drift, Strategy: kube.Restore}
		change, _ := repair.Change(d.namespace)
		drifted := Drifted{Kind: change.Kind, Name: change.Name, Deleted: t.Live == nil, Fields: []DriftedField{}}
		for _, field := range change.Fields {
			if !drifted.Deleted {
				live, declared := values.EditValue(field.Before, d.task.Mask), values.EditValue(field.After, d.task.Mask)
				drifted.Fields = append(drifted.Fields, DriftedField{field.Path, live, declared})
			}
		}
		d.outcome.Drift, names = append(d.outcome.Drift, drifted), append(names, change.Kind+" "+change.Name)
	}
	if names != nil && d.Drift == ReportDrift {
		d.task.Warnf("Release %s has drifted: %s.", d.name, strings.Join(names, ", "))
	}
	return nil
}

// hasDrifted spares a Job that was meant to disappear, and what another release has taken over.
func (r *Release) hasDrifted(t *kube.Transition) bool {
	if t.Live == nil {
		spec, _ := t.Written["spec"].(map[string]any)
		return t.Written.Kind() != "Job" || spec["ttlSecondsAfterFinished"] == nil
	}
	return len(t.Drift) > 0 && !r.isAnothers(t.Live)
}

// prepareRepair is for a release that needs no upgrade. A repair makes no revision and runs no hook.
func (d *deployment) prepareRepair(ctx context.Context) (operation, error) {
	written, err := d.footprint(ctx, d.history)
	if err != nil {
		return operation{}, err
	}
	c := d.newChangeover(written, written.objects, kube.Restore)
	if err := d.observe(ctx, c); err != nil {
		return operation{}, err
	}
	if err := d.findDrift(ctx, c); err != nil || d.Drift != RepairDrift {
		return operation{}, err
	}
	c.transitions = slices.DeleteFunc(c.transitions, func(t *kube.Transition) bool { return !d.hasDrifted(t) })
	plan := moduleutil.Plan{Content: RepairDrift, Live: d.liveState(c.transitions), Changes: d.changes(c.transitions)}
	return operation{plan, func(ctx context.Context) error {
		if _, err := d.confirmLast(ctx); err != nil {
			return err
		}
		return d.apply(ctx, d.how, c)
	}}, nil
}
