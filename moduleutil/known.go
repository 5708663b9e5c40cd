package moduleutil

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"gantry.deploy/moduleutil/internal/options"
)

// RequireKnown returns an error that names the option if its value holds a placeholder. Call it where no plan can be
// made without the value, as for a template, or for what says which objects there are.
func RequireKnown(option string, value any) error {
	if !HasPlaceholder(value) {
		return nil
	}
	return fmt.Errorf("option %s: %w", option, options.CheckKnown(value))
}

// RequireKnownPath is [RequireKnown] for paths that are to be read. It accepts one at which an earlier task would have
// written, as in a temporary folder whose name is not known yet.
func RequireKnownPath(option string, paths ...string) error {
	return RequireKnown(option, slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}))
}

// RequireKnownKeys is [RequireKnown] for the keys of the mappings in plain data, such as a parsed file. An approval
// holds a field by its path, so that must be known.
func RequireKnownKeys(option string, data any) error {
	return RequireKnown(option+", in a key", options.Keys(data))
}

// MarkResultUnknown says that only the apply can tell what this task reads. If the task [Task.ShowsUnknowns], its
// result gets the key gantry_unknown, and later tasks take all of that result as unknown.
func (t *Task) MarkResultUnknown() {
	if t.ShowsUnknowns() {
		t.Return("gantry_unknown", true)
	}
}

// checkApprovable refuses the placeholders that no approval could hold to their sources: those in the keys of a
// mapping, and one for the digest that the task expects.
func checkApprovable(args map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if err := RequireKnownKeys(name, args[name]); err != nil {
			return err
		}
	}
	return RequireKnown("expect_plan", args["expect_plan"])
}

// Explain adds to the error of a parser that stand-ins were in its text, since one may have stood for more than a word.
func (s StandIns) Explain(err error) error {
	if err == nil || len(s) == 0 {
		return err
	}
	return fmt.Errorf("%w\nThe text holds %s, which is known only after apply, and can stand only within a single value", err, s.Any())
}

// PlannedPath returns where to read a file as the earlier tasks of a check would have left it. An option with the flag path
// needs no such call. It fails if only the apply can tell the content.
func (t *Task) PlannedPath(path string) (string, error) { return t.files.Redirect(path) }

// ExplainPlannedFiles adds to the error of a parser that a file which an earlier task would write holds a placeholder.
func (t *Task) ExplainPlannedFiles(err error) error {
	if err == nil || len(t.files.Placeholders) == 0 {
		return err
	}
	return fmt.Errorf("%w\nA file that an earlier task would write holds %s, which is known only after apply", err, t.files.Placeholders[0])
}
