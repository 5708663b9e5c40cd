package plan

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// valueSources holds the two sources of a change set's property values, CloudFormation and the templates, each by logical ID.
type valueSources struct {
	sides         comparison
	fromAWS       map[string]*types.ResourceChange
	fromTemplates map[string]moduleutil.Change
	// secretsUntraced says that there are NoEcho values, and no template to tell where they go.
	secretsUntraced bool
}

func newValueSources(sides comparison, fromAWS map[string]*types.ResourceChange) valueSources {
	v := valueSources{sides: sides, fromAWS: fromAWS}
	if sides.knowsTemplates() {
		v.fromTemplates = byName(template.Diff(sides.from, sides.to, false))
	}
	v.secretsUntraced = sides.from == nil && sides.before.HasSecrets() || sides.to == nil && sides.after.HasSecrets()
	return v
}

// secretsOf tells which of a nested stack's parameters get a secret from its parent, NoEcho or not.
func (v valueSources) secretsOf(nested string) func(parameter string) bool {
	before, _ := valueIn(v.sides.from, nested, "Properties.Parameters").(map[string]any)
	after, _ := valueIn(v.sides.to, nested, "Properties.Parameters").(map[string]any)
	return func(parameter string) bool {
		return v.secretsUntraced || template.Mentions([]any{before[parameter], after[parameter]}, moduleutil.Masked)
	}
}

func (v valueSources) change(listed *types.ResourceChange) moduleutil.Change {
	change := moduleutil.Change{
		Action: moduleutil.Unknown, Kind: ptr.ToString(listed.ResourceType), Name: ptr.ToString(listed.LogicalResourceId),
		Fields: v.fields(listed), Retention: byPolicyAction[listed.PolicyAction],
	}
	switch listed.Action {
	case types.ChangeActionAdd:
		change.Action = moduleutil.Add
	case types.ChangeActionRemove:
		change.Action = moduleutil.Remove
	case types.ChangeActionImport:
		change.Action = moduleutil.Import
	case types.ChangeActionSyncWithActual:
		// The template has caught up with the resource, so only CloudFormation's record changes.
		change.Action = moduleutil.Modify
		change.Fields = append(change.Fields, moduleutil.Field{Path: "DriftStatus", Before: "DRIFTED", After: "IN_SYNC"})
	case types.ChangeActionModify:
		change.Action, change.Conditional = moduleutil.Modify, listed.Replacement == types.ReplacementConditional
		if change.Conditional || listed.Replacement == types.ReplacementTrue {
			change.Action = moduleutil.Replace
		}
	}
	return change
}

// fields takes each property's values from the best source that has them: CloudFormation, then the
// templates. CloudFormation's are passed over where they are cut short or may hold a secret, since
// the value that a NoEcho parameter had before is not known here and could not be masked.
func (v valueSources) fields(listed *types.ResourceChange) []moduleutil.Field {
	name := ptr.ToString(listed.LogicalResourceId)
	reported, derived := byProperty(reportedFields(cmp.Or(v.fromAWS[name], listed))), byProperty(v.fromTemplates[name].Fields)
	properties := slices.Collect(maps.Keys(reported))
	for _, detail := range listed.Details {
		if property := propertyOf(detail.Target); property != "" {
			properties = append(properties, property)
		}
	}
	if len(properties) == 0 {
		return v.fromTemplates[name].Fields
	}

	var fields []moduleutil.Field
	for _, property := range slices.Compact(slices.Sorted(slices.Values(properties))) {
		before, after := valueIn(v.sides.from, name, property), valueIn(v.sides.to, name, property)
		isSecret := v.secretsUntraced || template.Mentions([]any{before, after}, moduleutil.Masked) ||
			listed.ResourceDriftStatus != "" && isFromSecret([]any{before, after}) // The values are then live ones.
		switch {
		case len(reported[property]) > 0 && !isSecret && (len(derived[property]) == 0 || !isTruncated(reported[property])):
			fields = append(fields, reported[property]...)
		case len(derived[property]) > 0:
			fields = append(fields, derived[property]...)
		case isSecret:
			fields = append(fields, moduleutil.Field{Path: property, Before: moduleutil.Masked, After: moduleutil.Masked})
		default:
			fields = append(fields, moduleutil.Field{Path: property, Before: before, After: moduleutil.UnknownText})
		}
	}
	return fields
}

// reportedFields returns the values that CloudFormation gives: from the resource's whole
// definitions if it has both, since the values in its details are cut shorter. For a resource that
// has drifted they come from the details, which are documented to hold the actual values.
func reportedFields(change *types.ResourceChange) []moduleutil.Field {
	before, hasBefore := decodeDocument(change.BeforeContext)
	after, hasAfter := decodeDocument(change.AfterContext)
	isWhole := hasBefore && hasAfter || (hasBefore || hasAfter) && change.Action != types.ChangeActionModify
	if isWhole && change.ResourceDriftStatus != types.StackResourceDriftStatusModified {
		// A resource with no properties has nothing to show.
		return slices.DeleteFunc(template.Compare("", before, after), func(field moduleutil.Field) bool { return field.Path == "" })
	}
	var fields []moduleutil.Field
	seen := map[string]bool{}
	for _, detail := range change.Details {
		target := detail.Target
		if target == nil || target.BeforeValue == nil && target.AfterValue == nil {
			continue
		}
		// One property is listed again for each cause of its change.
		if path := cmp.Or(dottedPath(ptr.ToString(target.Path)), propertyOf(target)); !seen[path] {
			before, _ := decodeDocument(target.BeforeValue)
			after, _ := decodeDocument(target.AfterValue)
			fields, seen[path] = append(fields, template.Compare(path, before, after)...), true
		}
	}
	return fields
}

// decodeDocument returns a JSON mapping or list as data, and anything else as the text that it is.
func decodeDocument(value *string) (decoded any, isDocument bool) {
	if value == nil {
		return nil, false
	}
	text := strings.ReplaceAll(*value, "{{changeSet:KNOWN_AFTER_APPLY}}", moduleutil.UnknownText)
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if document, err := template.ParseJSON("", text); err == nil {
			return document, true
		}
	}
	return text, false
}

func isTruncated(fields []moduleutil.Field) bool {
	return slices.ContainsFunc(fields, func(field moduleutil.Field) bool {
		return template.Mentions([]any{field.Before, field.After}, "(Truncated-Signature)")
	})
}

var listIndex = regexp.MustCompile(`/(\d+)\b`)

// dottedPath turns /Properties/Tags/0/Value into Properties.Tags[0].Value.
func dottedPath(pointer string) string {
	return strings.ReplaceAll(strings.TrimPrefix(listIndex.ReplaceAllString(pointer, "[$1]"), "/"), "/", ".")
}

// propertyOf returns what a detail is about, such as Properties.QueueName or Metadata, or "" if it does not say.
func propertyOf(target *types.ResourceTargetDefinition) string {
	switch {
	case target == nil:
		return ""
	case target.Attribute == types.ResourceAttributeTags:
		return "Properties.Tags"
	case target.Attribute != types.ResourceAttributeProperties:
		return string(target.Attribute)
	case target.Name != nil:
		return "Properties." + *target.Name
	}
	return ""
}

func byProperty(fields []moduleutil.Field) map[string][]moduleutil.Field {
	groups := map[string][]moduleutil.Field{}
	for _, field := range fields {
		property := template.PropertyOf(field.Path)
		groups[property] = append(groups[property], field)
	}
	return groups
}

func valueIn(stack *template.Stack, resource, property string) any {
	return cmp.Or(stack, &template.Stack{}).Resources[resource].Property(property)
}
