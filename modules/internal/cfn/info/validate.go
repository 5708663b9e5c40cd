package info

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/source"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// TemplateFacts lists the parameters, capabilities and transforms of a valid template.
type TemplateFacts struct {
	// The template's description, or null.
	Description *string `json:"description"`
	// The template's parameters, in the order of their names.
	Parameters []ParameterFacts `json:"parameters"`
	// The capabilities that a deploy must acknowledge.
	Capabilities []types.Capability `json:"capabilities"`
	// Why it needs them, or null.
	CapabilitiesReason *string `json:"capabilities_reason"`
	// The transforms that the template declares.
	DeclaredTransforms []string `json:"declared_transforms"`
}

// ParameterFacts describes one of a template's parameters.
type ParameterFacts struct {
	// Its name.
	ParameterKey string `json:"parameter_key"`
	// Its type, or null if the template is at a URL that only CloudFormation can read.
	ParameterType *string `json:"parameter_type"`
	// Its default, or null if a deploy must give it a value. That of a NoEcho parameter is masked.
	DefaultValue *string `json:"default_value"`
	// The values that it is limited to, if any.
	AllowedValues []string `json:"allowed_values"`
	// Whether its value is a secret.
	NoEcho bool `json:"no_echo"`
	// Its description, or null.
	Description *string `json:"description"`
}

// Validate calls ValidateTemplate, and describes the template.
func (r Reader) Validate(ctx context.Context, options source.Options) (*TemplateFacts, error) {
	if !options.Given() {
		return nil, errors.New("one of template, template_body and template_url is required")
	}
	given, err := source.Read(ctx, r.client, r.task, options)
	if err != nil {
		return nil, err
	}
	for _, parameter := range given.Template.Declared() {
		if parameter.NoEcho && parameter.Default != nil {
			r.task.Conceal(*parameter.Default)
		}
	}
	reply, err := given.Validate(ctx)
	if err != nil {
		return nil, given.Explain(err)
	}
	return &TemplateFacts{
		Description: reply.Description, Parameters: parameterFacts(reply.Parameters, given.Template.Declared()),
		Capabilities: append([]types.Capability{}, reply.Capabilities...), CapabilitiesReason: reply.CapabilitiesReason,
		DeclaredTransforms: append([]string{}, reply.DeclaredTransforms...),
	}, nil
}

// parameterFacts joins the template's declarations, which have the types, with CloudFormation's list.
func parameterFacts(listed []types.TemplateParameter, declarations map[string]template.Parameter) []ParameterFacts {
	facts := []ParameterFacts{}
	for name, parameter := range declarations {
		facts = append(facts, ParameterFacts{
			ParameterKey: name, ParameterType: &parameter.Type, DefaultValue: parameter.Default,
			AllowedValues: parameter.AllowedValues, NoEcho: parameter.NoEcho, Description: optional.NonZero(parameter.Description),
		})
	}
	for _, parameter := range listed {
		if _, isDeclared := declarations[ptr.ToString(parameter.ParameterKey)]; !isDeclared {
			facts = append(facts, ParameterFacts{
				ParameterKey: ptr.ToString(parameter.ParameterKey), DefaultValue: parameter.DefaultValue,
				NoEcho: ptr.ToBool(parameter.NoEcho), Description: parameter.Description,
			})
		}
	}
	for i, parameter := range facts {
		facts[i].AllowedValues = append([]string{}, parameter.AllowedValues...)
		if parameter.NoEcho && parameter.DefaultValue != nil {
			facts[i].DefaultValue = ptr.String(moduleutil.Masked)
		}
	}
	slices.SortFunc(facts, func(a, b ParameterFacts) int { return cmp.Compare(a.ParameterKey, b.ParameterKey) })
	return facts
}
