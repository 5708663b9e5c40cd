package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// iamNames holds the types that need a capability, each with the property that makes it a named resource.
var iamNames = map[string]string{
	"AWS::IAM::AccessKey": "", "AWS::IAM::Policy": "", "AWS::IAM::UserToGroupAddition": "",
	"AWS::IAM::Group": "GroupName", "AWS::IAM::InstanceProfile": "InstanceProfileName",
	"AWS::IAM::ManagedPolicy": "ManagedPolicyName", "AWS::IAM::Role": "RoleName", "AWS::IAM::User": "UserName",
}

// CheckResources finds what CloudFormation would refuse in the resources of a new stack: a
// capability that is not acknowledged, or a nested template that does not take its parameters.
func (s State) CheckResources(target Target, capabilities []types.Capability) error {
	resources, err := s.Resources(target)
	problems := []error{err}
	for _, path := range slices.Sorted(maps.Keys(resources)) {
		if missing := missingCapability(resources[path], capabilities); missing != "" {
			problems = append(problems, fmt.Errorf("resource %s needs %s in capabilities", path, missing))
		}
		if child := s.Nested[path]; child != nil {
			if err := checkNested(child, resources[path], target); err != nil {
				problems = append(problems, fmt.Errorf("in nested stack %s: %w", path, err))
			}
		}
	}
	return errors.Join(problems...)
}

func missingCapability(resource template.Entry, capabilities []types.Capability) types.Capability {
	switch name, isIAM := iamNames[resource.Type]; {
	case !isIAM || slices.Contains(capabilities, types.CapabilityCapabilityNamedIam):
		return ""
	case name != "" && resource.Property("Properties."+name) != nil:
		return types.CapabilityCapabilityNamedIam
	case slices.Contains(capabilities, types.CapabilityCapabilityIam):
		return ""
	}
	return types.CapabilityCapabilityIam
}

func checkNested(child *template.Template, resource template.Entry, target Target) error {
	given, isMapping := resource.Property("Properties.Parameters").(map[string]any)
	if !isMapping && resource.Property("Properties.Parameters") != nil {
		return nil
	}
	values := map[string]string{}
	for name, value := range given {
		if strings.HasPrefix(name, "Fn::") {
			return nil // A macro or a condition gives the parameters.
		}
		text, isKnown := template.Known(value)
		values[name] = text
		if !isKnown {
			values[name] = moduleutil.UnknownText
		}
	}
	pseudo := target.PseudoParameters(nil)
	delete(pseudo, "AWS::StackName") // CloudFormation makes it up.
	return child.CheckNested(values, pseudo)
}

// UsesMacros reports whether any of the known templates has a transform.
func (s State) UsesMacros() bool {
	return slices.ContainsFunc(append(slices.Collect(maps.Values(s.Nested)), s.Template), func(t *template.Template) bool {
		return t != nil && t.HasMacro()
	})
}
