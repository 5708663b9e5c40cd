package stack

import (
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/moduleutil"
)

// A decision holds the actions that a task takes, and what its plan shows of them.
type decision struct {
	// goal is never [request.CreateOrKeepSet].
	goal    request.Goal
	state   state
	actions []action
	listing listing
	// isGuess is true if only UpdateStack can tell whether the listed update changes anything.
	isGuess bool
	// output is the result's output if no action runs: in check mode, or with nothing to do.
	output   string
	warnings []string
}

// plan returns the plan that shows a diff. Every plan of this package is built here.
func (d decision) plan(found survey.Survey, diff plan.Diff) moduleutil.Plan {
	basis, pin := plan.Basis{Target: found.Target}, found.Pin
	if !diff.IsEmpty() && found.Basis != nil {
		basis = found.Basis()
	}
	switch {
	case d.goal == request.DeleteStack && found.Phase() == api.InReview:
		pin = plan.Pin{ID: found.ID()}
	case d.goal == request.DeleteStack || d.goal == request.DeleteSet:
		pin.Live = "" // A deletion does not read the template.
	}
	p := basis.Plan(diff, pin)
	p.Deferred = d.goal == request.KeepSet
	for _, drift := range found.Drift.Found {
		if drift.Unknown != "" || !found.Deployment.Content.Inputs.RepairsDrift() {
			p.Drift = append(p.Drift, drift.Change())
		}
	}
	// These writes are no operation on the stack, and leave no trace in its version.
	p.Unversioned = []string{"StackPolicy", "TerminationProtection", "ChangeSets."}
	// Once this plan's update has succeeded it is not made again, though some change sets are never empty.
	// Drift that appears after it is somebody else's work.
	switch {
	case pin.Failed:
		p.Progress = moduleutil.Failed
	case found.Phase() != api.Healthy || !d.listing.withoutMain().IsEmpty():
		p.Progress = moduleutil.Unfinished
	case len(found.Drift.Found) > 0 && found.Deployment.Content.Inputs.RepairsDrift():
		p.Progress = moduleutil.Drifted
	default:
		p.Progress = moduleutil.Applied
	}
	return p
}
