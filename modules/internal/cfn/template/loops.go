package template

import (
	"maps"
	"regexp"
	"strings"
)

// expandLoops returns a copy of value with each Fn::ForEach over a known list written out, as the
// transform AWS::LanguageExtensions does.
func (r *resolver) expandLoops(value any) any {
	if mapping(value) == nil {
		return mapMembers(value, r.expandLoops)
	}
	entries := map[string]any{}
	for key, entry := range mapping(value) {
		if !strings.HasPrefix(key, "Fn::ForEach::") {
			entries[key] = r.expandLoops(entry)
			continue
		}
		made, ok := r.expandLoop(list(entry))
		if ok {
			maps.Copy(entries, made)
		} else {
			entries[key] = entry
		}
	}
	return entries
}

func (r *resolver) expandLoop(arguments []any) (made map[string]any, ok bool) {
	if len(arguments) != 3 {
		return nil, false
	}
	variable, _ := scalarText(arguments[0])
	items, isList := r.resolve(arguments[1]).([]any)
	made = map[string]any{}
	for _, item := range items {
		text, isKnown := Known(item)
		r.spend(arguments[2])
		if !isKnown || r.budget < 0 {
			return nil, false
		}
		maps.Copy(made, mapping(r.expandLoops(fillIn(arguments[2], variable, text))))
	}
	return made, isList
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// fillIn returns a loop's body for one item. It stands in keys, in Fn::Sub, and where Ref names the variable.
func fillIn(body any, variable, item string) any {
	words := strings.NewReplacer("${"+variable+"}", item, "&{"+variable+"}", notAlphanumeric.ReplaceAllString(item, ""))
	var fill func(value any, isPattern bool) any
	fill = func(value any, isPattern bool) any {
		switch value := value.(type) {
		case string:
			if isPattern {
				return words.Replace(value)
			}
		case []any:
			items := make([]any, len(value))
			for i, member := range value {
				items[i] = fill(member, isPattern && i == 0)
			}
			return items
		case map[string]any:
			if len(value) == 1 && value["Ref"] == variable {
				return item
			}
			entries := make(map[string]any, len(value))
			for key, member := range value {
				entries[words.Replace(key)] = fill(member, key == "Fn::Sub")
			}
			return entries
		}
		return value
	}
	return fill(body, false)
}
