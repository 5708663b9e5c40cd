package cfn

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/moduleutil"
)

const knownAfterApply = "(known after apply)"

// Evidence is all that tells the values in one change set.
type evidence struct {
	comparison
	// fromAWS and fromTemplates are by logical ID.
	fromAWS       map[string]*types.ResourceChange
	fromTemplates map[string][]moduleutil.Field
	// secretsUntraced says that there are NoEcho values, and no template to tell where they go.
	secretsUntraced bool
}

func newEvidence(sides comparison, fromAWS map[string]*types.ResourceChange) evidence {
	e := evidence{comparison: sides, fromAWS: fromAWS, fromTemplates: map[string][]moduleutil.Field{}}
	for _, change := range sides.changes() {
		e.fromTemplates[change.Name] = change.Fields
	}
	e.secretsUntraced = sides.from == nil && sides.before.hasSecrets() || sides.to == nil && sides.after.hasSecrets()
	return e
}

func (e evidence) change(listed *types.ResourceChange) moduleutil.Change {
	change := moduleutil.Change{
		Action: moduleutil.Unknown, Kind: ptr.ToString(listed.ResourceType), Name: ptr.ToString(listed.LogicalResourceId),
		Fields: e.fields(listed),
	}
	switch listed.Action {
	case types.ChangeActionAdd:
		change.Action = moduleutil.Add
	case types.ChangeActionRemove:
		change.Action = moduleutil.Remove
	case types.ChangeActionImport:
		change.Action = moduleutil.Import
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
func (e evidence) fields(listed *types.ResourceChange) []moduleutil.Field {
	name := ptr.ToString(listed.LogicalResourceId)
	reported, derived := byProperty(reportedFields(cmp.Or(e.fromAWS[name], listed))), byProperty(e.fromTemplates[name])
	properties := slices.Collect(maps.Keys(reported))
	for _, detail := range listed.Details {
		if property := propertyOf(detail.Target); property != "" {
			properties = append(properties, property)
		}
	}
	if len(properties) == 0 {
		return e.fromTemplates[name]
	}

	var fields []moduleutil.Field
	for _, property := range slices.Compact(slices.Sorted(slices.Values(properties))) {
		before, after := valueIn(e.from, name, property), valueIn(e.to, name, property)
		isSecret := e.secretsUntraced || cfntemplate.Mentions([]any{before, after}, moduleutil.Masked)
		switch {
		case len(reported[property]) > 0 && !isSecret && (len(derived[property]) == 0 || !isTruncated(reported[property])):
			fields = append(fields, reported[property]...)
		case len(derived[property]) > 0:
			fields = append(fields, derived[property]...)
		case isSecret:
			fields = append(fields, moduleutil.Field{Path: property, Before: moduleutil.Masked, After: moduleutil.Masked})
		default:
			fields = append(fields, moduleutil.Field{Path: property, Before: before, After: knownAfterApply})
		}
	}
	return fields
}

// reportedFields returns the values that CloudFormation gives: from the resource's whole
// definitions if it has both, since the values in its details are cut shorter.
func reportedFields(change *types.ResourceChange) []moduleutil.Field {
	before, hasBefore := decodeDocument(change.BeforeContext)
	after, hasAfter := decodeDocument(change.AfterContext)
	if hasBefore && hasAfter || (hasBefore || hasAfter) && change.Action != types.ChangeActionModify {
		return cfntemplate.Compare("", before, after)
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
			fields, seen[path] = append(fields, cfntemplate.Compare(path, before, after)...), true
		}
	}
	return fields
}

// decodeDocument returns a JSON mapping or list as data, and anything else as the text that it is.
func decodeDocument(value *string) (decoded any, isDocument bool) {
	if value == nil {
		return nil, false
	}
	text := strings.ReplaceAll(*value, "{{changeSet:KNOWN_AFTER_APPLY}}", knownAfterApply)
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if document, err := cfntemplate.ParseJSON("", text); err == nil {
			return document, true
		}
	}
	return text, false
}

func isTruncated(fields []moduleutil.Field) bool {
	return slices.ContainsFunc(fields, func(field moduleutil.Field) bool {
		return cfntemplate.Mentions([]any{field.Before, field.After}, "(Truncated-Signature)")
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

var propertyPrefix = regexp.MustCompile(`^(Properties\.)?[^.\[]*`)

func byProperty(fields []moduleutil.Field) map[string][]moduleutil.Field {
	groups := map[string][]moduleutil.Field{}
	for _, field := range fields {
		property := propertyPrefix.FindString(field.Path)
		groups[property] = append(groups[property], field)
	}
	return groups
}

func valueIn(stack *cfntemplate.Stack, resource, property string) any {
	if stack == nil {
		return nil
	}
	attribute, name, isProperty := strings.Cut(property, ".")
	value := stack.Resources[resource].Attributes[attribute]
	if properties, _ := value.(map[string]any); isProperty {
		return properties[name]
	}
	return value
}
