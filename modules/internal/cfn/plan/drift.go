package plan

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// A Drift is one resource that was changed outside CloudFormation, or whose check failed.
type Drift struct {
	// Its logical ID or, in a nested stack, its path.
	Name string `json:"name"`
	// Its type, such as `AWS::SQS::Queue`.
	Kind string `json:"kind"`
	// Whether the resource is gone.
	Deleted bool `json:"deleted"`
	// The properties that were edited. One that may hold a secret is masked.
	Fields []DriftedField `json:"fields"`
	// Only where the check failed: why it is not known whether the resource, or the stack, has drifted.
	Unknown string `json:"unknown,omitempty"`
}

// A DriftedField is one property that differs from the template.
type DriftedField struct {
	// The property's path, such as `Properties.DelaySeconds`.
	Path string `json:"path"`
	// The value that it has, or null if it has none.
	Live any `json:"live"`
	// The value that the template gives it, or null if that has none.
	Declared any `json:"declared"`
}

// Change returns the drift as a playbook's plan shows it.
func (d Drift) Change() moduleutil.Change {
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: d.Kind, Name: d.Name}
	switch {
	case d.Deleted:
		change.Action = moduleutil.Remove
	case d.Unknown != "":
		change.Action = moduleutil.Unknown
	}
	for _, field := range d.Fields {
		change.Fields = append(change.Fields, moduleutil.Field{Path: field.Path, Before: field.Declared, After: field.Live})
	}
	return change
}

// DriftOf converts CloudFormation's drift of one resource. prefix is the path of the nested stack that holds it.
// stack tells which values come from a secret; if it is nil, all values are masked.
func DriftOf(prefix string, found types.StackResourceDrift, stack *template.Stack) Drift {
	name := ptr.ToString(found.LogicalResourceId)
	drift := Drift{
		Name: prefix + name, Kind: ptr.ToString(found.ResourceType), Fields: []DriftedField{},
		Deleted: found.StackResourceDriftStatus == types.StackResourceDriftStatusDeleted,
	}
	if !drift.Deleted && found.StackResourceDriftStatus != types.StackResourceDriftStatusModified {
		drift.Unknown = cmp.Or(ptr.ToString(found.DriftStatusReason), api.NoReason)
	}
	for _, difference := range found.PropertyDifferences {
		field := DriftedField{Path: dottedPath("/Properties" + ptr.ToString(difference.PropertyPath))}
		if difference.DifferenceType != types.DifferenceTypeAdd {
			field.Declared, _ = decodeDocument(difference.ExpectedValue)
		}
		if difference.DifferenceType != types.DifferenceTypeRemove {
			field.Live, _ = decodeDocument(difference.ActualValue)
		}
		if stack == nil || isFromSecret(valueIn(stack, name, template.PropertyOf(field.Path))) {
			field.Declared, field.Live = moduleutil.Masked, moduleutil.Masked
		}
		drift.Fields = append(drift.Fields, field)
	}
	return drift
}

// isFromSecret reports whether a live value made from this definition may hold a secret.
func isFromSecret(definition any) bool {
	return template.Mentions(definition, moduleutil.Masked) ||
		template.Mentions(definition, "{{resolve:secretsmanager") || template.Mentions(definition, "{{resolve:ssm-secure")
}
