package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	ecstask "gantry.deploy/modules/internal/ecs/task"
)

// A Target is the health of one task, as its load balancer reports it.
type Target struct {
	// The target group's ARN.
	TargetGroupARN string `json:"target_group_arn"`
	// The target's IP address or instance.
	ID string `json:"id"`
	// The target's port.
	Port int32 `json:"port"`
	// The target's state, such as `unhealthy`.
	State string `json:"state"`
	// The load balancer's code for why, such as `Target.ResponseCodeMismatch`.
	Reason string `json:"reason"`
	// The same in words.
	Description string `json:"description"`
}

func (t Target) String() string {
	_, group, _ := strings.Cut(t.TargetGroupARN, "targetgroup/")
	group, _, _ = strings.Cut(group, "/")
	return fmt.Sprintf("Target %s:%d in target group %s is %s: %s (%s)", t.ID, t.Port, group, t.State, t.Description, t.Reason)
}

// unhealthyTargets returns the targets that failed a health check, and then those that have yet to pass one.
// Targets that are only draining are left out, since every deployment has them.
func unhealthyTargets(ctx context.Context, client *api.Client, balancers []types.LoadBalancer) []Target {
	ctx, cancel := context.WithTimeout(ctx, ecstask.EvidenceTimeout)
	defer cancel()
	var failed, others []Target
	for _, group := range targetGroupsOf(balancers) {
		reply, err := elb.NewFromConfig(client.Conn.Config).DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &group})
		if err != nil {
			client.Task.Warnf("The health of the targets in %s is left out: %v", group, err)
			continue
		}
		for _, described := range reply.TargetHealthDescriptions {
			health, at := described.TargetHealth, described.Target
			if health == nil || at == nil {
				continue
			}
			target := Target{
				TargetGroupARN: group, ID: ptr.ToString(at.Id), Port: ptr.ToInt32(at.Port),
				State: string(health.State), Reason: string(health.Reason), Description: ptr.ToString(health.Description),
			}
			switch health.State {
			case elbtypes.TargetHealthStateEnumHealthy, elbtypes.TargetHealthStateEnumDraining:
			case elbtypes.TargetHealthStateEnumUnhealthy, elbtypes.TargetHealthStateEnumUnhealthyDraining:
				failed = append(failed, target)
			default:
				others = append(others, target)
			}
		}
	}
	return append(failed, others...)
}

// targetGroupsOf returns the ARNs of the target groups. It includes the alternate groups, where a blue/green
// deployment may have put the new tasks.
func targetGroupsOf(balancers []types.LoadBalancer) []string {
	var groups []string
	for _, balancer := range balancers {
		groups = append(groups, ptr.ToString(balancer.TargetGroupArn))
		if advanced := balancer.AdvancedConfiguration; advanced != nil {
			groups = append(groups, ptr.ToString(advanced.AlternateTargetGroupArn))
		}
	}
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(group string) bool { return group == "" })
}
