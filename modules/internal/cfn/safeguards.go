package cfn

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfntemplate"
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
func (c *Client) readPolicy(ctx context.Context, options Safeguards) (*policy, error) {
	name, text := "stack_policy_body", options.StackPolicyBody
	switch {
	case options.StackPolicyURL != "":
		found := &policy{url: &options.StackPolicyURL}
		text, err := c.download(ctx, options.StackPolicyURL)
		if err == nil {
			found.document, err = cfntemplate.ParseJSON("stack_policy_url", text)
		}
		if err != nil {
			c.task.Warnf("The policy at stack_policy_url cannot be read, so it is set only along with an update: %v", err)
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
	document, err := cfntemplate.ParseJSON(name, text)
	return &policy{body: &text, document: document}, err
}

// fields returns the policy as a call takes it.
func (p *policy) fields() (body, url *string) {
	if p == nil {
		return nil, nil
	}
	return p.body, p.url
}

// stackPolicy returns an empty mapping for a stack that has no policy.
func (c *Client) stackPolicy(ctx context.Context, stack string) (any, error) {
	reply, err := c.api.GetStackPolicy(ctx, &cloudformation.GetStackPolicyInput{StackName: &stack})
	if err != nil {
		return nil, err
	}
	if ptr.ToString(reply.StackPolicyBody) == "" {
		return map[string]any{}, nil
	}
	return cfntemplate.ParseJSON("the stack's policy", *reply.StackPolicyBody)
}

// safeguardChanges holds how a stack's policy and termination protection differ from the request.
type safeguardChanges struct {
	policy, protection []moduleutil.Field
	// policyUnknown says that the policies could not be compared.
	policyUnknown bool
}

func (d *deployment) compareSafeguards(livePolicy any, policyErr error) error {
	if wanted := d.TerminationProtection; wanted != nil {
		isProtected := d.exists() && ptr.ToBool(d.stack.EnableTerminationProtection)
		d.safeguards.protection = moduleutil.Compare("TerminationProtection", isProtected, *wanted)
	}
	switch {
	case d.policy == nil:
	case d.policy.document == nil:
		d.safeguards.policyUnknown = true
	case !d.exists():
		d.safeguards.policy = cfntemplate.Compare("StackPolicy", nil, d.policy.document)
	case aws.IsDenied(policyErr):
		d.task.Warnf("The stack's policy cannot be read, so it is set only along with an update: %v", policyErr)
		d.safeguards.policyUnknown = true
	case policyErr != nil:
		return policyErr
	default:
		d.safeguards.policy = cfntemplate.Compare("StackPolicy", livePolicy, d.policy.document)
	}
	return nil
}

func (d *deployment) setProtection(ctx context.Context, stackID *string) error {
	if len(d.safeguards.protection) == 0 {
		return nil
	}
	d.safeguards.protection = nil // An update that turns out to be empty must not set it again.
	return d.conn.Write(ctx, func(ctx context.Context) error {
		_, err := d.api.UpdateTerminationProtection(ctx, &cloudformation.UpdateTerminationProtectionInput{
			StackName: stackID, EnableTerminationProtection: d.TerminationProtection,
		})
		return err
	}, nil)
}

func (d *deployment) setPolicy(ctx context.Context, stackID *string) error {
	input := &cloudformation.SetStackPolicyInput{StackName: stackID}
	input.StackPolicyBody, input.StackPolicyURL = d.policy.fields()
	return d.conn.Write(ctx, func(ctx context.Context) error {
		_, err := d.api.SetStackPolicy(ctx, input)
		return err
	}, nil)
}
