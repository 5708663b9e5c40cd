package moduleutil

import (
	"context"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plan"
)

// AlreadyMade returns the keys of the resources to which the task's approved change has been made, as by an earlier run of the
// plan. It is for a change that would not be a no-op the second time, such as an append, to a resource without a stamp. The
// task asks as it reads, and then plans no change for those.
//
// found has the Target and Files of the plan to come, and a change for each live resource with its Key, Version, Writers and Found.
// One with only a Key is for a resource that is missing, which counts as made if the plan has gone on to remove it.
func AlreadyMade(ctx context.Context, task *Task, site Site, found Plan) ([]string, error) {
	if task.PlanID() == "" {
		return nil, nil
	}
	found, err := locate(ctx, site, found, true)
	if err != nil {
		return nil, err
	}
	proposal := judge.Propose(found, plan.Report{Changes: found.Changes})
	proposal.Module, proposal.Checks, proposal.Target = task.Module, task.CheckMode, task.publicTarget(found.Target)
	proposal.Options.Value, proposal.FileUnknowns = task.meaning, task.files.Placeholders
	return task.link.AlreadyMade(proposal)
}
