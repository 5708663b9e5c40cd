package request

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// A Hider registers a task's parameter values as secrets once they are known to be NoEcho.
type Hider struct {
	Secrets *secrets.Values
	// Stack is the task's stack_name.
	Stack string
	// Content is nil if the task has none.
	Content *Content
}

// Hide masks the values of the parameters that a template declares NoEcho, or that CloudFormation
// describes as such. Either argument may be nil.
func (h Hider) Hide(declaring *template.Template, described []types.Parameter) {
	declared, shown := declaring.Declared(), api.ParameterMap(described)
	isSecret := func(name string) bool { return declared[name].NoEcho || shown[name] == api.NoEcho }
	public := func() string { return h.publicText(isSecret) }
	for name, parameter := range declared {
		if parameter.NoEcho && parameter.Default != nil {
			h.Secrets.AddDefault(name, *parameter.Default, public)
		}
	}
	if h.Content == nil {
		return
	}
	for name, given := range h.Content.arguments {
		if isSecret(name) && given.value != nil && !moduleutil.HasPlaceholder(*given.value) {
			h.Secrets.Add(name, *given.value, public)
		}
	}
}

// publicText joins the task's inputs that are no secret.
func (h Hider) publicText(isSecret func(parameter string) bool) string {
	public := []any{h.Stack}
	if h.Content == nil {
		return fmt.Sprint(public)
	}
	for name, given := range h.Content.arguments {
		if !isSecret(name) {
			public = append(public, ptr.ToString(given.value))
		}
	}
	return fmt.Sprint(public, h.Content.Tags, h.Content.Source.Template.Public())
}
