package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// A Replay holds the results of the preflight, which runs the playbooks in check mode before the apply.
type Replay struct {
	// Others holds the tasks of other collections.
	Others []Seen
	Failed []planfile.Failure
	// Refused holds the host and the name of each of Gantry's tasks that was refused.
	Refused   [][2]string
	Succeeded bool
	// Aside holds the steps of the entries that Gantry's tasks have used aside, which leaves no record.
	Aside map[int]bool
	// Hosts lists the hosts that --limit selects. It is nil without that flag.
	Hosts []string
	// Selection holds the flags that chose among the tasks, such as --tags.
	Selection string
}

// Preflight compares a replay with the approved plan, and returns every reason not to apply the plan.
func (h History) Preflight(replay Replay, masks *mask.Masker) (refusals []string) {
	refuse := func(host, task string, reason any) {
		text := plain.Lines(masks.Text(fmt.Sprintf("%s: %v", TaskLabel(host, task), reason), mask.InReview))
		if !slices.Contains(refusals, text) {
			refusals = append(refusals, text)
		}
	}
	// A refusal counts even where the playbook ignores or rescues it.
	for _, failure := range replay.Failed {
		if !replay.Succeeded || slices.Contains(replay.Refused, [2]string{failure.Host, failure.Task}) {
			refuse(failure.Host, failure.Task, failure.Message)
		}
	}
	if len(refusals) == 0 && (!replay.Succeeded || len(replay.Refused) > 0) {
		return []string{"The playbook fails in check mode. Run it with --check and without the plan to see why."}
	}
	wasCutShort := len(refusals) > 0

	taken, pairings := map[int]bool{}, h.Plan.pairings(h.Records)
	for _, seen := range replay.Others {
		other, err := h.pair(seen, taken, masks)
		taken[other.Step] = true // Beside an error, it is not told again as skipped.
		switch {
		case seen.Unplanned:
		case err == nil && seen.Status != planfile.Unchanged && !other.Repeats:
			pairings = append(pairings, pairing{step: seen.Step, host: seen.Host, approved: other.Label})
		// A rerun may have other guesses. The real run refuses such a task, if it does come to it.
		case err != nil && (!h.IsRerun || !seen.Aside):
			refuse(seen.Host, seen.Task, err)
		}
	}
	if wasCutShort {
		return refusals
	}
	// What an earlier run has done no longer changes, and so no longer meets a condition, fills a loop or notifies a handler.
	for _, task := range h.unreached(taken, replay.Aside) {
		isExcused := (task.HasRun() || (task.Conditional || task.MayRun != "") && h.IsRerun) && replay.Selection == h.Plan.Made.Selection
		if !isExcused && !h.Receipt.Of(task.Step).IsFinished && (replay.Hosts == nil || slices.Contains(replay.Hosts, task.Host)) {
			refuse(task.Host, task.Task, "it is in the approved plan, and this run would skip it")
		}
	}
	if host, task, err := checkOrder(pairings); err != nil && refusals == nil {
		refuse(host, task, err)
	}
	return refusals
}

// Admit decides whether a task of another collection may act now: any task in the real run, and one with check_mode: false
// in a preflight. It returns the entry that approves the task, or an error that says why it must not run.
// taken holds the steps of the entries that earlier tasks have used.
func (h History) Admit(seen Seen, taken map[int]bool, masks *mask.Masker) (planfile.Other, error) {
	other, err := h.pair(seen, taken, masks)
	// Under gantry_unplanned it may differ from its entry. To run in a preflight, it needs one.
	if err == nil || seen.Unplanned && (!h.IsCheck || other.Unplanned && other.WhilePlanning) {
		return other, nil
	}
	return planfile.Other{}, err
}

// HasTask reports whether the plan has a task of that name on the host, with changes or without.
func (a *Approved) HasTask(host, name string) bool {
	return slices.ContainsFunc(a.labels, func(l planfile.Label) bool { return (l.Host == host || l.RunOnce) && MatchesTask(l.Task, name) }) ||
		slices.ContainsFunc(a.Unchanged, func(t planfile.Task) bool { return t.Host == host && MatchesTask(t.Task, name) })
}

// HasConditionAfter reports whether a task that is expected to run after that step is a handler or has a condition.
func (a *Approved) HasConditionAfter(step int) bool {
	return slices.ContainsFunc(a.labels, func(l planfile.Label) bool { return l.Step > step && l.Conditional && !l.Aside })
}

// Nearest returns the entry that a task of another collection most likely has, whether or not it approves the task.
func (h History) Nearest(seen Seen, taken map[int]bool, masks *mask.Masker) planfile.Other {
	other, _ := h.pair(seen, taken, masks)
	return other
}

// HasSettled reports whether a task of another collection has nothing left to do of what the plan approves for it.
func (a *Approved) HasSettled(seen Seen) bool {
	if seen.Status != planfile.Unchanged {
		return false
	}
	inputs, hasChanges := seen.inputs(), false
	for _, o := range a.others[seen.Module] {
		if !MatchesTask(o.Task, seen.Task) || o.Host != seen.Host || o.Inputs.Hash == "" && o.Inputs.Slots == nil && !plan.Equal(o.Arguments, inputs) {
			continue
		}
		if o.Status == planfile.Unchanged {
			return false
		}
		hasChanges = true
	}
	return hasChanges
}

// unreached returns the approved tasks that change something, and that no task of this pass has stood for.
func (h History) unreached(taken, aside map[int]bool) (tasks []planfile.Label) {
	used, settled := h.progress()
	for _, entry := range h.Plan.Entries {
		if !used[entry.Step] && !settled[entry.Step] && !aside[entry.Step] {
			tasks = append(tasks, entry.Label())
		}
	}
	for _, other := range h.Plan.Others {
		if !taken[other.Step] && other.Status != planfile.Unchanged && !other.Unplanned {
			tasks = append(tasks, other.Label)
		}
	}
	return tasks
}

// progress returns the steps of the entries that this pass has used, and of those that left it nothing to do.
func (h History) progress() (used, settled map[int]bool) {
	used, settled = map[int]bool{}, map[int]bool{}
	for _, record := range h.Records {
		used[record.Used] = true
		if record.Settled != 0 {
			settled[record.Settled] = true
		}
	}
	return used, settled
}

// pair returns the entry that approves a task of another collection, of those that are not taken. Beside an
// error, it returns the nearest one, which may be zero.
func (h History) pair(seen Seen, taken map[int]bool, masks *mask.Masker) (nearest planfile.Other, reason error) {
	name := masks.Text(seen.Task, mask.InReview)
	knowsCounts := !h.IsCheck || h.IsRerun
	// A task may have been renamed, but the entries of its own name are the likeliest.
	for _, byName := range []bool{true, false} {
		for _, other := range h.Plan.others[seen.Module] {
			isFree := !taken[other.Step] || other.Repeats && knowsCounts
			if !isFree || other.Host != seen.Host && !other.RunOnce || MatchesTask(other.Task, name) != byName {
				continue
			}
			err := otherCase{h, other, seen}.check(masks)
			if err == nil {
				return other, nil
			}
			if byName && reason == nil {
				reason, nearest = err, other
			}
		}
	}
	return nearest, cmp.Or(reason, errors.New("this task of "+seen.Module+" is not in the approved plan"))
}

// TaskLabel names a task at the beginning of a message.
func TaskLabel(host, task string) string {
	if host == "localhost" {
		return fmt.Sprintf("Task %q", task)
	}
	return fmt.Sprintf("Task %q on %s", task, host)
}
