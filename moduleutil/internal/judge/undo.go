package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
)

// UndoStamp returns the stamp for a write that takes back the entry with that step. No apply takes it for its own.
func (a *Approved) UndoStamp(step int) string { return a.ID + "-u" + strconv.Itoa(step) }

// KeysOf returns those of the resources that the entry with that step changes.
func (a *Approved) KeysOf(step int) (keys []string) {
	for _, change := range cmp.Or(a.byStep[step], &planfile.Entry{}).Changes {
		keys = append(keys, change.Key)
	}
	return keys
}

// MaskedPaths returns those of the fields that the entry with that step has masked, wholly or in part.
func (a *Approved) MaskedPaths(step int) (paths []string) {
	entry := cmp.Or(a.byStep[step], &planfile.Entry{})
	fields := slices.Clone(entry.Settings.List)
	for _, change := range entry.Changes {
		fields = append(fields, change.List...)
	}
	for _, field := range fields {
		if isMasked(plan.RenderValue(field.Before)) || isMasked(plan.RenderValue(field.After)) {
			paths = append(paths, field.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// CheckUndo returns an error unless a proposal may take back the task that has the record. It must be for the same
// target, which this plan must have written last. A target without a version leaves the second to its module.
func (a *Approved) CheckUndo(now *receipt.File, record *receipt.Record, p Proposal) error {
	isLeft := func(r *receipt.Record) bool {
		found := p.Version.Pinned()
		return r.Target.Is(p.Target) && (found == r.Before || found == r.After || r.Undo != nil && found == r.Undo.Version)
	}
	// In a check, the undo of a later task has only predicted the version.
	isPredicted := p.Checks && p.UsedForecast
	switch {
	case !record.Target.Is(p.Target):
		return fmt.Errorf("its login now leads to %s, and the plan was applied to %s", p.Target, record.Target)
	case p.IsEmpty(), !p.Version.exists(), isPredicted:
		return nil
	case strings.HasPrefix(p.Version.Stamp, a.ID+"-"), slices.ContainsFunc(now.Written(), isLeft):
		return nil
	}
	return fmt.Errorf("somebody else has written to it since, and that stays: it is at %s", plain.Line(p.Version.Revision))
}
