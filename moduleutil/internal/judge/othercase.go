package judge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// An otherCase pairs a task of another collection with one approved entry, as a [Case] does one of Gantry's.
type otherCase struct {
	history History
	entry   planfile.Other
	seen    Seen
}

// check returns how the task differs from the entry, or nil if it does not.
func (c otherCase) check(masks *mask.Masker) error {
	h, o, seen := c.history, c.entry, c.seen
	values := h.produced(o.Unknowns, o.Step)
	for placeholder, texts := range values {
		for i, text := range texts {
			values[placeholder][i] = seen.Folders.portableText(text)
		}
	}
	inputs, isPlanned, err := restore(seen.inputs(), o.Inputs.Slots, values, func(inputs any) bool {
		return o.Inputs.Hash == "" && plan.Equal(o.Arguments, inputs) || o.Inputs.Hash != "" && h.Hash.of(inputs) == o.Inputs.Hash
	})
	switch {
	case err != nil:
		return err
	case !isPlanned:
		return difference(o, seen, masks.Tree(inputs, mask.InReview))
	}
	err = cmp.Or(
		seen.Outcome.check(o.Keywords, h.Hash), checkPlaces(o.Places, seen.places(masks)), c.checkFiles(o.Reads, seen.Folders.Portable(seen.Reads), values),
	)
	if err != nil || !h.IsCheck {
		return err
	}
	// On a rerun, a check may know more or less of a task than the plan did.
	wasUnknown, isUnknown := h.IsRerun && o.Status == planfile.NotPreviewed, h.IsRerun && seen.Status == planfile.NotPreviewed
	switch now := seen.overwritten(h.Hash); {
	case seen.WhilePlanning && !o.WhilePlanning && !wasUnknown:
		return errors.New("it has check_mode: false now, and was not approved to run while planning")
	case o.Status == planfile.Unchanged && seen.Status != planfile.Unchanged && !isUnknown:
		return errors.New("it was planned as unchanged, and would now change something")
	case o.Overwrites != "" && len(seen.Overwrites) > 0 && now != o.Overwrites:
		return fmt.Errorf("it would overwrite %s, which has been written since the plan was made", plain.Line(slices.Min(slices.Collect(maps.Keys(seen.Overwrites)))))
	case len(seen.Content) > 0:
		return c.checkFiles(o.Content, seen.byPortablePath(seen.Content), values)
	}
	return nil
}

// checkFiles compares a task's files with their pin, if they have one.
func (c otherCase) checkFiles(pin planfile.Pin, files any, values produced) error {
	if pin.Hash == "" {
		return nil
	}
	_, isPlanned, err := restore(files, pin.Slots, values, func(files any) bool { return c.history.Hash.of(files) == pin.Hash })
	if err != nil || isPlanned {
		return err
	}
	options, _ := files.(map[string]any)
	return fmt.Errorf("its %s has other content than was planned", cmp.Or(strings.Join(slices.Sorted(maps.Keys(options)), " or "), "file"))
}

func difference(o planfile.Other, seen Seen, shown any) error {
	fields := plan.Compare("", o.Arguments, shown)
	if seen.NoLog || o.Arguments == nil {
		return errors.New("an argument that no_log hides is not the one that was planned")
	}
	if len(fields) == 0 {
		masked := textsOf(shown)
		maps.DeleteFunc(masked, func(_, text string) bool { return !isMasked(text) })
		return fmt.Errorf("the masked argument %s is not the one that was planned", plain.Line(strings.Join(slices.Sorted(maps.Keys(masked)), " or ")))
	}
	err := fmt.Errorf("%s is %s, and %s was approved",
		plain.Line(fields[0].Path), plan.RenderValue(fields[0].After), plan.RenderValue(fields[0].Before))
	if unknown.Any(o.Arguments) {
		return err
	}
	return fmt.Errorf("%w. %s", err, volatileAdvice)
}
