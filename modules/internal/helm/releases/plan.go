package releases

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// changes returns what the transitions do, for a plan.
func (r *Release) changes(transitions []*kube.Transition) []moduleutil.Change {
	var changes []moduleutil.Change
	for _, t := range transitions {
		change, changed := t.Change(r.namespace)
		if change.Action == moduleutil.Add || change.Action == moduleutil.Remove {
			change.Fields = slices.DeleteFunc(change.Fields, isOwnershipField)
		}
		if changed {
			changes = append(changes, change)
		}
	}
	return changes
}

func isOwnershipField(field moduleutil.Field) bool {
	return slices.ContainsFunc([]string{managedByLabel, nameAnnotation, namespaceAnnotation}, func(key string) bool {
		return strings.HasPrefix(field.Path, "metadata.") && strings.HasSuffix(field.Path, `["`+key+`"]`)
	})
}

// liveState returns what a plan's digest holds of the cluster: the last revision, and how the
// objects stand against it. It takes nothing from a new rendering, which may be random.
func (r *Release) liveState(transitions []*kube.Transition) []any {
	var state []any
	if r.last != nil {
		state = append(state, r.last.stored.UID(), r.last.Version, r.last.Info.Status, r.last.Manifest)
	}
	for _, t := range transitions {
		if t.Written == nil && t.Live == nil {
			continue
		}
		state = append(state, t.Subject().ID(), t.Live == nil, t.Wanted == nil)
		for _, field := range t.Drift {
			state = append(state, field.Path, field.Before)
		}
	}
	return state
}

// summary is what a plan's settings show of a revision.
func summary(rec *record, status release.Status) map[string]any {
	if rec == nil {
		return nil
	}
	return map[string]any{"revision": rec.Version, "status": status, "chart": charts.Label(rec.metadata())}
}

func (r *Release) lastSummary() map[string]any {
	if r.last == nil {
		return nil
	}
	return summary(r.last, r.last.Info.Status)
}

// plan returns the rollout's plan but for its Content. prerequisites come before the revision.
func (ro *rollout) plan(prerequisites []moduleutil.Change) moduleutil.Plan {
	plan := moduleutil.Plan{
		Live:     ro.liveState(ro.changeover.transitions),
		Changes:  append(prerequisites, ro.changes(ro.changeover.transitions)...),
		Settings: moduleutil.Compare("", ro.lastSummary(), summary(ro.next, release.StatusDeployed)),
	}
	if ro.verb != install {
		plan.Settings = append(plan.Settings, valueSettings(ro.last.values(), ro.next.values(), plan.Changes)...)
	}
	plan.Settings = append(plan.Settings, ro.changeover.keptSettings()...)
	plan.Settings = append(plan.Settings, ro.how.hookSettings(ro.next, ro.verb.pre, ro.verb.post)...)
	return plan
}

// valueSettings lists the values that change. One may go into a Secret in a form that cannot be
// traced, such as a hash, so text and numbers are shown only where an object shows them anyway.
func valueSettings(before, after map[string]any, changes []moduleutil.Change) []moduleutil.Field {
	shown := map[string]bool{}
	for _, change := range changes {
		for _, field := range change.Fields {
			shown[fmt.Sprint(field.Before)], shown[fmt.Sprint(field.After)] = true, true
		}
	}
	guarded := func(value any) any {
		if _, isFlag := value.(bool); isFlag || value == nil || shown[fmt.Sprint(value)] {
			return value
		}
		return moduleutil.Masked
	}
	fields := moduleutil.Compare("values", before, after)
	for i, field := range fields {
		fields[i].Before, fields[i].After = guarded(field.Before), guarded(field.After)
	}
	return fields
}

// hookSettings lists the hooks that will run. They are no part of the release, so not among its changes.
func (how Conduct) hookSettings(rec *record, events ...release.HookEvent) []moduleutil.Field {
	var fields []moduleutil.Field
	for _, event := range events {
		var names []string
		for _, hook := range how.hooksFor(rec, event) {
			names = append(names, hook.Kind+"/"+hook.Name)
		}
		if names != nil {
			fields = append(fields, moduleutil.Field{Path: "hooks." + event.String(), After: names})
		}
	}
	return fields
}

// keptSettings lists the objects that leave the release and are not deleted.
func (c *changeover) keptSettings() []moduleutil.Field {
	var names []string
	for _, o := range c.kept {
		names = append(names, o.Kind()+"/"+o.Name())
	}
	if names == nil {
		return nil
	}
	return []moduleutil.Field{{Path: "kept", After: names}}
}

func reasonSetting(reason string) moduleutil.Field {
	return moduleutil.Field{Path: "reason", After: reason}
}
