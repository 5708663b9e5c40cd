// Package dangers tells what is at stake in changes to Kubernetes objects and Helm releases. It imports no
// SDK, so that a binary which only judges plans can link it.
package dangers

import (
	"slices"
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

// Assess is the [moduleutil.Assessor] for Kubernetes objects and Helm releases.
func Assess(target moduleutil.Target, report *moduleutil.Report) {
	for i, change := range report.Changes {
		report.Changes[i].Dangers = slices.Concat(rules.Destruction(change), otherDangers(change, report.Changes, target.Namespace))
	}
	report.Dangers = majorUpgrade(report.Settings)
}

// otherDangers returns a change's dangers besides the loss of its object. all holds every change of the plan.
func otherDangers(change moduleutil.Change, all []moduleutil.Change, namespace string) []moduleutil.Danger {
	switch {
	case isRemoval(change) && change.Kind == "NetworkPolicy":
		return []moduleutil.Danger{{Risk: moduleutil.Access, Rank: danger.RankOpenRule, Reason: "the traffic that it blocked is let through"}}
	case isRemoval(change):
		return nil
	case change.Kind == definitionKind: // Its schema names fields such as replicas and privileged, and sets none.
		return definitionDangers(change)
	}
	return slices.Concat(rights(change, all, namespace), rules.Exposure(change), rules.Drops(change), rules.Weakening(change), evictions(change))
}

// evictions returns the danger of a node that gets a taint with the effect NoExecute, or a new value for one.
func evictions(change moduleutil.Change) []moduleutil.Danger {
	evicts := func(field moduleutil.Field) bool {
		taint, isValue := strings.CutSuffix(field.Path, ":NoExecute].value")
		isEffect := func(other moduleutil.Field) bool { return other.Path == taint+":NoExecute].effect" }
		return strings.HasPrefix(field.Path, "spec.taints[") && (field.After == "NoExecute" || isValue && !slices.ContainsFunc(change.Fields, isEffect))
	}
	if change.Kind != "Node" || !slices.ContainsFunc(change.Fields, evicts) {
		return nil
	}
	return []moduleutil.Danger{{Risk: moduleutil.Outage, Rank: danger.RankStopped, Reason: "the pods that do not tolerate its NoExecute taint are evicted"}}
}

// upToMajor matches a chart's name and its major version, as in "argo-cd-7." of argo-cd-7.8.0.
const upToMajor danger.Pattern = `^.*?-v?\d+\.`

// majorUpgrade returns the danger of a release that moves to another chart or major version.
func majorUpgrade(settings []moduleutil.Field) []moduleutil.Danger {
	for _, field := range settings {
		before, _ := field.Before.(string)
		after, _ := field.After.(string)
		if field.Path != "chart" || before == "" || after == "" {
			continue
		}
		if upToMajor.Regexp().FindString(before) != upToMajor.Regexp().FindString(after) {
			reason := "moves to another chart or major version, which may need steps that no plan shows"
			return []moduleutil.Danger{{Risk: moduleutil.Unverified, Reason: reason, Detail: before + " to " + after}}
		}
	}
	return nil
}

// Runs reports whether a change is that of a Job or a Pod which the report lists as a hook. Plan files of
// formats 1 and 2 do not store that.
func Runs(report moduleutil.Report, change moduleutil.Change) bool {
	return (change.Kind == "Job" || change.Kind == "Pod") && slices.ContainsFunc(report.Settings, func(field moduleutil.Field) bool {
		names, _ := field.After.([]any)
		return strings.HasPrefix(field.Path, "hooks.") && slices.Contains(names, any(change.Kind+"/"+change.Name))
	})
}
