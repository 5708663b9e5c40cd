package plan

import (
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// WorstCase is [FromTemplates] for an update that CloudFormation cannot be asked about yet. Its diff covers every
// change that the change set may list later. isOpen must be true if something outside the templates can change the
// stack.
func WorstCase(target Target, before, after State, isOpen bool) (Diff, error) {
	diff, err := fromTemplates(target, before, after, true)
	if isOpen {
		diff.addUnknown(target)
	}
	for name, parameter := range after.Template.Declared() {
		if parameter.FromSSM() && template.IsUnknown(after.Parameters[name]) {
			diff.Settings = append(diff.Settings, anyValue(LookedUpPath))
			break
		}
	}
	return diff, err
}

// Cautious is [FromTemplates] for a stack that takes no change set until it is repaired. The plan
// is reviewed once, before the repair, so a change that might be a replacement is unknown.
func Cautious(target Target, before, after State, isOpen bool) (Diff, error) {
	diff, err := FromTemplates(target, before, after)
	for i, change := range diff.Changes {
		if change.Action == moduleutil.Modify && change.Kind != template.NestedStack && !template.KnowsReplacements(change.Kind) {
			diff.Changes[i].Action = moduleutil.Unknown
		}
	}
	if isOpen {
		diff.addUnknown(target)
	}
	return diff, err
}

// WithUnknowns returns the diff of an update whose inputs hold unknown values. exact comes from a change set that
// kept the stack's present values in their place. Changes that do not depend on the unknown values stay exact, and
// the rest are the worst case. kept is the state with the present values, and wanted is the state with the unknown
// ones.
func WithUnknowns(target Target, exact Diff, before, kept, wanted State) (Diff, error) {
	reached, err := fromTemplates(target, kept, wanted, true)
	if err != nil {
		return reached, err
	}
	diff, err := WorstCase(target, before, wanted, false)
	isReached := byName(reached.Changes)
	diff.Changes = slices.DeleteFunc(diff.Changes, func(change moduleutil.Change) bool { return isReached[change.Name].Action == "" })
	worst := byName(diff.Changes)
	for _, change := range exact.Changes {
		if worst[change.Name].Action == "" {
			diff.Changes = append(diff.Changes, change)
		}
	}
	sortByName(diff.Changes)
	for _, setting := range exact.Settings {
		if !slices.ContainsFunc(diff.Settings, func(field moduleutil.Field) bool { return field.Path == setting.Path }) {
			diff.Settings = append(diff.Settings, setting)
		}
	}
	if c, err := compare(target, before, wanted); err == nil {
		diff.Outputs = c.outputs(diff.Changes)
	}
	return diff, err
}

// widen loosens one stack's changes so that they cover whatever its change set may list.
func (c comparison) widen(changes []moduleutil.Change, from, to *template.Stack) []moduleutil.Change {
	listed := byName(changes)
	for i, change := range changes {
		isConditionOnly := len(change.Fields) == 1 && change.Fields[0].Path == "Condition"
		if change.Action == moduleutil.Unknown && isConditionOnly {
			change.Action, change.Fields = moduleutil.Remove, template.Compare("", from.Resources[change.Name].Attributes, nil)
		}
		if change.Action == moduleutil.Add || change.Action == moduleutil.Remove {
			change.Fields = asAnySetShows(change)
		}
		changes[i] = change
	}
	if maps.Equal(c.before.Tags, c.after.Tags) {
		return changes
	}
	for _, name := range slices.Sorted(maps.Keys(from.Resources)) {
		if resource, stays := to.Resources[name]; stays && listed[name].Action == "" {
			changes = append(changes, moduleutil.Change{Action: moduleutil.Unknown, Kind: resource.Type, Name: name})
		}
	}
	return changes
}

// asAnySetShows returns fields that fit however a change set spells an added or removed resource.
// It gives numbers as text and fills references in, so only plain text is sure to come back as it is.
func asAnySetShows(change moduleutil.Change) (fields []moduleutil.Field) {
	attributes := []string{"Properties", "Metadata"}
	for _, field := range change.Fields {
		text, isText := field.After.(string)
		attribute, _, _ := strings.Cut(field.Path, ".")
		attributes = append(attributes, attribute)
		if change.Action == moduleutil.Remove {
			continue
		}
		if !isText || strings.Contains(text, "${") || strings.Contains(text, "{{resolve:") || strings.Contains(field.Path, "Fn::") {
			field.After = moduleutil.UnknownText
		}
		fields = append(fields, field)
	}
	for _, attribute := range slices.Compact(slices.Sorted(slices.Values(attributes))) {
		if !slices.ContainsFunc(fields, func(field moduleutil.Field) bool { return field.Path == attribute }) {
			fields = append(fields, anyValue(attribute))
		}
	}
	return fields
}

// anyValue returns a field that stands for whatever the apply brings at a path or below it.
func anyValue(path string) moduleutil.Field {
	return moduleutil.Field{Path: path, After: moduleutil.UnknownText}
}
