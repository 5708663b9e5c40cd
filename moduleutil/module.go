package moduleutil

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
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
	// Internal marks a module that only the launcher runs. It is left out of --describe, and so of the collection.
	Internal bool `json:"-"`
}

// A Module is an Ansible module that a binary can run. Create one with [Define], and pass it to [Main].
type Module struct {
	Info
	options reflect.Type
	result  reflect.Type
	run     func(ctx context.Context, task *Task, args map[string]any) (any, error)
}

// arguments is everything that a task may give: the module's options, and the guards that all share.
type arguments[O any] struct {
	Own    O            `option:"inline"`
	Guards guardOptions `option:"inline"`
}

// Define returns a module that calls run. O is its options struct, and R is its result, which must encode as a JSON
// object. The result is reported even if run returns an error, so that a failure can carry its evidence. The context
// ends when the task is interrupted, which leaves run a short while to tidy up.
func Define[O, R any](info Info, run func(ctx context.Context, task *Task, given O) (R, error)) Module {
	return Module{
		Info:    info,
		options: reflect.TypeFor[arguments[O]](),
		result:  reflect.TypeFor[R](),
		run: func(ctx context.Context, task *Task, args map[string]any) (any, error) {
			task.masks.Discover("", args)
			if !info.ReadOnly {
				if err := cmp.Or(refuseWithheld(args), checkApprovable(args)); err != nil {
					return nil, err
				}
			}
			parsed, err := Parse[arguments[O]](task, args)
			if err != nil {
				return nil, err
			}
			task.guards = parsed.Guards
			if task.link.IsGated {
				task.meaning = options.Meaning(parsed.Own)
			}
			if !info.ReadOnly {
				task.noteEmptyGuards(args)
			}
			return run(ctx, task, parsed.Own)
		},
	}
}

// refuseWithheld keeps the mask in an earlier task's result from being deployed in the place of its secret.
func refuseWithheld(args map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if data, _ := plain.Marshal(args[name]); mask.HoldsWithheld(string(data)) {
			return fmt.Errorf("the option %s holds %s, which an earlier task returned in the place of a secret, so nothing was written. "+
				"Give this task the secret itself, or read it with k8s_info or the lookup gantry.deploy.cfn_output", name, Withheld)
		}
	}
	return nil
}

// A Description is what a binary tells a documentation generator about one of its modules.
type Description struct {
	Info
	Options []Key `json:"options"`
	Returns []Key `json:"returns"`
}

func describe(modules []Module) []Description {
	descriptions := []Description{}
	for _, module := range modules {
		if !module.Internal {
			descriptions = append(descriptions, Description{module.Info, options.Describe(module.options), options.DescribeResult(module.result)})
		}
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
