package survey

import (
	"context"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A previewer finds what one deployment would change in one stack.
type previewer struct {
	task    *moduleutil.Task
	client  *api.Client
	planned planned.Store
	maker   SetMaker
	waiter  operation.Waiter

	live *Live
	d    *deployment.Deployment
}

// withNestedTemplates returns both states with the templates of their nested stacks.
func (p previewer) withNestedTemplates(ctx context.Context, before, after plan.State) (_, _ plan.State, err error) {
	source := p.d.Content.Source
	read := func(state *plan.State) func(context.Context) error {
		return func(ctx context.Context) (err error) {
			*state, err = state.WithNested(ctx, p.d.Target, source.Nested(), p.client.NestedTemplate)
			return err
		}
	}
	if !source.Given() {
		after.Nested = before.Nested
	}
	err = parallel.Do(ctx, read(&before), read(&after))
	return before, after, err
}
