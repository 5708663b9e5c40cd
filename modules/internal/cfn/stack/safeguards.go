package stack

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/textfile"
	"gantry.deploy/moduleutil"
)

const maxPolicyBytes = 16384

// A policy is a stack policy as the task gave it.
type policy struct {
	body, url *string
	// document is nil if the URL cannot be read.
	document any
}

// readPolicy returns nil if the task gives none.
func readPolicy(ctx context.Context, client *api.Client, task *moduleutil.Task, options Safeguards) (*policy, error) {
	name, text := "stack_policy_body", options.StackPolicyBody
	switch {
	case task.HoldsUnknown(options.StackPolicyURL):
		return nil, errors.New("stack_policy_url is known only after apply, so there is no policy to review: " +
			"give it in stack_policy_body")
	case options.StackPolicyURL != "":
		found := &policy{url: &options.StackPolicyURL}
		text, err := client.Download(ctx, options.StackPolicyURL)
		if err == nil {
			found.document, err = template.ParseJSON("stack_policy_url", text)
		}
		if err != nil {
			task.Warnf("The policy at stack_policy_url cannot be read, so it is set only along with an update: %v", err)
		}
		return found, nil
	case text == "" && options.StackPolicy == "":
		return nil, nil
	case text == "":
		const asUTF16 = 2*maxPolicyBytes + 2
		content, err := textfile.Read(options.StackPolicy, asUTF16)
		if err != nil {
			return nil, fmt.Errorf("cannot read the stack policy: %w", err)
		}
		name, text = options.StackPolicy, string(content)
	default:
		content, err := textfile.Decode(name, []byte(text))
		if err != nil {
			return nil, err
		}
		text = string(content)
	}
	if len(text) > maxPolicyBytes {
		return nil, fmt.Errorf("%s is larger than CloudFormation's limit of %d bytes", name, maxPolicyBytes)
	}
	document, err := template.ParseJSON(name, text)
	return &policy{body: &text, document: document}, err
}

// fields returns the policy as a call takes it.
func (p *policy) fields() (body, url *string) {
	if p == nil {
		return nil, nil
	}
	return p.body, p.url
}

// safeguardChanges holds how a stack's policy and termination protection differ from the request.
type safeguardChanges struct {
	protection, policy []moduleutil.Field
	// uncomparedPolicy is a policy that could not be compared with the stack's. It is set only along with an update.
	uncomparedPolicy []moduleutil.Field
	// override is the policy for this update alone.
	override []moduleutil.Field
}

// compareSafeguards takes the stack's own policy, which is nil if it cannot be read.
func (r *request) compareSafeguards(exists, isProtected bool, livePolicy any) (changes safeguardChanges) {
	if r.safeguards.TerminationProtection != nil {
		changes.protection = moduleutil.Compare("TerminationProtection", exists && isProtected, *r.safeguards.TerminationProtection)
	}
	switch {
	case r.policy == nil:
	case r.policy.document == nil:
		changes.uncomparedPolicy = moduleutil.Compare("StackPolicy", nil, r.policy.url)
	case !exists:
		changes.policy = template.Compare("StackPolicy", nil, r.policy.document)
	case livePolicy == nil:
		changes.uncomparedPolicy = template.Compare("StackPolicy", nil, r.policy.document)
	default:
		changes.policy = template.Compare("StackPolicy", livePolicy, r.policy.document)
	}
	if exists && r.override != nil {
		changes.override = moduleutil.Compare("StackPolicyDuringUpdate", nil, r.override)
	}
	return changes
}

func (r *runner) setProtection(ctx context.Context) error {
	input := &cloudformation.UpdateTerminationProtectionInput{
		StackName: r.report.stack.StackId, EnableTerminationProtection: r.request.safeguards.TerminationProtection,
	}
	return r.client.Conn.Write(ctx, func(ctx context.Context) error {
		_, err := r.client.SDK.UpdateTerminationProtection(ctx, input)
		return err
	}, nil)
}

func (r *runner) setPolicy(ctx context.Context) error {
	input := &cloudformation.SetStackPolicyInput{StackName: r.report.stack.StackId}
	input.StackPolicyBody, input.StackPolicyURL = r.request.policy.fields()
	err := r.client.Conn.Write(ctx, func(ctx context.Context) error {
		_, err := r.client.SDK.SetStackPolicy(ctx, input)
		return err
	}, nil)
	if err != nil {
		return fmt.Errorf("the stack's policy was not set: %w", err)
	}
	return nil
}

// verifyPolicy sets the policy that an update carried, unless the stack now has it. CloudFormation
// has been recorded to accept one in UpdateStack and not to store it.
func (r *runner) verifyPolicy(ctx context.Context, o *observation) error {
	wasUpdated := r.report.operation.Stack != nil
	switch {
	case len(o.situation.safeguards.policy) == 0 && !wasUpdated:
		return nil
	case wasUpdated && !r.given.Pacing.Wait:
		r.task.Warnf("The stack policy was sent with the update, and CloudFormation may not store it. " +
			"Run the task again once the update has ended, which sets it if need be.")
		return nil
	case wasUpdated && r.request.policy.document != nil:
		held, err := r.client.Policy(ctx, ptr.ToString(r.report.stack.StackId))
		if err == nil && len(template.Compare("", held, r.request.policy.document)) == 0 {
			return nil
		}
	}
	return r.setPolicy(ctx)
}
