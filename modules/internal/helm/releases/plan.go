package releases

import (
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// plan returns the rollout's plan but for its Content and Files.
func (ro *rollout) plan(reason string) (moduleutil.Plan, error) {
	changes, err := ro.objects.Changes()
	plan := moduleutil.Plan{
		Live:     ro.liveState(ro.objects),
		Changes:  slices.Concat(ro.prerequisites.changes(), changes, ro.hooks.changes()),
		Settings: revisionSettings(ro.last, ro.next, storage.Deployed),
	}
	if ro.verb != install {
		plan.Settings = append(plan.Settings, valueSettings(ro.last.Values(), ro.next.Values(), plan.Changes, ro.StandIns)...)
	}
	if before, after := applyMethod(ro.last), applyMethod(ro.next); before != after {
		method := moduleutil.Field{Path: "apply_method", After: after}
		if ro.last != nil {
			method.Before = before
		}
		plan.Settings = append(plan.Settings, method)
	}
	plan.Settings = slices.Concat(plan.Settings, keptSettings(ro.objects), ro.hooks.settings())
	if pruned := ro.excess(); len(pruned) > 0 {
		var numbers []int
		for _, rev := range pruned {
			numbers = append(numbers, rev.Number)
		}
		plan.Settings = append(plan.Settings, bookkeeping("pruned_revisions", numbers))
	}
	if reason != "" {
		plan.Settings = append(plan.Settings, bookkeeping("reason", reason))
	}
	return plan, err
}

func applyMethod(rec *storage.Record) string {
	if rec != nil && rec.ApplyMethod == storage.ServerSideApply {
		return "server-side"
	}
	return "client-side"
}

// bookkeeping returns a setting that may be another when a failed attempt is tried again.
func bookkeeping(path string, after any) moduleutil.Field {
	return moduleutil.Field{Path: path, After: moduleutil.Bookkeeping{Value: after}}
}

// liveState returns what a plan's digest holds of the cluster: the last revision, and how the
// objects stand against it. It takes nothing from a new rendering, which may be random.
func (r *Release) liveState(objects *apply.Set) (state []any) {
	if r.last != nil {
		state = append(state, r.last.Version, r.last.Info.Status)
		if mark := r.last.Mark(); mark != nil {
			state = append(state, mark.Chart, mark.Values)
		} else {
			state = append(state, r.last.Manifest)
		}
	}
	for _, t := range objects.Transitions {
		for _, field := range t.Drift {
			state = append(state, t.Subject().ID(), field.Path, field.Before)
		}
	}
	return state
}

// revisionSettings shows the step from the last record to the next, which ends in that state. Either may be nil.
func revisionSettings(last, next *storage.Record, status storage.Status) []moduleutil.Field {
	var before, after map[string]any
	if last != nil {
		before = map[string]any{"revision": last.Version, "status": last.Info.Status, "chart": last.Metadata().Label()}
	}
	if next != nil {
		after = map[string]any{"revision": next.Version, "status": status, "chart": next.Metadata().Label()}
	}
	fields := moduleutil.Compare("", before, after)
	for i, field := range fields {
		if field.Path != "chart" && field.After != nil {
			fields[i].After = moduleutil.Bookkeeping{Value: field.After}
		}
	}
	return fields
}

// valueSettings lists the values that change. One may be a secret that no Secret of this release holds,
// so text and numbers are shown only where an object shows them anyway.
func valueSettings(before, after map[string]any, changes []moduleutil.Change, standIns values.StandIns) []moduleutil.Field {
	shown := map[string]bool{}
	for _, change := range changes {
		for _, field := range change.Fields {
			shown[fmt.Sprint(field.Before)], shown[fmt.Sprint(field.After)] = true, true
		}
	}
	for _, placeholder := range standIns {
		shown[placeholder] = true
	}
	guarded := func(value any) any {
		value = values.EditValue(value, standIns.Restore)
		if _, isFlag := value.(bool); isFlag || value == nil || shown[fmt.Sprint(value)] {
			return value
		}
		return moduleutil.Sensitive{Value: value}
	}
	fields := moduleutil.Compare("values", before, after)
	for i, field := range fields {
		fields[i].Before, fields[i].After = guarded(field.Before), guarded(field.After)
		if apply.IsRedacted(field.Before) { // In an earlier task's plan, so whether it changes is not known.
			fields[i].After = moduleutil.KnownAfterApply
		}
	}
	return fields
}

// keptSettings lists the objects that leave the release and are not deleted.
func keptSettings(objects *apply.Set) []moduleutil.Field {
	var names []string
	for _, o := range objects.Kept {
		names = append(names, o.Kind()+"/"+o.Name())
	}
	if names == nil {
		return nil
	}
	return []moduleutil.Field{{Path: "kept", After: names}}
}

// restorePlaceholders is for the stand-ins that no probe has dealt with, such as those in names.
func (r *Release) restorePlaceholders(plan moduleutil.Plan) {
	if len(r.StandIns) == 0 {
		return
	}
	for i, change := range plan.Changes {
		plan.Changes[i].Name = r.StandIns.Restore(change.Name)
		for j, field := range change.Fields {
			change.Fields[j].Path, change.Fields[j].After = r.StandIns.Restore(field.Path), values.EditValue(field.After, r.StandIns.Restore)
		}
	}
}
