package releases

import (
	"fmt"
	"time"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// plan returns what the actions would do to the release.
func (s State) plan(actions []action) (moduleutil.Plan, []action, error) {
	plan := moduleutil.Plan{Target: s.target(), Version: s.version(), Assess: dangers.Assess}
	if last := s.last; last != nil {
		plan.Live = map[string]any{"record": last.UID(), "status": last.Info.Status}
	}
	for _, each := range actions {
		if err := each.describe(&plan, s); err != nil {
			return plan, nil, err
		}
	}
	s.restorePlaceholders(plan)
	return plan, actions, nil
}

func (r *Release) target() moduleutil.Target {
	return moduleutil.Target{Namespace: r.StandIns.Restore(r.namespace), Kind: "release", Name: r.StandIns.Restore(r.name)}
}

func (s State) version() moduleutil.Version {
	if s.last == nil {
		return moduleutil.Version{}
	}
	return moduleutil.Version{
		ID: s.last.Info.FirstDeployed.UTC().Format(time.RFC3339Nano), Revision: revisionName(s.last.Version),
		Stamp: s.last.Stamp(), At: s.last.Info.LastDeployed.Time,
	}
}

func revisionName(number int) string { return fmt.Sprintf("revision %d", number) }

func methodSettings(last, next *storage.Record) []moduleutil.Field {
	method := moduleutil.Field{Path: "apply_method", After: applyMethod(next)}
	if applyMethod(last) == method.After {
		return nil
	} else if last != nil {
		method.Before = applyMethod(last)
	}
	return []moduleutil.Field{method}
}

func applyMethod(rec *storage.Record) string {
	if rec != nil && rec.ApplyMethod == storage.ServerSideApply {
		return "server-side"
	}
	return "client-side"
}

// bookkeeping returns a setting that an approved plan does not hold, since it differs when a failed attempt is tried again.
func bookkeeping(path string, after any) moduleutil.Field {
	return moduleutil.Field{Path: path, After: moduleutil.Bookkeeping{Value: after}}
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
func valueSettings(before, after map[string]any, changes []moduleutil.Change, standIns moduleutil.StandIns) []moduleutil.Field {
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
		value = tree.Edit(value, standIns.Restore)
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

// restorePlaceholders puts the placeholders back wherever a stand-in is left in the plan, as in names.
func (r *Release) restorePlaceholders(plan moduleutil.Plan) {
	if len(r.StandIns) == 0 {
		return
	}
	for i, change := range plan.Changes {
		plan.Changes[i].Name, plan.Changes[i].Namespace = r.StandIns.Restore(change.Name), r.StandIns.Restore(change.Namespace)
		for j, field := range change.Fields {
			change.Fields[j].Path, change.Fields[j].After = r.StandIns.Restore(field.Path), tree.Edit(field.After, r.StandIns.Restore)
		}
	}
}
