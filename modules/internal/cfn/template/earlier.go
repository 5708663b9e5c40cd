package template

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file prepares a stack's earlier template for being deployed again.

// namedSections holds the sections whose entries a resource can refer to.
var namedSections = []string{"Parameters", "Mappings", "Conditions", "Resources"}

// word matches a name in a text, together with any prefix such as "AWS::S3::".
var word = regexp.MustCompile(`(\w+::)*\w+`)

// Defines reports whether the template has a resource of that name, under whatever condition.
func (t *Template) Defines(resource string) bool {
	return t != nil && t.section("Resources")[resource] != nil
}

// Keeping returns the template with some resources of a later one added. It also adds each entry of the later
// template that they may refer to and that this one lacks. kept names all the resources that were added.
func (t *Template) Keeping(later *Template, resources []string) (_ *Template, kept []string, err error) {
	added := map[string]map[string]any{}
	var add func(section, name string)
	add = func(section, name string) {
		entry := later.section(section)[name]
		if entry == nil || t.section(section)[name] != nil || added[section][name] != nil {
			return
		}
		if added[section] == nil {
			added[section] = map[string]any{}
		}
		added[section][name] = entry
		for _, name := range wordsIn(entry) {
			for _, section := range namedSections {
				add(section, name)
			}
		}
	}
	for _, name := range resources {
		add("Resources", name)
	}
	var edits []Edit
	for _, section := range slices.Sorted(maps.Keys(added)) {
		if t.section(section) == nil {
			edits = append(edits, Edit{Path{section}, added[section]})
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(added[section])) {
			edits = append(edits, Edit{Path{section, name}, added[section][name]})
		}
	}
	if edits == nil {
		return t, nil, nil
	}
	merged, err := t.Edit("the earlier template", edits)
	return merged, slices.Sorted(maps.Keys(added["Resources"])), err
}

// wordsIn returns the words of all texts within a value.
func wordsIn(value any) []string {
	text, _ := value.(string)
	words := word.FindAllString(text, -1)
	for member := range members(value) {
		words = append(words, wordsIn(member)...)
	}
	return words
}

// Respelled returns the text of a template that CloudFormation has returned, which may have "?" in place of each
// character beyond ASCII. A line that reads like one of the given template gets those characters back. given may be nil.
func (t *Template) Respelled(given *Template) string {
	if given == nil {
		return t.Body
	}
	spellings := map[string]string{}
	for line := range strings.Lines(given.Body) {
		spellings[strings.Map(readBack, line)] = line
	}
	var text strings.Builder
	for line := range strings.Lines(t.Body) {
		if spelled, isKnown := spellings[line]; isKnown {
			line = spelled
		}
		text.WriteString(line)
	}
	return text.String()
}

func readBack(character rune) rune {
	if character > unicode.MaxASCII {
		return '?'
	}
	return character
}

// Values returns all values of the template under their keys, and the default of each parameter under its name.
// It is for finding secrets by their names.
func (t *Template) Values() any {
	defaults := map[string]*string{}
	for name, parameter := range t.Parameters {
		defaults[name] = parameter.Default
	}
	return []any{t.sections, defaults}
}

// HasSecretDefault reports whether a NoEcho parameter has a default that is not empty.
func (t *Template) HasSecretDefault() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.Parameters)), func(parameter Parameter) bool {
		return parameter.NoEcho && parameter.Default != nil && *parameter.Default != ""
	})
}
