package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	logicalID          = regexp.MustCompile(`^[A-Za-z0-9]+$`)
	resourceAttributes = []string{
		"Type", "Properties", "Condition", "CreationPolicy", "DeletionPolicy", "DependsOn", "Description", "Metadata",
		"UpdatePolicy", "UpdateReplacePolicy", "Version",
	}
)

// checkStructure finds the mistakes in a template's resources and outputs.
func (r *resolver) checkStructure() (problems []error) {
	resources := r.section("Resources")
	if len(resources) == 0 {
		return []error{errors.New("the template has no Resources")}
	}
	found := map[string]bool{}
	note := func(format string, args ...any) { found[fmt.Sprintf(format, args...)] = true }
	for _, section := range []string{"Parameters", "Resources", "Outputs"} {
		for name, definition := range r.section(section) {
			if !logicalID.MatchString(name) && !IsUnknown(name) {
				note("the name %s in %s is not made of letters and digits alone", name, section)
			}
			if condition, ok := scalarText(mapping(definition)["Condition"]); ok && r.section("Conditions")[condition] == nil {
				note("%s is under the condition %s, which the template does not define", name, condition)
			}
		}
	}
	for name, definition := range resources {
		if mapping(definition)["Type"] == nil {
			note("resource %s has no Type", name)
			continue
		}
		for attribute := range mapping(definition) {
			if !slices.Contains(resourceAttributes, attribute) {
				note("resource %s has the unknown attribute %s; a property belongs under Properties", name, attribute)
			}
		}
	}
	for name, definition := range r.section("Outputs") {
		if mapping(definition)["Value"] == nil {
			note("output %s has no Value", name)
		}
	}
	r.checkReferences(note)
	for _, text := range slices.Sorted(maps.Keys(found)) {
		problems = append(problems, errors.New(text))
	}
	return problems
}

func (r *resolver) checkReferences(note func(format string, args ...any)) {
	resources, needs := r.entries("Resources"), map[string][]string{}
	for section, entries := range map[string]map[string]Entry{"Resources": resources, "Outputs": r.entries("Outputs")} {
		for name, entry := range entries {
			for _, needed := range entry.dependencies() {
				_, isMade := resources[needed]
				switch {
				case isMade && section == "Resources" && !entry.hasUndecidedChoice():
					needs[name] = append(needs[name], needed)
				case r.section("Resources")[needed] == nil && !IsUnknown(needed):
					note("the template refers to %s, which is neither a parameter nor a resource", needed)
				case !isMade && entry.Attributes["Condition"] == nil && !entry.hasUndecidedChoice() && !IsUnknown(needed):
					note("%s needs resource %s, whose condition is false", name, needed)
				}
			}
		}
	}
	for _, mistake := range r.mistakes {
		note("%s", mistake)
	}
	if circle := inCircles(needs); circle != nil {
		note("these resources depend on each other in a circle, or on those that do: %s", strings.Join(circle, ", "))
	}
}

func (e Entry) dependencies() (names []string) {
	for _, references := range e.References {
		for _, reference := range references {
			names = append(names, reference.Resource)
		}
	}
	for _, named := range append(list(e.Attributes["DependsOn"]), e.Attributes["DependsOn"]) {
		if name, ok := scalarText(named); ok {
			names = append(names, name)
		}
	}
	return names
}

// hasUndecidedChoice reports whether some of the entry's references may be in a branch that is not taken.
func (e Entry) hasUndecidedChoice() bool {
	return IsUnknown(e.Attributes) || contains(e.Attributes, func(value any) bool { return mapping(value)["Fn::If"] != nil })
}

// inCircles returns the names that are left once all that can be made in some order are taken away.
func inCircles(needs map[string][]string) []string {
	for left := -1; left != len(needs); {
		left = len(needs)
		maps.DeleteFunc(needs, func(_ string, needed []string) bool {
			return !slices.ContainsFunc(needed, func(name string) bool { return needs[name] != nil })
		})
	}
	return slices.Sorted(maps.Keys(needs))
}
