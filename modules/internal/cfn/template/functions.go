package template

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil"
)

// call returns a function's result, or else the call itself with its argument resolved.
func (r *resolver) call(function string, argument any) any {
	if arguments := list(argument); function == "Fn::If" && len(arguments) == 3 {
		return r.choose(arguments[0], arguments[1], arguments[2])
	}
	argument = r.resolve(argument)
	arguments := list(argument)
	var result any
	switch function {
	case "Ref":
		if name, ok := scalarText(argument); ok {
			return r.reference(name)
		}
	case "Fn::GetAtt":
		if arguments == nil {
			arguments = []any{argument}
		}
		joined := r.join(".", arguments)
		if attribute, ok := scalarText(joined); ok {
			result = r.refer(attribute)
		}
	case "Fn::ImportValue":
		if name, ok := anyText(argument); ok {
			result, r.imports = symbol("${import "+name+"}"), append(r.imports, name)
		}
	case "Fn::Sub":
		if len(arguments) == 2 {
			result = r.substitute(arguments[0], mapping(arguments[1]))
		} else {
			result = r.substitute(argument, nil)
		}
	case "Fn::Join":
		if separator, items, ok := textAnd[[]any](arguments); ok {
			result = r.join(separator, items)
		}
	case "Fn::Split":
		if separator, text, ok := textAnd[string](arguments); ok && separator != "" && !IsUnknown(text) {
			result = r.split(separator, text)
		}
	case "Fn::Select":
		if position, items, ok := textAnd[[]any](arguments); ok {
			if index, err := strconv.Atoi(position); err == nil && index >= 0 && index < len(items) {
				result = items[index]
			}
		}
	case "Fn::FindInMap":
		return r.findInMap(arguments)
	}
	if result == nil {
		return unresolved(function, argument)
	}
	return result
}

// unresolved stands for a call that cannot be worked out. If its argument is unknown, so is the whole
// result, since that will have another shape once the argument is known.
func unresolved(function string, argument any) any {
	if IsUnknown(argument) {
		return moduleutil.UnknownText
	}
	return map[string]any{function: argument}
}

// textAnd unpacks the arguments of a function that takes known text and a T.
func textAnd[T any](arguments []any) (text string, second T, ok bool) {
	if len(arguments) != 2 {
		return text, second, false
	}
	text, isText := scalarText(arguments[0])
	second, isT := arguments[1].(T)
	return text, second, isText && isT
}

func (r *resolver) choose(condition, ifTrue, ifFalse any) any {
	name, _ := scalarText(condition)
	if r.section("Conditions")[name] == nil {
		r.mistakes = append(r.mistakes, "Fn::If uses the condition "+name+", which the template does not define")
	}
	verdict := r.condition(name)
	switch verdict {
	case true:
		return r.resolve(ifTrue)
	case false:
		return r.resolve(ifFalse)
	default:
		r.undecided++
		defer func() { r.undecided-- }()
		return unresolved("Fn::If", []any{verdict, r.resolve(ifTrue), r.resolve(ifFalse)})
	}
}

// join returns text, a symbol if any item is one, or nil if an item is not text at all.
func (r *resolver) join(separator string, items []any) any {
	texts := make([]string, len(items))
	for i, item := range items {
		var ok bool
		texts[i], ok = anyText(item)
		if !ok {
			return nil
		}
		r.budget -= len(separator) + len(texts[i])
	}
	if r.budget < 0 {
		return nil
	}
	if slices.Contains(texts, moduleutil.UnknownText) {
		return moduleutil.UnknownText
	}
	joined := strings.Join(texts, separator)
	if slices.ContainsFunc(items, isUnresolved) {
		return symbol(joined)
	}
	return joined
}

func (r *resolver) split(separator, text string) any {
	const bytesPerItem = 32
	r.budget -= bytesPerItem * strings.Count(text, separator)
	if r.budget < 0 {
		return nil
	}
	return List(strings.Split(text, separator))
}

func (r *resolver) substitute(pattern any, variables map[string]any) any {
	rest, ok := scalarText(pattern)
	if !ok {
		return nil
	}
	var parts []any
	for r.budget >= 0 {
		before, after, _ := strings.Cut(rest, "${")
		name, after, isClosed := strings.Cut(after, "}")
		if !isClosed {
			break
		}
		value := variables[name]
		if literal, isEscaped := strings.CutPrefix(name, "!"); isEscaped {
			value = "${" + literal + "}"
		} else if value == nil {
			value = r.reference(strings.TrimSpace(name))
		}
		parts, rest = append(parts, before, value), after
	}
	return r.join("", append(parts, rest))
}

// findInMap goes as far as the keys are known. It keeps the part of the mapping that it reached, so
// that a change there still shows.
func (r *resolver) findInMap(keys []any) any {
	const levels = 3
	var found any = r.section("Mappings")
	for level := range levels {
		var key string
		if level < len(keys) {
			key, _ = scalarText(keys[level])
		}
		if mapping(found)[key] != nil {
			found = mapping(found)[key]
			continue
		}
		if len(keys) > levels && !isUnresolved(keys[level]) && mapping(keys[levels])["DefaultValue"] != nil {
			return mapping(keys[levels])["DefaultValue"]
		}
		if len(keys) == levels && !isUnresolved(keys[level]) && r.undecided == 0 {
			r.mistakes = append(r.mistakes, fmt.Sprintf("Fn::FindInMap finds nothing at %v", keys[:level+1]))
		}
		return unresolved("Fn::FindInMap", map[string]any{"Keys": keys, "Among": r.spend(found)})
	}
	return r.spend(found)
}

func isUnresolved(value any) bool {
	_, isSymbol := value.(symbol)
	text, _ := value.(string)
	return isSymbol || mapping(value) != nil || IsUnknown(text)
}
