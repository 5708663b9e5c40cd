package drain

import (
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/modules/internal/kube/undo"
	"gantry.deploy/moduleutil"
)

// A managed pod has another name once it is made again, so an approval cannot be for its name. It is for a group of pods,
// which says what the eviction costs:
//
//   - an unmanaged pod is lost, and is a group by itself, held to its UID;
//   - the pods of one workload that have local data lose that, and are held to the names of those volumes;
//   - all others lose nothing, and are one group.

// A group is the kind and the name of the change that a pod's eviction belongs to.
type group struct{ kind, name string }

var replaceable = group{"Pods", "that are made again or have ended"}

const (
	evictionStays = "an eviction is not taken back"
	dataPath      = "emptyDir"
)

func (p pod) group() group {
	switch {
	case p.isUnmanaged():
		return group{"Pod", qualified(p.Object)}
	case p.localVolumes() != nil:
		return group{"Pods", "of " + p.origin()}
	}
	return replaceable
}

// origin names the pod's workload, or else the pod.
func (p pod) origin() string {
	if p.workload == nil {
		return "Pod " + qualified(p.Object)
	}
	return p.workload.Kind() + " " + qualified(p.workload)
}

// Plan returns the change to the node, and one for each group of pods.
func (d drainer) Plan(found survey) (moduleutil.Plan, []moduleutil.Change, error) {
	task := d.client.Task()
	plan, cordon, err := d.cordon.Plan(found.edits)
	plan.Target = moduleutil.Target{Kind: "node", Name: d.Name}
	if d.State != "drain" || err != nil {
		return plan, cordon, err
	}
	groups := grouped(slices.Concat(found.pods, found.arrivals))
	if task.IsUnderPlan() && (found.isOpen || len(groups) > 0) {
		groups[replaceable] = slices.Clone(groups[replaceable]) // It is approved even if it is empty now.
	}
	plan.Changes = slices.Concat(cordon, d.removals(groups))
	plan.Assess = func(_ moduleutil.Target, report *moduleutil.Report) {
		for i, change := range report.Changes {
			if pods, isGroup := groups[group{plan.Changes[i].Kind, plan.Changes[i].Name}]; isGroup {
				report.Changes[i].Dangers = d.dangers(change, pods, found.budgets)
			}
		}
	}
	if task.IsUnderPlan() {
		plan.Origin = d.withEvictions(plan.Origin, found.pods)
	}
	return plan, cordon, nil
}

func grouped(pods []pod) map[group][]pod {
	groups := map[group][]pod{}
	for _, p := range pods {
		groups[p.group()] = append(groups[p.group()], p)
	}
	return groups
}

func (d drainer) removals(groups map[group][]pod) (changes []moduleutil.Change) {
	for g, pods := range groups {
		change := moduleutil.Change{Action: moduleutil.Remove, Kind: g.kind, Name: g.name, Version: &moduleutil.Version{}, Stays: evictionStays}
		volumes := map[string]any{}
		for _, p := range pods {
			for _, name := range p.localVolumes() {
				volumes[name] = "its data"
			}
		}
		if len(volumes) > 0 {
			change.Fields = moduleutil.Compare(dataPath, volumes, map[string]any{})
		}
		if g.kind == "Pod" {
			change.Key, change.Version.ID = pods[0].ID().String(), pods[0].UID()
		} else {
			change.Fields = append(change.Fields, listed(pods)...)
		}
		if g == replaceable && d.client.Task().ShowsUnknowns() {
			change.Fields = append(change.Fields, moduleutil.Field{Path: "others by then", After: moduleutil.KnownAfterApply})
		}
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b moduleutil.Change) int { return strings.Compare(a.Kind+" "+a.Name, b.Kind+" "+b.Name) })
	return changes
}

// listed returns a field for each pod of a group. They are shown, and are no part of what is approved.
func listed(pods []pod) (fields []moduleutil.Field) {
	fates := map[string]string{}
	for _, p := range pods {
		fates[qualified(p.Object)] = "evicted"
		if p.isUncertain {
			fates[qualified(p.Object)] = "evicted, if it is on the node by then"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fates)) {
		fields = append(fields, moduleutil.Field{Path: name, After: moduleutil.Bookkeeping{Value: fates[name]}})
	}
	return fields
}

// dangers returns what is at stake in the eviction of one group.
func (d drainer) dangers(change moduleutil.Change, pods []pod, budgets []budget) (found []moduleutil.Danger) {
	task := d.client.Task()
	add := func(risk moduleutil.Risk, rank int, reason string, test func(pod) bool) {
		var origins []string
		for _, p := range pods {
			if test(p) {
				origins = append(origins, task.Mask(p.origin()))
			}
		}
		if origins == nil {
			return
		}
		stake := moduleutil.Danger{Risk: risk, Rank: rank, Reason: reason}
		if change.Name == replaceable.name && !task.NoLog { // Any other group's name tells whose pods they are.
			stake.Detail = strings.Join(slices.Compact(slices.Sorted(slices.Values(origins))), ", ")
		}
		found = append(found, stake)
	}
	isManaged := func(p pod) bool { return p.workload != nil && !p.hasEnded() }
	isJob := func(p pod) bool { return isManaged(p) && strings.HasSuffix(p.workload.Kind(), "Job") }
	add(moduleutil.Data, danger.RankPossibleLoss, "the data in its emptyDir volumes is lost", func(p pod) bool { return p.localVolumes() != nil })
	add(moduleutil.Outage, danger.RankStopped, "nothing will make it again", pod.isUnmanaged)
	add(moduleutil.Outage, danger.RankPartlyStopped, "a Job is cut short, which counts as a failed attempt", isJob)
	add(moduleutil.Outage, danger.RankPartlyStopped, "they stop until they run elsewhere, and no disruption budget protects them", func(p pod) bool {
		return isManaged(p) && !isJob(p) && p.UID() != "" && len(budgetsOf(p, budgets)) == 0
	})
	add(moduleutil.Outage, danger.RankPartlyStopped, "they get no time to stop", func(p pod) bool {
		return !p.hasEnded() && d.DeleteOptions.TerminateGracePeriod != nil && *d.DeleteOptions.TerminateGracePeriod == 0
	})
	return found
}

// withEvictions adds the pods to the origin of the node's change, so that an undo names them.
func (d drainer) withEvictions(origin *moduleutil.Origin, pods []pod) *moduleutil.Origin {
	if origin == nil {
		origin = &moduleutil.Origin{Facts: undo.Facts{Manager: d.client.Writer.Manager()}}
	}
	facts := origin.Facts.(undo.Facts)
	for _, p := range pods {
		facts.Objects = append(facts.Objects, undo.Record{
			Action: moduleutil.Remove, APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace(), Name: p.Name(), UID: p.UID(), Stays: evictionStays, IsLeft: true,
		})
	}
	return &moduleutil.Origin{Facts: facts, Values: origin.Values}
}
