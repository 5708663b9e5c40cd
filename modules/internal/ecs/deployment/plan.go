package deployment

import (
	"cmp"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/service"
	"gantry.deploy/modules/internal/ecs/verify"
	"gantry.deploy/moduleutil"
)

// A step describes what an operation has to do. At most one of hooks, stop and deploy is set.
type step struct {
	changes []moduleutil.Change
	// hooks holds the IDs of the lifecycle hooks to continue.
	hooks []string
	stop  types.StopServiceDeploymentStopType
	// restores is the deployment that ECS goes back to after the stop, or zero.
	restores types.Deployment
	// deploy names the task definition to go back to. That is planned like any other change to a service.
	deploy  string
	warning string
}

func (d Deployment) decide(seen observation) step {
	if seen.isPlanned {
		return d.worstCase(seen.live)
	}
	s, name := step{}, d.Service.Spec.Name
	hooks := rollout.WaitingHooks(seen.current)
	switch {
	case d.Operation == Wait:
	case d.Operation == Continue && len(hooks) > 0:
		s.hooks = hooks
	case d.Operation == Continue && rollout.IsUnderWay(seen.current):
		s.warning = fmt.Sprintf("The deployment of service %s is not paused, so there is nothing to continue yet.", name)
	case d.Operation == Continue:
	case rollout.IsUnderWay(seen.current):
		s.stop = d.stopType()
		if s.stop == types.StopServiceDeploymentStopTypeRollback {
			s.restores = rollout.LastCompleted(seen.live)
		}
	case d.Operation == Stop || rollout.IsRollingBack(seen.current):
	case seen.previous.isNewer:
		s.warning = fmt.Sprintf("Service %s has gone back from %s already. To go further, give ecs_service the task_definition.",
			name, seen.previous.name)
	default:
		s.deploy = seen.previous.name
	}
	if s.hooks != nil || s.stop != "" {
		definition := moduleutil.Field{Path: "taskDefinition", After: api.ShortName(ptr.ToString(seen.live.TaskDefinition))}
		if s.restores.Id != nil {
			definition.Before, definition.After = definition.After, api.ShortName(ptr.ToString(s.restores.TaskDefinition))
		}
		s.changes = d.change(ptr.ToString(seen.live.TaskDefinition), definition, string(seen.current.LifecycleStage))
	}
	return s
}

// worstCase returns the most that the operation could do to a deployment that has not begun yet.
func (d Deployment) worstCase(live *types.Service) (s step) {
	if d.Operation == Wait || d.Operation == Continue && live != nil && !rollout.Pauses(live.DeploymentConfiguration) {
		return s
	}
	definition := moduleutil.Field{Path: "taskDefinition", After: moduleutil.KnownAfterApply}
	of := moduleutil.KnownAfterApply
	if live != nil && live.TaskDefinition != nil && d.Service.Client.Task.ShowsUnknowns() {
		of = *live.TaskDefinition
	}
	s.changes = d.change(of, definition, moduleutil.KnownAfterApply)
	if d.Operation == Rollback { // The deployment may be over by then.
		s.changes = append(s.changes, moduleutil.Change{
			Action: moduleutil.Modify, Kind: service.Kind, Name: api.ShortName(d.Service.Spec.Name),
			Fields: []moduleutil.Field{definition, verify.UnknownDigests},
		})
	}
	return s
}

func (d Deployment) stopType() types.StopServiceDeploymentStopType {
	if d.Operation == Rollback {
		return types.StopServiceDeploymentStopTypeRollback
	}
	return cmp.Or(d.StopType, types.StopServiceDeploymentStopTypeRollback)
}

// change returns the plan's change for the operation. of is the ARN of the task definition that is being deployed,
// which keeps the approval from applying to someone else's deployment. The stage is included only for continue,
// since a deployment that is not paused moves on by itself.
func (d Deployment) change(of any, definition moduleutil.Field, stage any) []moduleutil.Change {
	fields := []moduleutil.Field{{Path: "action", After: string(d.stopType())}, {Path: "deploymentOf", After: of}, definition}
	if d.Operation == Continue {
		fields[0].After = string(types.DeploymentLifecycleHookActionContinue)
		fields = append(fields, moduleutil.Field{Path: "lifecycleStage", After: stage})
	}
	return []moduleutil.Change{{Action: moduleutil.Modify, Kind: service.DeploymentKind, Name: api.ShortName(d.Service.Spec.Name), Fields: fields}}
}
