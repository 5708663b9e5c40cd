package planfile

import (
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/playbook"
)

// A Recap tells how an apply differed from its plan.
type Recap struct {
	Notes    []string `json:"notes"`
	Warnings []string `json:"warnings"`
}

// Recap compares the log of an apply with the plan.
func (f *File) Recap(log Log) (recap Recap) {
	tell := func(lines *[]string, opening string, items []string) {
		if items != nil {
			*lines = append(*lines, plain.Line(opening+": "+strings.Join(slices.Compact(items), "; ")+"."))
		}
	}
	used, settled := progress(log.Run.Records)
	var done, missed []string
	for _, entry := range f.Entries {
		text := fmt.Sprintf("%s %s (%s)", entry.Target.Kind, entry.Target.Name, lowerFirst(label(entry.Host, entry.Task)))
		switch {
		case used[entry.Step]:
		case settled[entry.Step]:
			done = append(done, text)
		default:
			missed = append(missed, text)
		}
	}
	tell(&recap.Notes, "Approved and left unused, with nothing left to change", done)
	tell(&recap.Warnings, "Approved and left unused, so not applied by this run", missed)
	tell(&recap.Warnings, "These changed something, and the plan did not say that they would", f.unlisted(log))
	return recap
}

func (f *File) unlisted(log Log) (labels []string) {
	masks, listed := log.masks(), map[[2]string]bool{}
	for _, other := range f.Others {
		if key := [2]string{other.Host, other.Task}; other.Status != playbook.Unchanged {
			listed[key], listed[[2]string{"", other.Task}] = true, other.RunOnce
		}
	}
	for _, seen := range log.Others {
		name := masks.Text(seen.Task, mask.InReview)
		if seen.Status == playbook.Changes && !seen.ReadOnly && !listed[[2]string{seen.Host, name}] && !listed[[2]string{"", name}] {
			labels = append(labels, lowerFirst(label(seen.Host, name)))
		}
	}
	return labels
}

func lowerFirst(text string) string { return strings.ToLower(text[:1]) + text[1:] }
