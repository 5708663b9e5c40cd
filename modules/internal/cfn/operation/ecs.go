package operation

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/template"
	ecsapi "gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
)

const (
	ecsService = "AWS::ECS::Service"
	// logLines is the default of ecs_service.
	logLines = 20
)

// mayBeService reports whether an event is of an ECS service, or of a nested stack that may hold one.
func mayBeService(event types.StackEvent) bool {
	return slices.Contains([]string{ecsService, template.NestedStack}, ptr.ToString(event.ResourceType)) && !isOfStack(event)
}

func mayBeOfFailedService(event types.StackEvent) bool {
	return mayBeService(event) && hasFailed(event) && event.ResourceStatus != types.ResourceStatusDeleteFailed
}

// isUnfinishedService reports whether an event is the latest of a service that is still being deployed.
// Without a circuit breaker, CloudFormation waits for hours on tasks that keep crashing.
func isUnfinishedService(events []types.StackEvent, at int) bool {
	event := events[at]
	return mayBeService(event) && strings.HasSuffix(string(event.ResourceStatus), "_IN_PROGRESS") &&
		!slices.ContainsFunc(events[at+1:], func(later types.StackEvent) bool { return isSameResource(event, later) })
}

// askECS returns the lines of evidence that ecs_service gives, if the culprit is an ECS service. It also puts
// that in the task's result, where every value that the task conceals is masked in it.
func (w Waiter) askECS(ctx context.Context, found *culprit) string {
	if found == nil || ptr.ToString(found.event.ResourceType) != ecsService || ctx.Err() != nil {
		return ""
	}
	cluster, service := found.service()
	if service == "" {
		return "" // ECS refused to create it, and the event says why.
	}
	client := ecsapi.New(ctx, w.Task, w.Client.Conn)
	evidence := rollout.EvidenceSince(ctx, client, cluster, service, ptr.ToTime(found.history[0].Timestamp), logLines)
	w.Task.Return("stopped_tasks", evidence.StoppedTasks)
	w.Task.Return("unhealthy_targets", evidence.UnhealthyTargets)
	return evidence.Lines()
}

// service takes the names from the latest ARN in the resource's events. One in the old format has no cluster.
func (c *culprit) service() (cluster, name string) {
	var properties struct{ Cluster string }
	for _, event := range c.history {
		_ = json.Unmarshal([]byte(ptr.ToString(event.ResourceProperties)), &properties) // Not every event has them.
		if parsed, err := arn.Parse(ptr.ToString(event.PhysicalResourceId)); err == nil {
			path := strings.Split(parsed.Resource, "/")
			name = path[len(path)-1]
			if len(path) == 3 {
				cluster = path[1]
			}
		}
		if ptr.ToString(event.EventId) == ptr.ToString(c.event.EventId) {
			break // A rollback of a replacement goes on under the old service's ARN.
		}
	}
	return cmp.Or(cluster, properties.Cluster, "default"), name
}
