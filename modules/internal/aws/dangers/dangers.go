// Package dangers tells what is at stake in changes to AWS resources, whose kinds are CloudFormation's types.
// It imports no SDK, so that a binary which only judges plans can link it.
package dangers

import (
	"slices"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

// Assess is the [moduleutil.Assessor] for ECS and CloudFormation.
func Assess(_ moduleutil.Target, report *moduleutil.Report) {
	for i, change := range report.Changes {
		report.Changes[i].Dangers = slices.Concat(
			rules.Destruction(change), policy.Widening(change), rules.Exposure(change), rules.Drops(change), rules.Weakening(change),
		)
		if change.Action == moduleutil.Remove && change.Retention == moduleutil.Retained {
			report.Changes[i].Caution = "retained: it only leaves the stack"
		}
	}
	report.Dangers = unprotectedStack(report.Settings)
}

// unprotectedStack returns the danger of a stack whose termination protection is turned off.
func unprotectedStack(settings []moduleutil.Field) []moduleutil.Danger {
	isTurnedOff := func(f moduleutil.Field) bool {
		return f.Path == "TerminationProtection" && f.Before == true && f.After == false
	}
	if !slices.ContainsFunc(settings, isTurnedOff) {
		return nil
	}
	return []moduleutil.Danger{{Risk: moduleutil.Data, Rank: danger.RankProtection, Reason: "loses its termination protection"}}
}

// Runs reports whether a change starts a standalone ECS task. Plan files of formats 1 and 2 do not store that.
func Runs(_ moduleutil.Report, change moduleutil.Change) bool {
	return change.Kind == "AWS::ECS::Task" && change.Action == moduleutil.Add
}
