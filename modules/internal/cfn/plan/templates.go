package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A comparison is two states of a stack, with their templates resolved where they are known.
type comparison struct {
	target        Target
	before, after State
	from, to      *template.Stack
}

func compare(target Target, before, after State) (c comparison, err error) {
	c = comparison{target: target, before: before, after: after}
	c.from, err = before.Resolve(target)
	if err != nil {
		return c, err
	}
	c.to, err = after.Resolve(target)
	return c, err
}

func (c comparison) knowsTemplates() bool { return c.from != nil && c.to != nil }

// settings returns the changes that belong to no resource.
func (c comparison) settings() []moduleutil.Field {
	fields := compareParameters(c.before, c.after)
	if c.knowsTemplates() {
		fields = append(fields, template.Compare("", c.from.Settings(), c.to.Settings())...)
	}
	return append(fields, CompareAttachments(c.before, c.after)...)
}

// FromTemplates returns the changes that a comparison of the two states' templates and values shows.
func FromTemplates(target Target, before, after State) (Diff, error) {
	return fromTemplates(target, before, after, false)
}

func fromTemplates(target Target, before, after State, worstCase bool) (diff Diff, err error) {
	c, err := compare(target, before, after)
	if err == nil && c.knowsTemplates() {
		diff, err = c.resources("", c.from, c.to, worstCase)
	}
	diff.Settings = append(c.settings(), diff.Settings...)
	switch {
	case c.knowsTemplates() && c.hasUnlistedResources():
		diff.addUnknown(target)
	case before.isNew && len(diff.Changes) == 0:
		diff.Changes = append(diff.Changes, target.Change(moduleutil.Add))
	case !c.knowsTemplates() && !diff.IsEmpty():
		diff.addUnknown(target)
	}
	if before.isNew {
		diff.Settings = append(diff.Settings, after.unlisted()...)
	}
	diff.Outputs = c.outputs(diff.Changes)
	c.setRetentions(diff.Changes)
	return diff, err
}

// hasUnlistedResources reports whether a loop or macro that cannot be written out here changes. In a
// new stack a macro can only add, which the settings show.
func (c comparison) hasUnlistedResources() bool {
	return slices.ContainsFunc(template.Compare("", c.from.Unexpanded, c.to.Unexpanded), func(field moduleutil.Field) bool {
		return !c.before.isNew || strings.HasPrefix(field.Path, "Fn::ForEach")
	})
}

// NewSecrets returns the resources that change if only the NoEcho parameters which isSent names get new values.
func NewSecrets(target Target, state State, isSent func(name string) bool) (Diff, error) {
	diff, err := FromTemplates(target, state, state.WithUnknown(isSent))
	for _, change := range diff.Changes {
		for i, field := range change.Fields {
			if template.Mentions(field.Before, moduleutil.Masked) {
				change.Fields[i].Before, change.Fields[i].After = moduleutil.Masked, moduleutil.Masked
			}
		}
	}
	return Diff{Changes: diff.Changes}, err
}

// resources compares the stacks at one path, and all that they nest.
func (c comparison) resources(prefix string, from, to *template.Stack, worstCase bool) (diff Diff, err error) {
	changes := template.Diff(from, to, worstCase)
	if worstCase {
		changes = c.widen(changes, from, to)
	}
	named := byName(changes)
	for _, name := range nestedNames(from, to) {
		old, existed := from.Resources[name]
		resource := to.Resources[name]
		mayInputsChange := existed && mayChange(resource.References["Properties.Parameters"], named)
		childFrom, err := c.before.resolveNested(c.target, prefix+name, old, false)
		if err != nil {
			return diff, err
		}
		childTo, err := c.after.resolveNested(c.target, prefix+name, resource, mayInputsChange)
		if err != nil {
			return diff, err
		}
		listed := slices.IndexFunc(changes, func(change moduleutil.Change) bool { return change.Name == name })
		if childFrom == nil || childTo == nil {
			if listed >= 0 && changes[listed].Action == moduleutil.Modify {
				changes[listed].Action = moduleutil.Unknown
			}
			continue
		}
		inner, err := c.resources(prefix+name+"/", childFrom, childTo, worstCase)
		if err != nil {
			return diff, err
		}
		if listed < 0 && !inner.IsEmpty() {
			changes = append(changes, moduleutil.Change{Action: moduleutil.Modify, Kind: resource.Type, Name: name})
		}
		if worstCase && (listed >= 0 || !inner.IsEmpty()) {
			inner.Settings = append(inner.Settings, anyValue("Parameters"), anyValue("Outputs"), anyValue("Description"))
		}
		diff.addNested(name, inner)
	}
	diff.Changes = append(diff.Changes, changes...)
	sortByName(diff.Changes)
	return diff, nil
}

func mayChange(references []template.Reference, changes map[string]moduleutil.Change) bool {
	return slices.ContainsFunc(references, func(r template.Reference) bool { return r.MayChange(changes[r.Resource]) })
}

// outputs returns those of the stack after the changes. A value is known where the template gives
// it outright, or where neither its definition nor anything that it refers to changes.
func (c comparison) outputs(changes []moduleutil.Change) (outputs []types.Output) {
	if c.to == nil {
		for _, key := range slices.Sorted(maps.Keys(c.before.outputs)) {
			outputs = append(outputs, types.Output{OutputKey: &key})
		}
		return outputs
	}
	named := byName(changes)
	for _, key := range slices.Sorted(maps.Keys(c.to.Outputs)) {
		entry := c.to.Outputs[key]
		export, _ := entry.Property("Export.Name").(string)
		output := types.Output{OutputKey: &key, ExportName: optional.NonZero(export)}
		value := entry.Property("Value")
		live, isLive := c.before.outputs[key]
		isSame := isLive && c.from != nil && len(template.Compare("", c.from.Outputs[key].Property("Value"), value)) == 0
		if isSame && !mayChange(entry.References["Value"], named) && !template.Mentions(value, moduleutil.Masked) {
			output.OutputValue = &live
		} else if text, isKnown := template.Known(value); isKnown {
			output.OutputValue = &text
		}
		outputs = append(outputs, output)
	}
	return outputs
}
