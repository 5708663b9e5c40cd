package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// A ChangeSet holds the changes that CloudFormation lists for a change set, with the templates, property
// values and nested change sets that are needed to show them.
type ChangeSet struct {
	Target Target
	// Before and After hold the templates as they are deployed, which is after their transforms.
	Before, After State
	// Changes is CloudFormation's list, and Values has the same with their values, by logical ID.
	Changes []types.ResourceChange
	Values  map[string]*types.ResourceChange
	// Nested holds the set of each nested stack that could be looked into, by logical ID.
	Nested map[string]*ChangeSet
	// Removed holds the resources of each nested stack that is removed, by logical ID.
	Removed map[string]api.Tree
}

// FromChangeSet returns what an executable change set and its nested change sets change. The diff is empty only if
// the change set lists nothing but untouched nested stacks, and mayHideChange is false.
func FromChangeSet(set *ChangeSet, mayHideChange bool) (Diff, error) {
	diff, err := set.diff(func(string) bool { return false })
	if err == nil && diff.IsEmpty() && (len(set.Changes) == 0 || mayHideChange) {
		// Such as a NoEcho value that no resource uses, or outputs where the templates are denied.
		diff.Settings = []moduleutil.Field{opaqueChange}
	}
	return diff, err
}

// diff masks the parameters that isSecret names, which are those that get a secret from the parent.
func (s *ChangeSet) diff(isSecret func(parameter string) bool) (diff Diff, err error) {
	sides, err := compare(s.Target, s.Before.Hiding(isSecret), s.After.Hiding(isSecret))
	if err != nil {
		return diff, err
	}
	values := newValueSources(sides, s.Values)
	diff.Settings = sides.settings()
	for _, listed := range s.Changes {
		change := values.change(&listed)
		if change.Kind == template.NestedStack {
			inner, isKnown, err := s.nestedDiff(change.Name, values.secretsOf(change.Name))
			switch {
			case err != nil:
				return diff, err
			case change.Action != moduleutil.Modify:
			case !isKnown:
				change.Action = moduleutil.Unknown
			case inner.IsEmpty() && isAutomatic(listed) && len(change.Fields) == 0:
				continue
			}
			if s.Nested[change.Name].isRewritten(change) {
				change.Stays = "its earlier template is no longer at its URL"
			}
			diff.addNested(change.Name, inner)
		}
		diff.Changes = append(diff.Changes, change)
	}
	if sides.knowsTemplates() {
		diff.addOmitted(template.Edits(sides.from, sides.to))
	}
	sortByName(diff.Changes)
	diff.Outputs = sides.outputs(diff.Changes)
	sides.setRetentions(diff.Changes)
	return diff, nil
}

// addOmitted adds the edits that a change set does not list. CloudFormation leaves some out and
// deploys them all the same, such as a WAF action that goes from {"Allow": {}} to {"Block": {}}.
func (d *Diff) addOmitted(edits map[string]moduleutil.Change) {
	for name, edit := range edits {
		at := slices.IndexFunc(d.Changes, func(change moduleutil.Change) bool { return change.Name == name })
		if at < 0 {
			d.Changes = append(d.Changes, edit)
			continue
		}
		listed := d.Changes[at].Fields
		for _, field := range edit.Fields {
			if !slices.ContainsFunc(listed, func(other moduleutil.Field) bool { return overlap(field.Path, other.Path) }) {
				d.Changes[at].Fields = append(d.Changes[at].Fields, field)
			}
		}
	}
}

// overlap reports whether two paths are the same, or one leads on from the other.
func overlap(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == b || strings.HasPrefix(b, a+".") || strings.HasPrefix(b, a+"[")
}

// nestedDiff reports whether the diff is all that changes in the nested stack.
func (s *ChangeSet) nestedDiff(name string, isSecret func(string) bool) (inner Diff, isKnown bool, err error) {
	set := s.Nested[name]
	if set == nil {
		return Diff{Changes: Removals(s.Removed[name], nil)}, false, nil
	}
	inner, err = set.diff(isSecret)
	return inner, !inner.IsEmpty() || set.Before.Template != nil, err
}

// isRewritten reports whether a nested stack's set, which may be nil, brings another template from the same URL.
// change is the one to the nested stack's resource.
func (s *ChangeSet) isRewritten(change moduleutil.Change) bool {
	if s == nil || change.Action != moduleutil.Modify || s.Before.Template == nil || s.After.Template == nil {
		return false
	}
	isMoved := slices.ContainsFunc(change.Fields, func(field moduleutil.Field) bool { return overlap(field.Path, urlProperties[change.Kind]) })
	return !isMoved && s.Before.Template.Body != s.After.Template.Body
}

// isAutomatic reports whether a nested stack is listed only because CloudFormation lists every one.
func isAutomatic(listed types.ResourceChange) bool {
	return !slices.ContainsFunc(listed.Details, func(detail types.ResourceChangeDetail) bool {
		return detail.ChangeSource != types.ChangeSourceAutomatic
	})
}

// NestedTemplates returns the templates that the nested sets deploy, by their paths.
func (s *ChangeSet) NestedTemplates() map[string]*template.Template {
	templates := map[string]*template.Template{}
	for name, nested := range s.Nested {
		if nested.After.Template != nil && nested.After.Template.Body != "" {
			templates[name] = nested.After.Template
		}
		for path, inner := range nested.NestedTemplates() {
			templates[name+"/"+path] = inner
		}
	}
	return templates
}

// Removals returns a removal for each of the resources, in the order of their paths. declared holds their
// definitions by path, as far as those are known.
func Removals(resources api.Tree, declared map[string]template.Entry) (changes []moduleutil.Change) {
	for _, path := range slices.Sorted(maps.Keys(resources)) {
		changes = append(changes, moduleutil.Change{
			Action: moduleutil.Remove, Kind: ptr.ToString(resources[path].ResourceType), Name: path,
			Fields: moduleutil.Compare("PhysicalResourceId", resources[path].PhysicalResourceId, nil),
		})
	}
	setRetentions(changes, declared, nil)
	return changes
}
