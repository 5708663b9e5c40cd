package risk

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/playbook"
)

const (
	served = `^spec\.versions\[([^\]]+)\]\.served$`
	// Each field of a schema has a type, so a field that goes shows as a type that goes.
	fieldType = `^(spec\.versions\[([^\]]+)\]\.schema\.openAPIV3Schema(\.properties.*))\.type$`
)

// definition judges the change of a CRD that stays.
func definition(change playbook.Change) (found []finding) {
	if change.Kind != "CustomResourceDefinition" || change.Action == plan.Remove {
		return nil
	}
	var unserved []string
	for _, field := range change.List {
		if version := pattern(served).FindStringSubmatch(field.Path); version != nil && field.Before == true && field.After != true {
			unserved = append(unserved, version[1])
		}
	}
	if unserved != nil {
		found = append(found, finding{risk: Outage, rank: 1, reason: "it stops serving the version", detail: strings.Join(unserved, ", ")})
	}
	if names := droppedFields(change, unserved); names != nil {
		reason := "its objects may lose the fields that its schema drops"
		found = append(found, finding{risk: Data, rank: 8, reason: reason, detail: strings.Join(names, ", ")})
	}
	return found
}

// droppedFields names the outermost fields that leave the schemas of the versions which are still served.
func droppedFields(change playbook.Change, unserved []string) []string {
	var names []string
	for _, field := range change.List {
		if field.After != nil {
			continue
		}
		parts := pattern(fieldType).FindStringSubmatch(field.Path)
		if parts == nil || slices.Contains(unserved, parts[2]) {
			continue
		}
		// A field that gains a keyword stays, such as one that becomes x-kubernetes-int-or-string.
		if changed(change, func(path string) bool { return strings.HasPrefix(path, parts[1]+".") }) == nil {
			names = append(names, strings.TrimPrefix(strings.ReplaceAll(parts[3], ".properties.", "."), "."))
		}
	}
	slices.Sort(names)
	var outermost []string
	for _, name := range slices.Compact(names) {
		if !slices.ContainsFunc(outermost, func(outer string) bool { return strings.HasPrefix(name, outer+".") }) {
			outermost = append(outermost, name)
		}
	}
	return outermost
}
