package aws

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/aws/smithy-go/middleware"

	"gantry.deploy/moduleutil"
)

// aroundCall passes each call's IAM action and error through after, once all attempts are made.
func aroundCall(stack *middleware.Stack, id string, after func(action string, err error) error) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc(id, func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		service := strings.TrimPrefix(strings.ToLower(middleware.GetServiceID(ctx)), "cloudwatch ")
		return out, metadata, after(service+":"+middleware.GetOperationName(ctx), err)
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
