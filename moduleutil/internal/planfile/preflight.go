package planfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/playbook"
)

// CheckAge returns an error if the plan is older than a limit such as "24h". An empty limit allows any age.
func (f *File) CheckAge(limit string, now time.Time) error {
	if limit == "" {
		return nil
	}
	greatest, err := options.ToDuration(limit)
	if err != nil {
		return fmt.Errorf("gantry_max_age %w", err)
	}
	if age := now.Sub(f.Made.At); age > greatest {
		return fmt.Errorf("the plan was made %s ago, and gantry_max_age is %s", age.Round(time.Second), greatest)
	}
	return nil
}

// Preflight holds the log of a replay in check mode to the plan. It returns every reason not to apply it.
func (f *File) Preflight(log Log) (refusals []string) {
	log.Run.Plan, log.Run.Approved = f.ID, f.Entries
	masks := log.masks()
	refuse := func(host, task string, reason any) {
		text := plain.Lines(masks.Text(fmt.Sprintf("%s: %v", label(host, task), reason), mask.InReview))
		if !slices.Contains(refusals, text) {
			refusals = append(refusals, text)
		}
	}
	// A refusal counts even where the playbook ignores or rescues it.
	for _, failure := range log.Failed {
		wasRefused := slices.ContainsFunc(log.Run.Records, func(r playbook.Record) bool {
			return r.Refused && r.Host == failure.Host && r.Task == failure.Task
		})
		if wasRefused || !log.Succeeded {
			refuse(failure.Host, failure.Task, failure.Message)
		}
	}
	if len(refusals) == 0 && (!log.Succeeded || slices.ContainsFunc(log.Run.Records, func(r playbook.Record) bool { return r.Refused })) {
		return []string{"The playbook fails in check mode. Run it with --check and without the plan to see why."}
	}
	wasCutShort := len(refusals) > 0

	pairs := pairing{approved: f.Others, run: log.Run, masks: masks}
	for _, seen := range log.Others {
		if _, err := pairs.hold(seen); err != nil && !seen.Unplanned {
			refuse(seen.Host, seen.Task, err)
		}
	}
	if wasCutShort {
		return refusals
	}
	for _, skipped := range f.skipped(log, &pairs) {
		refuse(skipped.Host, skipped.Task, "it is in the approved plan, and this run would skip it")
	}
	return refusals
}

// Admit decides on a task with check_mode: false, before a preflight runs it. It returns the step of the entry
// that approves the task, or why it must not run.
func (f *File) Admit(log Log, seen playbook.Seen) (step int, refusal string) {
	log.Run.Plan, log.Run.Approved, log.Others = f.ID, f.Entries, []playbook.Seen{seen}
	pairs := pairing{approved: f.Others, run: log.Run, masks: log.masks()}
	step, err := pairs.hold(seen)
	if err == nil {
		return step, ""
	}
	// Under gantry_unplanned it may differ from its entry, but it needs one.
	for _, other := range f.Others {
		if other.Step == step && other.Unplanned && seen.Unplanned && other.RunsWhilePlanning() {
			return step, ""
		}
	}
	return 0, plain.Lines(pairs.masks.Text(err.Error(), mask.InReview))
}

// skipped returns the approved tasks that the replay did not reach, and that it should have.
func (f *File) skipped(log Log, pairs *pairing) (skipped []Task) {
	used, settled := progress(log.Run.Records)
	// What an earlier run has applied no longer changes, and so no longer meets a condition or notifies a handler.
	isRerun := (len(settled) > 0 || pairs.foundDone) && log.Made.Selection == f.Made.Selection
	note := func(host, task string, isConditional bool) {
		if (log.Hosts == nil || slices.Contains(log.Hosts, host)) && (!isConditional || !isRerun) {
			skipped = append(skipped, Task{Host: host, Task: task})
		}
	}
	for _, entry := range f.Entries {
		if !used[entry.Step] && !settled[entry.Step] {
			note(entry.Host, entry.Task, entry.Conditional)
		}
	}
	for _, other := range f.Others {
		if !pairs.taken[other.Step] && other.Status != playbook.Unchanged && !other.Unplanned {
			note(other.Host, other.Task, other.Conditional)
		}
	}
	return skipped
}

// progress returns the steps of the entries that a run has used, and of those that left it nothing to do.
func progress(records []playbook.Record) (used, settled map[int]bool) {
	used, settled = map[int]bool{}, map[int]bool{}
	for _, record := range records {
		used[record.Planned] = true
		if record.Settled != 0 {
			settled[record.Settled] = true
		}
	}
	return used, settled
}

// A pairing gives each task of another collection an approved entry of its own.
type pairing struct {
	approved []playbook.Other
	run      playbook.Run
	masks    *mask.Masker

	taken map[int]bool
	// foundDone tells that a task which was to change something no longer would.
	foundDone bool
}

// hold returns the step of the task's entry. Beside an error, that is the nearest one, or 0.
func (p *pairing) hold(seen playbook.Seen) (int, error) {
	if p.taken == nil {
		p.taken = map[int]bool{}
	}
	name := p.masks.Text(seen.Task, mask.InReview)
	var reason error
	var nearest int
	// A task may have been renamed, but the entries of its own name are the likeliest.
	for _, byName := range []bool{true, false} {
		for _, other := range p.approved {
			if p.taken[other.Step] || other.Module != seen.Module || other.Host != seen.Host && !other.RunOnce || (other.Task == name) != byName {
				continue
			}
			err := other.Hold(p.run, seen, p.masks)
			if err == nil {
				p.taken[other.Step] = true
				p.foundDone = p.foundDone || (other.Status == playbook.Changes || other.Stopped != "") && seen.Status == playbook.Unchanged
				return other.Step, nil
			}
			if byName && reason == nil {
				reason, nearest = err, other.Step
			}
		}
	}
	p.taken[nearest] = true // It is not told again as skipped.
	return nearest, cmp.Or(reason, errors.New("this task of "+seen.Module+" is not in the approved plan"))
}

func label(host, task string) string {
	if host == "localhost" {
		return fmt.Sprintf("Task %q", task)
	}
	return fmt.Sprintf("Task %q on %s", task, host)
}
