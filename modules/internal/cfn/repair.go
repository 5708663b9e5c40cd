package cfn

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// repairs holds what the option recover does about each status.
var repairs = map[types.StackStatus]verb{
	types.StackStatusRollbackComplete:     remove,
	types.StackStatusUpdateRollbackFailed: rollBack,
}

func (d *deployment) repairPlan() difference {
	switch d.repair {
	case remove:
		return difference{Changes: []moduleutil.Change{d.target.change(moduleutil.Replace)}}
	case rollBack:
		return difference{Settings: moduleutil.Compare("Status", d.stack.StackStatus, types.StackStatusUpdateRollbackComplete)}
	}
	return difference{}
}

// makeReady repairs the stack if it needs that and the task asked for it, and reports whether the
// deployment can go on. A broken stack takes no change set, so the templates are what is reviewed.
func (d *deployment) makeReady(ctx context.Context) (ready bool, err error) {
	if d.repair == "" {
		if current := phaseOfStack(d.stack); current == broken || current == halted && !d.DisableRollback {
			return false, d.needsRepair(ctx)
		}
		return true, nil
	}
	if apply, err := d.reviewTemplates(); !apply {
		d.preview("Stack would be recovered")
		return false, err
	}

	op := newOperation(d.repair, d.name, d.stack)
	err = d.start(ctx, op, func(ctx context.Context) (err error) {
		if d.repair == remove {
			return d.deleteStack(ctx, op, d.RoleARN)
		}
		_, err = d.api.ContinueUpdateRollback(ctx, &cloudformation.ContinueUpdateRollbackInput{
			StackName: &op.stack, ClientRequestToken: &op.token, RoleARN: optional.NonZero(d.RoleARN),
		})
		return err
	})
	if err == nil {
		err = d.follow(ctx, op)
	}
	if err != nil {
		return false, err
	}
	d.stack, d.feed = nil, nil
	if d.repair == rollBack {
		if d.stack, err = d.describe(ctx, op.stack); d.stack == nil && err == nil {
			err = overtaken{fmt.Errorf("stack %s was deleted meanwhile", d.name)}
		}
	}
	return err == nil, err
}

func (d *deployment) needsRepair(ctx context.Context) error {
	return d.pastFailure(ctx, fmt.Sprintf("stack %s is %s after an earlier failure", d.name, d.stack.StackStatus), d.stack)
}
