package judge

import (
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/planfile"
)

// A pairing is a task of this pass that would change something, and the entry that approves it.
type pairing struct {
	// step is the task's in this pass. start is set for one of Gantry's, and is the same for all items of its loop.
	step, start int
	host        string
	approved    planfile.Label
}

// pairings returns those of the tasks of Gantry's that have the records.
func (a *Approved) pairings(records []Record) (pairings []pairing) {
	for _, record := range records {
		if entry := a.byStep[record.Used]; entry != nil && !entry.Repeats {
			pairings = append(pairings, pairing{record.Step, record.Start, record.Host, entry.Label()})
		}
	}
	return pairings
}

// checkOrder returns the first task that comes after one which it was approved to come before. The items of one of
// Gantry's loops may take any order, since each names its own target.
func checkOrder(pairings []pairing) (host, task string, err error) {
	slices.SortFunc(pairings, func(a, b pairing) int { return a.step - b.step })
	var latest pairing
	latestOn := map[string]pairing{}
	for _, p := range pairings {
		if p.approved.Host != p.host && !p.approved.RunOnce { // It has taken the equal entry of another host.
			continue
		}
		own := latestOn[p.approved.Host]
		switch {
		case p.approved.Turn < latest.approved.Turn:
			own = latest
		case p.approved.Step > own.approved.Step:
			latest, latestOn[p.approved.Host] = p, p
			continue
		case p.start != 0 && p.start == own.start:
			continue
		}
		return p.host, p.approved.Task, fmt.Errorf("it was approved to run before %s, and would now run after it",
			lowerFirst(TaskLabel(own.host, own.approved.Task)))
	}
	return "", "", nil
}
