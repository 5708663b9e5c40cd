package dangers

import (
	"slices"
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

const (
	servedPath danger.Pattern = `^spec\.versions\[([^\]]+)\]\.served$`
	// Each field of a schema has a type, so a field that goes shows as a type that goes.
	fieldTypePath danger.Pattern = `^(spec\.versions\[([^\]]+)\]\.schema\.openAPIV3Schema(\.properties.*))\.type$`
)

// definitionDangers returns the dangers of a change to a CRD that is not removed.
func definitionDangers(change moduleutil.Change) (found []moduleutil.Danger) {
	var unserved []string
	for _, field := range change.Fields {
		if version := servedPath.Regexp().FindStringSubmatch(field.Path); version != nil && field.Before == true && field.After != true {
			unserved = append(unserved, version[1])
		}
	}
	if unserved != nil {
		found = append(found, moduleutil.Danger{
			Risk: moduleutil.Outage, Rank: danger.RankPartlyStopped, Reason: "it stops serving the version", Detail: strings.Join(unserved, ", "),
		})
	}
	if names := droppedFields(change, unserved); names != nil {
		found = append(found, moduleutil.Danger{
			Risk: moduleutil.Data, Rank: danger.RankSchemaFields, Reason: "its objects may lose the fields that its schema drops",
			Detail: strings.Join(names, ", "), Stays: "the fields that its objects lose do not come back",
		})
	}
	return found
}

// droppedFields names the outermost fields that leave the schemas of the versions which are still served.
func droppedFields(change moduleutil.Change, unserved []string) []string {
	var names []string
	for _, field := range change.Fields {
		if field.After != nil {
			continue
		}
		parts := fieldTypePath.Regexp().FindStringSubmatch(field.Path)
		if parts == nil || slices.Contains(unserved, parts[2]) {
			continue
		}
		// A field that gains a keyword stays, such as one that becomes x-kubernetes-int-or-string.
		if danger.SetFields(change, func(path string) bool { return strings.HasPrefix(path, parts[1]+".") }) == nil {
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
