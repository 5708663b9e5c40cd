package judge

import (
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
)

// A Recap tells the user how an apply differed from its plan.
type Recap struct{ Notes, Warnings []string }

// Recap compares what an apply has done with the plan. others are the tasks of other collections that it ran.
func (h History) Recap(others []Seen, masks *mask.Masker) (recap Recap) {
	tell := func(lines *[]string, opening string, items []string) {
		if items != nil {
			*lines = append(*lines, plain.Line(opening+": "+strings.Join(slices.Compact(items), "; ")+"."))
		}
	}
	used, settled := h.progress()
	var done, missed []string
	for _, entry := range h.Plan.Entries {
		text := fmt.Sprintf("%s %s (%s)", entry.Target.Kind, entry.Target.Name, lowerFirst(TaskLabel(entry.Host, entry.Task)))
		switch {
		case used[entry.Step], entry.MayRun != "", h.Receipt.Of(entry.Step).IsFinished:
		case settled[entry.Step]:
			done = append(done, text)
		default:
			missed = append(missed, text)
		}
	}
	tell(&recap.Notes, "Approved and left unused, with nothing left to change", done)
	tell(&recap.Warnings, "Approved and left unused, so not applied by this run", missed)
	tell(&recap.Warnings, "These changed something, and the plan did not say that they would", h.Plan.unlisted(others, masks))
	return recap
}

// Missed names the tasks on the hosts that the plan said would change something, and that no apply has come to. hosts is
// nil for all of them.
//
// A task under a condition is not missed if the condition was a guess, or if an earlier task turned out to have nothing
// to change, since that may be what the condition asks. Nor is a task that the plan run has run.
func (a *Approved) Missed(now *receipt.File, hosts []string) (missed []string) {
	wentOtherwise := false
	for _, task := range a.labels {
		switch record := now.Of(task.Step); {
		case !task.MayChange() || task.MayRun != "" || task.Unplanned:
		case !record.At.IsZero():
			wentOtherwise = wentOtherwise || task.Status == planfile.Changes && record.Status == receipt.LeftAlone
		case task.HasRun():
		case task.Conditional && (task.Guessed || wentOtherwise):
			wentOtherwise = true
		case hosts == nil || slices.Contains(hosts, task.Host):
			missed = append(missed, lowerFirst(TaskLabel(task.Host, task.Task)))
		}
	}
	return slices.Compact(missed)
}

func (a *Approved) unlisted(others []Seen, masks *mask.Masker) (labels []string) {
	for _, seen := range others {
		name := masks.Text(seen.Task, mask.InReview)
		isListed := func(o planfile.Other) bool {
			return (o.Status != planfile.Unchanged || o.MayDrift) && (o.Host == seen.Host || o.RunOnce) && MatchesTask(o.Task, name)
		}
		if seen.Status == planfile.Changes && !seen.ReadOnly && !slices.ContainsFunc(a.others[seen.Module], isListed) {
			labels = append(labels, lowerFirst(TaskLabel(seen.Host, name)))
		}
	}
	return labels
}

func lowerFirst(text string) string { return strings.ToLower(text[:1]) + text[1:] }
