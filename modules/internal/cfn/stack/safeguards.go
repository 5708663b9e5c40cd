package stack

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// setProtection turns the stack's termination protection on or off.
type setProtection struct{}

func (setProtection) describe(l *listing, found survey.Survey) {
	if d := found.Deployment; d.Exists {
		l.before.Settings = append(l.before.Settings, d.Safeguards.Protection...)
	} else {
		l.protection = d.Safeguards.Protection
	}
}

func (setProtection) run(ctx context.Context, w *writer) error {
	return w.protect(ctx, *w.Deployment.Content.Safeguards.TerminationProtection)
}

func (setProtection) predict(p *predictor) { p.putStack() }

// dropProtection turns off the termination protection of a stack that an undo then deletes.
type dropProtection struct{}

func (dropProtection) describe(l *listing, _ survey.Survey) {
	l.before.Settings = append(l.before.Settings, moduleutil.Compare("TerminationProtection", true, false)...)
}

func (dropProtection) run(ctx context.Context, w *writer) error { return w.protect(ctx, false) }
func (dropProtection) predict(*predictor)                       {}

func (w *writer) protect(ctx context.Context, isOn bool) error {
	input := &cloudformation.UpdateTerminationProtectionInput{StackName: w.Description.StackId, EnableTerminationProtection: &isOn}
	return w.client.Conn.Write(ctx, func(ctx context.Context) error {
		return failureOf(w.client.SDK.UpdateTerminationProtection(ctx, input))
	}, nil)
}

// setPolicy sets the stack policy.
type setPolicy struct{}

func (setPolicy) describe(l *listing, found survey.Survey) {
	l.policy, l.uncomparedPolicy = found.Deployment.Safeguards.Policy, found.Deployment.Safeguards.UncomparedPolicy
}

func (setPolicy) run(ctx context.Context, w *writer) error {
	input := &cloudformation.SetStackPolicyInput{StackName: w.Description.StackId}
	input.StackPolicyBody, input.StackPolicyURL = w.Deployment.Content.Policy.Fields()
	err := w.client.Conn.Write(ctx, func(ctx context.Context) error { return failureOf(w.client.SDK.SetStackPolicy(ctx, input)) }, nil)
	if err != nil {
		return fmt.Errorf("the stack's policy was not set: %w", err)
	}
	return nil
}

func (setPolicy) predict(p *predictor) { p.putStack() }

// verifyPolicy sets the policy that UpdateStack carried, unless the stack now has it. CloudFormation
// has been recorded to accept a policy in that call and not to store it.
type verifyPolicy struct {
	setPolicy
	// waits is true if the update has been waited for.
	waits bool
}

func (a verifyPolicy) run(ctx context.Context, w *writer) error {
	// A policy that is known to differ from the stack's is set even if the update was empty.
	differs, wanted := len(w.Deployment.Safeguards.Policy) > 0, w.Deployment.Content.Policy.Document
	switch wasUpdated := !w.written.wasEmpty; {
	case !wasUpdated && !differs:
		return nil
	case wasUpdated && !a.waits:
		w.task.Warnf("The stack policy was sent with the update, and CloudFormation may not store it. " +
			"Run the task again once the update has ended, which sets it if need be.")
		return nil
	case wasUpdated && wanted != nil:
		held, err := w.client.Policy(ctx, w.ID())
		if err == nil && len(template.Compare("", held, wanted)) == 0 {
			return nil
		}
	}
	return a.setPolicy.run(ctx, w)
}
