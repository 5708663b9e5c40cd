package apply

import (
	"maps"
	"regexp"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

var (
	// A pathStep is a key or an item's name in brackets, or a key after a dot.
	pathStep  = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|\.?[^.\[]+`)
	lastIndex = regexp.MustCompile(`\[\d+\]$`)
	// The server fills in nothing at these paths.
	withoutDefaults = regexp.MustCompile(`^(data|binaryData)\b|(^|\.)metadata\b`)
)

// DefaultedBranches is for the fields of a change to a planned object. By the time of the apply, the server has filled in
// defaults, which come and go with the mapping or the item that holds them. It returns a field that is known after apply for each
// such holder that the fields add or remove.
func DefaultedBranches(fields []moduleutil.Field, before, after kube.Object) (unknown []moduleutil.Field) {
	if len(fields) == 0 {
		return nil
	}
	had, has := branches(before), branches(after)
	open := map[string]bool{}
	for _, field := range fields {
		above := branchesTo(field.Path)
		at := slices.IndexFunc(above, func(branch string) bool { return had[branch] != has[branch] })
		if at >= 0 && !withoutDefaults.MatchString(field.Path) {
			open[lastIndex.ReplaceAllString(above[at], "")] = true // The other items of such a list may have shifted.
		}
	}
	for _, path := range slices.Sorted(maps.Keys(open)) {
		unknown = append(unknown, moduleutil.Field{Path: path, Before: moduleutil.KnownAfterApply, After: moduleutil.KnownAfterApply})
	}
	return unknown
}

// branches returns the paths of the mappings and lists in o that hold something.
func branches(o kube.Object) map[string]bool {
	paths := map[string]bool{}
	for _, field := range moduleutil.Compare("", nil, Content(o)) {
		for _, branch := range branchesTo(field.Path) {
			paths[branch] = true
		}
	}
	return paths
}

// branchesTo returns the paths above a field's, the shortest first.
func branchesTo(path string) (paths []string) {
	for _, step := range pathStep.FindAllStringIndex(path, -1) {
		if step[1] < len(path) {
			paths = append(paths, path[:step[1]])
		}
	}
	return paths
}
