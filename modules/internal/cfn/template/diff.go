package template

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"unicode"

	"gantry.deploy/moduleutil"
)

// Diff returns how the resources differ, in the order of their names. That includes each resource
// which takes a value from one that changes.
//
// Templates do not say which properties force a replacement. With worstCase, any might, so each
// change to a resource that stays is unknown. Without it, [replacement] gives the likely answer.
func Diff(before, after *Stack, worstCase bool) []moduleutil.Change {
	fields := map[string][]moduleutil.Field{}
	names := keysOf(before.Resources, after.Resources)
	for _, name := range names {
		fields[name] = Compare("", before.Resources[name].Attributes, after.Resources[name].Attributes)
	}
	changes := map[string]moduleutil.Change{}
	for isSpreading := true; isSpreading; {
		isSpreading = false
		for _, name := range names {
			from, existed := before.Resources[name]
			to, exists := after.Resources[name]
			if existed && exists {
				fields[name] = append(fields[name], knockOn(from, to, fields[name], changes)...)
			}
			change := moduleutil.Change{Action: moduleutil.Add, Kind: to.Type, Name: name, Fields: fields[name]}
			switch {
			case !exists:
				change.Action, change.Kind = moduleutil.Remove, from.Type
			case existed:
				change = modification(change, from, to, worstCase)
			}
			if known := changes[name]; change.Action != known.Action || len(change.Fields) != len(known.Fields) {
				changes[name], isSpreading = change, true
			}
		}
	}
	var listed []moduleutil.Change
	for _, name := range names {
		if changes[name].Action != "" {
			listed = append(listed, changes[name])
		}
	}
	return listed
}

// Edits returns what was edited in the definition of each resource that both stacks have, by name.
// Unlike [Diff], it does not follow a change on to the resources that refer to it.
func Edits(before, after *Stack) map[string]moduleutil.Change {
	edits := map[string]moduleutil.Change{}
	for name, to := range after.Resources {
		from, existed := before.Resources[name]
		fields := slices.DeleteFunc(Compare("", from.Attributes, to.Attributes), func(field moduleutil.Field) bool {
			return PropertyOf(field.Path) == "DependsOn" || PropertyOf(field.Path) == "Condition"
		})
		if existed && len(fields) > 0 {
			action, conditional := replacement(to.Type, fields)
			edits[name] = moduleutil.Change{Action: action, Conditional: conditional, Kind: to.Type, Name: name, Fields: fields}
		}
	}
	return edits
}

// modification gives the action for a resource that stays. It returns no change where there is none.
func modification(change moduleutil.Change, from, to Entry, worstCase bool) moduleutil.Change {
	isOrderOnly := !slices.ContainsFunc(change.Fields, func(field moduleutil.Field) bool { return field.Path != "DependsOn" })
	switch {
	case from.Type != to.Type:
		change.Action = moduleutil.Replace
		change.Fields = append([]moduleutil.Field{{Path: "Type", Before: from.Type, After: to.Type}}, change.Fields...)
	case isOrderOnly:
		return moduleutil.Change{}
	case worstCase || from.Attributes["Condition"] != nil || to.Attributes["Condition"] != nil:
		change.Action = moduleutil.Unknown // Under a condition that is not decided, it may come or go.
	default:
		change.Action, change.Conditional = replacement(to.Type, change.Fields)
	}
	return change
}

// knockOn returns a field for each property whose text is unchanged, but which refers to a resource that changes.
func knockOn(from, to Entry, known []moduleutil.Field, changes map[string]moduleutil.Change) (fields []moduleutil.Field) {
	for _, property := range slices.Sorted(maps.Keys(to.References)) {
		isAffected := slices.ContainsFunc(to.References[property], func(r Reference) bool { return r.MayChange(changes[r.Resource]) })
		isListed := slices.ContainsFunc(known, func(field moduleutil.Field) bool { return PropertyOf(field.Path) == property })
		if isAffected && !isListed {
			fields = append(fields, moduleutil.Field{Path: property, Before: from.Property(property), After: moduleutil.UnknownText})
		}
	}
	return fields
}

// MayChange reports whether a change to the resource can give the reference another value. An ID
// and an ARN last as long as the resource; any other attribute may change with a property.
func (r Reference) MayChange(change moduleutil.Change) bool {
	if change.Action == moduleutil.Modify {
		return r.Attribute != "" && r.Attribute != "Arn"
	}
	return change.Action != ""
}

var propertyPrefix = regexp.MustCompile(`^(Properties\.)?[^.\[]*`)

// PropertyOf returns the property or attribute that a field's path lies in, such as Properties.Tags.
func PropertyOf(path string) string { return propertyPrefix.FindString(path) }

// Compare is [moduleutil.Compare] for values that CloudFormation holds. CloudFormation treats every
// scalar as text, so 30 equals "30", and 1.10 differs from 1.1.
func Compare(path string, before, after any) []moduleutil.Field {
	return slices.DeleteFunc(moduleutil.Compare(path, asSpelled(before), asSpelled(after)), func(field moduleutil.Field) bool {
		return field.After != moduleutil.UnknownText && alike(field.Before, field.After, readsBackAs)
	})
}

// asSpelled returns a copy in which numbers compare by their text.
func asSpelled(value any) any {
	if number, isNumber := value.(json.Number); isNumber {
		return numberOrText(number.String())
	}
	value = mapMembers(value, asSpelled)
	if slices.Contains(list(value), any(moduleutil.UnknownText)) {
		return moduleutil.UnknownText // The item may turn out to be AWS::NoValue, which moves the rest.
	}
	return value
}

func alike(a, b any, same func(a, b string) bool) bool {
	recurse := func(a, b any) bool { return alike(a, b, same) }
	switch {
	case list(a) != nil && list(b) != nil:
		return slices.EqualFunc(list(a), list(b), recurse)
	case mapping(a) != nil && mapping(b) != nil:
		return maps.EqualFunc(mapping(a), mapping(b), recurse)
	}
	x, xIsText := scalarText(a)
	y, yIsText := scalarText(b)
	return xIsText && yIsText && same(x, y)
}

// readsBackAs allows for CloudFormation returning "?" in place of each character beyond ASCII.
func readsBackAs(stored, given string) bool {
	return slices.EqualFunc([]rune(stored), []rune(given), func(s, g rune) bool {
		return s == g || s == '?' && g > unicode.MaxASCII
	})
}
