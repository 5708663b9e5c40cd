package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/aws/smithy-go/middleware"

	"gantry.deploy/moduleutil"
)

// iamPrefixes holds the IAM prefix of each service for which that is not its name in lower case.
var iamPrefixes = map[string]string{
	"Application Auto Scaling":  "application-autoscaling",
	"CloudWatch Logs":           "logs",
	"Elastic Load Balancing v2": "elasticloadbalancing",
	"Secrets Manager":           "secretsmanager",
}

// actionOf returns the IAM action of the call under way, such as ecs:UpdateService.
func actionOf(ctx context.Context) string {
	service := middleware.GetServiceID(ctx)
	return cmp.Or(iamPrefixes[service], strings.ToLower(service)) + ":" + middleware.GetOperationName(ctx)
}

// aroundCall adds a middleware that calls after with each call's IAM action and error, once all attempts are made.
// The call returns the error that after returns.
func aroundCall(stack *middleware.Stack, id string, after func(action string, err error) error) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc(id, func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		return out, metadata, after(actionOf(ctx), err)
	}), middleware.Before)
}

// recordActions keeps resource_actions in the result up to date with the calls made.
func recordActions(task *moduleutil.Task) func(*middleware.Stack) error {
	var mu sync.Mutex
	actions := map[string]bool{}
	task.Return("resource_actions", []string{})
	return func(stack *middleware.Stack) error {
		return aroundCall(stack, "RecordActions", func(action string, err error) error {
			mu.Lock()
			defer mu.Unlock()
			actions[action] = true
			task.Return("resource_actions", slices.Sorted(maps.Keys(actions)))
			return err
		})
	}
}
