package stack

import (
	"context"
	"errors"
	"fmt"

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
	case moduleutil.HasPlaceholder(options.StackPolicyURL):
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
	}
	content, err := textfile.Decode(name, []byte(text))
	if text == "" {
		const asUTF16 = 2*maxPolicyBytes + 2
		name = options.StackPolicy
		content, err = textfile.Read(name, asUTF16)
	}
	text = string(content)
	if err != nil {
		return nil, fmt.Errorf("cannot read the stack policy: %w", err)
	} else if len(text) > maxPolicyBytes {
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
	if r.Safeguards.TerminationProtection != nil {
		changes.protection = moduleutil.Compare("TerminationProtection", isProtected, *r.Safeguards.TerminationProtection)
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

func (c safeguardChanges) setsPolicy() bool { return len(c.policy)+len(c.uncomparedPolicy) > 0 }
