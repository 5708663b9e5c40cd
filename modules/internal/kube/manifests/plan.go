package manifests

import (
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/moduleutil"
)

var lastAppliedPath = fmt.Sprintf("metadata.annotations[%q]", kube.LastAppliedAnnotation)

// Plan returns the task's plan, and the expected outcome for each object.
func (d deployment) Plan(set survey) (plan moduleutil.Plan, _ []Outcome, err error) {
	plan = moduleutil.Plan{Target: kube.Target(d.declared), Files: d.file, Assess: dangers.Assess}
	plan.Changes, err = set.Changes("")
	isLeaving := map[string]bool{}
	for _, live := range set.Removed() {
		isLeaving[live.ID().String()] = live.IsTerminating()
	}
	plan.Changes = slices.DeleteFunc(plan.Changes, func(change moduleutil.Change) bool { return isLeaving[change.Key] })
	for i, change := range plan.Changes {
		if change.Action == moduleutil.Remove && len(set.DeleteOptions) > 0 {
			plan.Changes[i].Fields = slices.Concat(change.Fields, moduleutil.Compare("delete_options", nil, set.DeleteOptions))
		}
		if at := slices.IndexFunc(change.Fields, func(f moduleutil.Field) bool { return f.Path == lastAppliedPath }); at >= 0 && d.Apply {
			// The other fields say all that the annotation would.
			change.Fields[at] = moduleutil.Field{Path: lastAppliedPath, After: moduleutil.Bookkeeping{Value: "(this definition)"}}
		}
	}
	if set.pruning != nil {
		set.pruning.addTo(&plan)
	}
	task := d.client.Task()
	for t, change := range set.Paired(plan.Changes) {
		change.Runs = t.Live == nil && t.Desired.Runs()
		if t.Desired == nil && task.PlanID() != "" {
			change.Found = moduleutil.Compare("", apply.Content(t.Live), nil)
		}
	}
	if !plan.Empty() && task.IsUnderPlan() {
		plan.Origin = d.origin(set, plan.Changes)
	}
	return plan, d.outcomes(set, plan.Changes), err
}
