package request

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

// A Policy is the stack policy that a task gives, as text or as a URL.
type Policy struct {
	body, url *string
	// Document is the parsed policy. It is nil if the URL cannot be read.
	Document any
}

// readPolicy reads and parses the task's stack policy. It returns nil if the task gives none.
func readPolicy(ctx context.Context, client *api.Client, task *moduleutil.Task, options Safeguards) (*Policy, error) {
	name, text := "stack_policy_body", options.StackPolicyBody
	switch {
	case moduleutil.HasPlaceholder(options.StackPolicyURL):
		return nil, errors.New("stack_policy_url is known only after apply, so there is no policy to review: " +
			"give it in stack_policy_body")
	case options.StackPolicyURL != "":
		found := &Policy{url: &options.StackPolicyURL}
		text, err := client.Download(ctx, options.StackPolicyURL)
		if err == nil {
			found.Document, err = template.ParseJSON("stack_policy_url", text)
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
	return &Policy{body: &text, Document: document}, err
}

// Fields returns the StackPolicyBody and StackPolicyURL of an API call. Both are nil for a nil Policy.
func (p *Policy) Fields() (body, url *string) {
	if p == nil {
		return nil, nil
	}
	return p.body, p.url
}
