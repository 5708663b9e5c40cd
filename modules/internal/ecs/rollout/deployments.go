package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
)

// deploymentsPerDescribe is the most deployments that one DescribeServiceDeployments call takes.
const deploymentsPerDescribe = 20

// DescribeServiceDeployment reads a service deployment. It returns nil if arn is nil or ECS does not know it,
// which can happen with a new one.
func DescribeServiceDeployment(ctx context.Context, client *api.Client, arn *string) (*types.ServiceDeployment, error) {
	if arn == nil {
		return nil, nil
	}
	found, err := describeAll(ctx, client, []string{*arn})
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// History returns up to twenty of the service's deployments, the newest first.
func History(ctx context.Context, client *api.Client, live *types.Service) ([]types.ServiceDeployment, error) {
	var briefs []types.ServiceDeploymentBrief
	request := ecs.ListServiceDeploymentsInput{Cluster: live.ClusterArn, Service: live.ServiceName, MaxResults: ptr.Int32(100)}
	// The API promises no order, and the SDK has no paginator for it.
	for more := true; more; more = request.NextToken != nil {
		page, err := client.ECS.ListServiceDeployments(ctx, &request)
		if err != nil {
			return nil, fmt.Errorf("cannot list the deployments of service %s: %w", ptr.ToString(live.ServiceName), err)
		}
		briefs, request.NextToken = append(briefs, page.ServiceDeployments...), page.NextToken
	}
	slices.SortStableFunc(briefs, func(a, b types.ServiceDeploymentBrief) int {
		return ptr.ToTime(b.CreatedAt).Compare(ptr.ToTime(a.CreatedAt))
	})
	var arns []string
	for _, brief := range briefs[:min(len(briefs), deploymentsPerDescribe)] {
		arns = append(arns, ptr.ToString(brief.ServiceDeploymentArn))
	}
	history, err := describeAll(ctx, client, arns)
	slices.SortFunc(history, func(a, b types.ServiceDeployment) int {
		return slices.Index(arns, ptr.ToString(a.ServiceDeploymentArn)) - slices.Index(arns, ptr.ToString(b.ServiceDeploymentArn))
	})
	return history, err
}

func describeAll(ctx context.Context, client *api.Client, arns []string) ([]types.ServiceDeployment, error) {
	if len(arns) == 0 {
		return nil, nil
	}
	reply, err := client.ECS.DescribeServiceDeployments(ctx, &ecs.DescribeServiceDeploymentsInput{ServiceDeploymentArns: arns})
	if err == nil {
		err = api.UnlessMissing(reply.Failures)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the service deployment: %w", err)
	}
	return reply.ServiceDeployments, nil
}

// Continue lets a deployment go on from the hooks at which it is paused.
func Continue(ctx context.Context, client *api.Client, arn *string, hooks []string) error {
	for _, hook := range hooks {
		request := ecs.ContinueServiceDeploymentInput{ServiceDeploymentArn: arn, HookId: &hook, Action: types.DeploymentLifecycleHookActionContinue}
		_, err := api.Send(ctx, client, client.ECS.ContinueServiceDeployment, request, func(ctx context.Context) (bool, error) {
			now, err := DescribeServiceDeployment(ctx, client, arn)
			return !slices.Contains(WaitingHooks(now), hook), err
		})
		if err != nil {
			return fmt.Errorf("cannot continue the deployment: %w", err)
		}
	}
	return nil
}

// Stop ends a deployment that is under way.
func Stop(ctx context.Context, client *api.Client, arn *string, how types.StopServiceDeploymentStopType) error {
	request := ecs.StopServiceDeploymentInput{ServiceDeploymentArn: arn, StopType: how}
	_, err := api.Send(ctx, client, client.ECS.StopServiceDeployment, request, func(ctx context.Context) (bool, error) {
		now, err := DescribeServiceDeployment(ctx, client, arn)
		return !IsUnderWay(now), err
	})
	if err != nil {
		return fmt.Errorf("cannot stop the deployment: %w", err)
	}
	return nil
}

// AwaitStop waits for the end of a deployment that was told to stop or roll back, and returns it as last seen.
func AwaitStop(ctx context.Context, client *api.Client, last *types.ServiceDeployment) (*types.ServiceDeployment, error) {
	err := client.Conn.Until(ctx, client.Timeout, func(ctx context.Context) (bool, error) {
		now, err := DescribeServiceDeployment(ctx, client, last.ServiceDeploymentArn)
		if now != nil {
			last = now
			client.Task.Progressf("the deployment is %s %s", last.Status, stageOf(last))
		}
		return hasEnded(last), err
	})
	switch {
	case err != nil:
		return last, fmt.Errorf("the deployment was last seen %s, and ECS carries on with it: %w", last.Status, err)
	case last.Status == types.ServiceDeploymentStatusSuccessful:
		return last, fmt.Errorf("the deployment was %s before ECS could stop it", last.Status)
	case last.Status == types.ServiceDeploymentStatusRollbackFailed:
		return last, fmt.Errorf("ECS could not roll the deployment back%s", because(last.StatusReason))
	}
	return last, nil
}
