package moduleutil

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/options"
)

// Info names a module and describes it for the generated documentation.
type Info struct {
	Name string `json:"name"`
	// Aliases are other names that the module answers to.
	Aliases []string `json:"aliases"`
	// Group is the module_defaults group that the module belongs to.
	Group string `json:"group"`
	// Summary is one line, with no full stop.
	Summary string `json:"summary"`
	// Description holds one paragraph in each element.
	Description []string `json:"description"`
	// ReadOnly marks a module that changes nothing, and so ignores deny, allow and expect_plan.
	ReadOnly bool `json:"read_only"`
}

// A Module is what [Define] makes and [Main] runs.
type Module struct {
	Info
	options reflect.Type
	result  reflect.Type
	run     func(ctx context.Context, task *Task, args map[string]any) (any, error)
}

// arguments is everything that a task may give: the module's options, and the gate that all share.
type arguments[O any] struct {
	Own  O           `option:"inline"`
	Gate gateOptions `option:"inline"`
}

// Define makes a module of run. O is its options struct. R must encode as a JSON object, and is
// reported beside an error too, so that a failure can carry its evidence.
//
// The context ends when the task is interrupted, which leaves run a short while to tidy up.
func Define[O, R any](info Info, run func(ctx context.Context, task *Task, given O) (R, error)) Module {
	return Module{
		Info:    info,
		options: reflect.TypeFor[arguments[O]](),
		result:  reflect.TypeFor[R](),
		run: func(ctx context.Context, task *Task, args map[string]any) (any, error) {
			parsed, err := Parse[arguments[O]](task, args)
			if err != nil {
				return nil, err
			}
			task.gate = parsed.Gate
			task.part.Given(options.Portable(reflect.TypeFor[O](), args))
			if !info.ReadOnly {
				warnOfEmptyGuards(task, args)
			}
			return run(ctx, task, parsed.Own)
		},
	}
}

// A Description is what a binary tells a documentation generator about one of its modules.
type Description struct {
	Info
	Options []Key `json:"options"`
	Returns []Key `json:"returns"`
}

func describe(modules []Module) []Description {
	descriptions := make([]Description, len(modules))
	for i, module := range modules {
		descriptions[i] = Description{module.Info, options.Describe(module.options), options.DescribeResult(module.result)}
	}
	return descriptions
}

// choose picks the module by the first name that fits. A binary of one module answers to any name.
func choose(modules []Module, requested, program string) (Module, error) {
	if len(modules) == 1 {
		return modules[0], nil
	}
	requested = requested[strings.LastIndex(requested, ".")+1:]
	program = strings.TrimPrefix(filepath.Base(program), "AnsiballZ_")
	for _, name := range []string{requested, program} {
		for _, module := range modules {
			if module.Name == name || slices.Contains(module.Aliases, name) {
				return module, nil
			}
		}
	}
	names := make([]string, len(modules))
	for i, module := range modules {
		names[i] = module.Name
	}
	return Module{}, fmt.Errorf("this binary holds no module named %q: name the file one of %s",
		program, strings.Join(names, ", "))
}
