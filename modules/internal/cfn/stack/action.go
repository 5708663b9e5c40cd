package stack

import (
	"context"

	"gantry.deploy/modules/internal/cfn/stack/survey"
)

// An action is one step of a task.
type action interface {
	// describe adds the action to the plan.
	describe(l *listing, found survey.Survey)
	// run makes the writes that describe listed, and waits for them.
	run(ctx context.Context, w *writer) error
	// predict tells the later tasks of a check run what run would leave.
	predict(p *predictor)
}

// preparation is embedded in the actions that only serve a later action. They add nothing to the plan or the forecast.
type preparation struct{}

func (preparation) describe(*listing, survey.Survey) {}
func (preparation) predict(*predictor)               {}

// upload stores the packaged files that the bucket lacks.
type upload struct{ preparation }

func (upload) run(ctx context.Context, w *writer) error {
	return w.Deployment.Content.Source.Upload(ctx)
}
