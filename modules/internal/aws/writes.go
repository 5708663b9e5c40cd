package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/smithy-go/middleware"

	"gantry.deploy/moduleutil"
)

// readVerbs holds the prefixes of the operations that change nothing. Any other operation counts as a write, so
// one that a module starts to use later is guarded without a change here.
var readVerbs = []string{"Describe", "Get", "Head", "List", "Validate"}

func isRead(operation string) bool {
	return slices.ContainsFunc(readVerbs, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// guardWrites refuses a write that no reviewed plan has allowed, before anything is sent.
func guardWrites(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("GuardWrites", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (out middleware.InitializeOutput, metadata middleware.Metadata, err error) {
		if operation := middleware.GetOperationName(ctx); !isRead(operation) {
			if err := moduleutil.CheckWrite(ctx, operation); err != nil {
				return out, metadata, unreviewedError{err}
			}
		}
		return next.HandleInitialize(ctx, in)
	}), middleware.Before)
}

// An unreviewedError reports a write that was not sent, because no reviewed plan allows it.
type unreviewedError struct{ error }

func (unreviewedError) RetryableError() bool { return false }
