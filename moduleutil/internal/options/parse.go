// Package options converts and checks a task's arguments by the struct that they are meant for, as
// Ansible would, and describes such structs for the documentation.
package options

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Task receives the warnings, deprecation notices and secrets that [Parse] finds.
type Task interface {
	Warnf(format string, args ...any)
	Deprecatef(format string, args ...any)
	Secret(values ...string)
	// Redirect returns the path to read in place of the given one. They differ if an earlier task would have written
	// there.
	Redirect(path string) (string, error)
}

// Parse returns the arguments as an O. The error lists every problem.
func Parse[O any](task Task, args map[string]any) (O, error) {
	var options O
	p := parser{task: task}
	fields := p.object("", reflect.TypeFor[O](), args)
	if err := decode(fields, &options); err != nil {
		return options, err
	}
	p.validate(options)
	if len(p.problems) == 0 {
		return options, nil
	}
	return options, &Error{Problems: p.problems, HasUnknownOption: p.hasUnknownOption}
}

// Only returns those of the arguments that the struct has an option for.
func Only(t reflect.Type, args map[string]any) map[string]any {
	known := map[string]any{}
	for _, o := range optionsOf(t) {
		for _, spelling := range o.spellings() {
			known[spelling] = args[spelling]
		}
	}
	return known
}

// An Error lists all that is wrong with a task's options.
type Error struct {
	Problems []string
	// HasUnknownOption tells that the module has no option of some name that was given.
	HasUnknownOption bool
}

func (e *Error) Error() string {
	if len(e.Problems) == 1 {
		return "invalid option " + e.Problems[0]
	}
	return fmt.Sprintf("%d invalid options:\n- %s", len(e.Problems), strings.Join(e.Problems, "\n- "))
}

// A parser walks arguments beside the type that they are meant for, and collects what is wrong.
type parser struct {
	task             Task
	problems         []string
	hasUnknownOption bool
}

func (p *parser) problemf(path, format string, args ...any) {
	p.problems = append(p.problems, path+": "+fmt.Sprintf(format, args...))
}

// structFields holds converted values by Go field name. An omitted field has no key.
type structFields map[string]any

func (f structFields) set(route []string, value any) {
	for _, name := range route[:len(route)-1] {
		if f[name] == nil {
			f[name] = structFields{}
		}
		f = f[name].(structFields)
	}
	f[route[len(route)-1]] = value
}

func (p *parser) object(path string, t reflect.Type, args map[string]any) structFields {
	options := optionsOf(t)
	given := p.gather(path, options, args)
	fields := structFields{}
	values := map[string]any{}
	for _, o := range options {
		raw, isGiven := given[o.name]
		if notice := o.field.Tag.Get("deprecated"); notice != "" && isGiven {
			p.task.Deprecatef("Option %s is deprecated. %s", plain.Join(path, o.name), notice)
		}
		if !isGiven {
			var hasDefault bool
			raw, hasDefault = o.field.Tag.Lookup("default")
			if !hasDefault {
				continue
			}
		}
		if o.is("secret") {
			p.task.Secret(leaves(raw)...)
		}
		if value := p.convert(plain.Join(path, o.name), o.field.Type, o, raw); value != nil {
			values[o.name] = value
			fields.set(o.route, value)
		}
	}
	p.checkRelations(path, options, given, values)
	return fields
}

// gather returns each option's value under its own name, from args or else the environment.
func (p *parser) gather(path string, options []option, args map[string]any) map[string]any {
	// The task's own options are spelled exactly. Nested ones may be spelled as their API does.
	key := fold
	if path == "" {
		key = func(name string) string { return name }
	}
	unclaimed := map[string][]string{}
	for _, typed := range slices.Sorted(maps.Keys(args)) {
		unclaimed[key(typed)] = append(unclaimed[key(typed)], typed)
	}
	given := map[string]any{}
	var known []string
	for _, o := range options {
		var setBy string
		for _, spelling := range o.spellings() {
			known = append(known, spelling)
			for _, typed := range unclaimed[key(spelling)] {
				if args[typed] == nil {
					continue
				}
				switch {
				case setBy != "" && key(setBy) == key(typed):
					p.problemf(plain.Join(path, typed), "is given twice, also as %s", setBy)
				case setBy != "":
					p.task.Warnf("Both %s and its alias %s are set; %[2]s is used.", plain.Join(path, setBy), typed)
				}
				given[o.name], setBy = args[typed], typed
			}
			delete(unclaimed, key(spelling))
		}
		for _, variable := range o.env {
			if value := os.Getenv(variable); value != "" && given[o.name] == nil {
				given[o.name] = value
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unclaimed)) {
		for _, typed := range unclaimed[name] {
			p.hasUnknownOption = true
			p.problemf(plain.Join(path, typed), "unknown option; the nearest valid name is %s", nearest(typed, known))
		}
	}
	return given
}

// leaves returns the text of every string and number in value.
func leaves(value any) []string {
	var texts []string
	switch value := value.(type) {
	case map[string]any:
		return leaves(slices.Collect(maps.Values(value)))
	case []any:
		for _, item := range value {
			texts = append(texts, leaves(item)...)
		}
	case nil, bool:
	default:
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}
