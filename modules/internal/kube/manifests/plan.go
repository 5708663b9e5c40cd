package manifests

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/moduleutil"
)

var lastAppliedPath = fmt.Sprintf("metadata.annotations[%q]", kube.LastAppliedAnnotation)

// target names a task's objects by the first of them. The rest are in the plan's changes.
func target(declared []kube.Object) moduleutil.Target {
	target := moduleutil.Target{Kind: "manifest"}
	if len(declared) > 0 {
		first := declared[0]
		target.Name = strings.TrimSpace(first.Kind() + " " + cmp.Or(first.Name(), first.Text("metadata", "generateName")))
	}
	if len(declared) > 1 {
		target.Name += " and others"
	}
	for _, o := range declared {
		target.Namespace = cmp.Or(target.Namespace, o.Namespace())
	}
	return target
}

// Plan returns the task's plan, and the expected outcome for each object.
func (d deployment) Plan(set survey) (plan moduleutil.Plan, _ []Outcome, err error) {
	plan = moduleutil.Plan{Target: target(d.declared), Files: d.file, Assess: dangers.Assess}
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
	for t, change := range set.paired(plan.Changes) {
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

// paired yields each of the changes with its transition. Both are in the same order.
func (s survey) paired(changes []moduleutil.Change) iter.Seq2[*apply.Transition, *moduleutil.Change] {
	return func(yield func(*apply.Transition, *moduleutil.Change) bool) {
		next := 0
		for _, t := range s.Transitions {
			if next == len(changes) || changes[next].Key != t.Subject().ID().String() {
				continue
			}
			if !yield(t, &changes[next]) {
				return
			}
			next++
		}
	}
}

// markUnknowns keeps placeholders from the server. One in a Secret is encoded or hidden, so no later
// comparison could match it, and its field is approved by its path.
func markUnknowns(t *apply.Transition) {
	t.SkipDryRun = moduleutil.HasPlaceholder(t.Desired)
	if !t.Desired.IsSecret() {
		return
	}
	for _, field := range moduleutil.Compare("", nil, apply.Content(t.Desired)) {
		if encoded, _ := field.After.(string); kube.IsUnknownData(encoded) {
			if t.Shown == nil {
				t.Shown = map[string]any{}
			}
			t.SkipDryRun, t.Shown[field.Path] = true, moduleutil.KnownAfterApply
		}
	}
}
