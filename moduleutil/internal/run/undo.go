package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/wire"
)

// An undo is one more pass. It has a task for each one that the receipt says has written, the latest first. Python runs
// those, and each starts the module of its task with the order to go back.

// An UndoTask tells Python of one task of an undo.
type UndoTask struct {
	// Number is its position among them, counted from 1.
	Number int    `json:"number"`
	Name   string `json:"name"`
	Host   string `json:"host"`
	Module string `json:"module"`
	NoLog  bool   `json:"no_log"`
	// Connection is that of its route. It is null for the controller, where the playbooks have shown no route.
	Connection json.RawMessage `json:"connection"`
}

// An undoing is the state of one such task.
type undoing struct {
	record              *receipt.Record
	route               *route
	hasEnded, hasFailed bool
	// isElsewhere tells that the route has led to another account or cluster. What the module saw there says nothing of the target.
	isElsewhere bool
}

// An undoer holds what a run needs in order to take tasks back.
type undoer struct {
	run *Run
	// routes holds that of each of Gantry's tasks, if the run may come to undo them.
	routes []*route
	// tasks holds those of the undo, once that has begun.
	tasks []*undoing
}

// checkSelection refuses an undo with flags that choose other tasks than the plan's. An undo would not heed them.
func (d *undoer) checkSelection(approved *planfile.File) error {
	if flags := d.run.opening.selection(); flags != "" && flags != approved.Made.Selection {
		return plain.Sentencef("An undo takes back all that the plan has written, so it cannot heed %s. Leave that out, or choose hosts with --limit.", plain.Line(flags))
	}
	return nil
}

// written returns the records of the tasks on the hosts that have written or may have, and are not undone, the latest
// first. hosts is nil for all of them.
func (d *undoer) written(hosts []string) []*receipt.Record {
	records := slices.Concat(d.run.receipt.Written(), slices.DeleteFunc(slices.Clone(d.run.receipt.Records), func(record *receipt.Record) bool {
		return record.Order != 0 || !record.IsUntraced
	}))
	return slices.DeleteFunc(records, func(record *receipt.Record) bool {
		isIdle := record.Status == receipt.LeftAlone && !record.IsUntraced
		return isIdle || record.GoesBack || record.Status == receipt.Undone || hosts != nil && !slices.Contains(hosts, record.Host)
	})
}

// toUndo returns those of them that have an origin to go back to. Once an earlier task on the same target is being undone,
// what a later one had to leave is not tried again: its origin is then a step forward.
func (d *undoer) toUndo(hosts []string) []*receipt.Record {
	return slices.DeleteFunc(d.written(hosts), func(record *receipt.Record) bool {
		return record.Origin == nil || record.Undo != nil && slices.ContainsFunc(d.run.receipt.Records, func(earlier *receipt.Record) bool {
			return earlier.Order < record.Order && earlier.Undo != nil && earlier.Undo.HasBegun && earlier.Target.Is(record.Target)
		})
	})
}

// begin starts the pass that takes back what the receipt has.
func (d *undoer) begin(hosts []string) []UndoTask {
	r := d.run
	r.beginUnderPlan(Undoing)
	tasks, masks := []UndoTask{}, r.masks()
	for _, record := range d.toUndo(hosts) {
		way, _ := d.routeTo(record, masks)
		way = cmp.Or(way, &route{Task: Task{Host: record.Host}, arguments: json.RawMessage("{}")})
		d.tasks = append(d.tasks, &undoing{record: record, route: way})
		tasks = append(tasks, UndoTask{
			Number: len(tasks) + 1, Name: "Undo: " + record.Task, Host: way.Host, Module: Task{Module: record.Module}.shortName(),
			NoLog: way.NoLog, Connection: way.connection,
		})
	}
	return tasks
}

// undoing returns that of the session's task, or nil if that is no task of an undo.
func (s *Session) undoing() *undoing {
	if all := s.run.undoer.tasks; s.task.Undoes > 0 && s.task.Undoes <= len(all) {
		return all[s.task.Undoes-1]
	}
	return nil
}

// undoArguments answers the event "undo arguments" with those that the session's task had, if this is its undo, and else with null.
func undoArguments(s *Session, _ struct{}) (json.RawMessage, error) {
	if u := s.undoing(); u != nil {
		return u.route.arguments, nil
	}
	return nil, nil
}

// orderFor returns what the module is told of the task that it takes back.
func (d *undoer) orderFor(u *undoing) (*wire.Undo, error) {
	r := d.run
	record := u.record
	facts, values := record.Origin.Known()
	switch {
	case facts == nil:
		return nil, errors.New("a secret is among the names that it wrote, and only the apply itself remembered those")
	case slices.ContainsFunc(d.tasks, func(later *undoing) bool { return later.hasFailed && later.record.Target.Is(record.Target) }):
		return nil, errors.New("a later task has written the same target, and its undo has failed")
	}
	order := &wire.Undo{
		Target: record.Target, Before: record.Before, Facts: facts, Values: values,
		Writer: r.approved.Stamp(record.Step), Login: u.route.login, Masked: r.approved.MaskedPaths(record.Step),
	}
	for _, later := range d.written(nil) {
		if later.Order > record.Order && later.Target.SharesPlace(record.Target) {
			order.Remaining = append(order.Remaining, later.Target)
		}
	}
	if record.HasWritten {
		order.After = record.After
	}
	last, keys := r.receipt.LastTraces(record.Target, record.Order), r.approved.KeysOf(record.Step)
	for _, trace := range record.Resources {
		keys = append(keys, trace.Key)
	}
	var latest []receipt.Resource
	for _, key := range keys {
		if trace, isWritten := last[key]; isWritten {
			latest = append(latest, trace)
		}
	}
	order.Resources = receipt.WithTraces(record.Resources, latest)
	return order, nil
}

// ruleOnUndo answers a module that is about to take a task back. From its first write on, the plan is spent.
func (a *attempt) ruleOnUndo(p judge.Proposal) wire.Answer {
	r, record := a.run, a.undoing.record
	a.undoing.isElsewhere = !record.Target.Is(p.Target)
	if err := r.approved.CheckUndo(r.receipt, record, p); err != nil {
		return wire.Answer{Fault: fmt.Sprintf("%s %s was not taken back: %s", p.Target.Kind, p.Target.Name, err)}
	}
	if !p.IsEmpty() && !r.isCheck() {
		record.Undo = new(*cmp.Or(record.Undo, &receipt.Undo{}))
		record.Undo.HasBegun, record.Undo.Unrestored = true, []string{"Its undo was cut short."}
		r.receipt.State = receipt.PartlyUndone
		r.ledger.note() // Going back matters more than its record.
	}
	return wire.Answer{Ruling: judge.Proceed, Stamp: r.approved.UndoStamp(record.Step)}
}

// endTask notes how a task of the undo has ended.
func (d *undoer) endTask(u *undoing, report wire.Report) {
	r := d.run
	masks, record := r.secrets.Masks(), u.record
	if u.isElsewhere {
		report.Kept, report.Unrestored = nil, nil
	}
	if report.Failed {
		report.Unrestored = append(report.Unrestored, cmp.Or(causeIn(report.Message), "It failed, and its task's output says why."))
	}
	for _, texts := range [][]string{report.Kept, report.Unrestored} {
		for i, text := range texts {
			texts[i] = brief(masks.Text(text, mask.InReview))
		}
	}
	undo := *cmp.Or(record.Undo, &receipt.Undo{})
	undo.At, undo.Kept, undo.Unrestored = r.config.Now().UTC(), report.Kept, report.Unrestored
	undo.Resources = receipt.WithTraces(undo.Resources, report.Traces)
	if report.HasWritten {
		undo.Version = report.Left
	}
	record.Undo, u.hasEnded, u.hasFailed = &undo, true, report.Failed
	if len(report.Unrestored) == 0 {
		record.Status, record.IsFinished = receipt.Undone, false
	}
	r.ledger.note()
}

// finish says what stays, and fails if anything that should have gone back has not.
func (d *undoer) finish(hosts []string) error {
	r := d.run
	undone, partly := 0, 0
	for _, u := range d.tasks {
		switch {
		case !u.hasEnded:
			d.endTask(u, wire.Report{Failed: true, Message: "The undo did not get to it."})
		case u.record.Status == receipt.Undone:
			undone++
		case u.record.Undo.HasBegun:
			partly++
		}
	}
	for _, record := range d.written(hosts) {
		if record.Origin == nil {
			record.Undo = withoutOrigin(record, r.config.Now().UTC())
		}
	}
	kept, unrestored := d.leftBehind(hosts)
	if slices.ContainsFunc(d.tasks, func(u *undoing) bool { return !u.isElsewhere }) || r.receipt.State.IsSpent() {
		r.receipt.State = receipt.WhollyUndone
		if unrestored != nil || len(d.toUndo(nil)) > 0 {
			r.receipt.State = receipt.PartlyUndone
		}
	}
	verb, opening := "Took back", "The undo could not restore these:"
	if r.isCheck() {
		verb, opening = "An undo would take back", "An undo could not restore these:"
	}
	count := plan.Counted(undone, "task")
	if partly > 0 {
		count += fmt.Sprintf(", and %d in part", partly)
	}
	r.say(fmt.Sprintf("%s %s.%s", verb, count, bulleted(" Left in place:", kept)), "")
	mayHaveWritten := func(record *receipt.Record) bool { return record.HasWritten || record.Order != 0 }
	if r.settings.Undo && !slices.ContainsFunc(r.receipt.Records, mayHaveWritten) {
		r.warn("No apply of this plan has changed anything. To undo the release before it, put the file of that release's plan back.")
	}
	if unrestored == nil {
		return nil
	}
	return plain.Sentencef("%s\nWhere the cause may pass, run gantry.deploy.undo again. For the rest, make a new plan.", bulleted(opening, unrestored))
}

// withoutOrigin returns what an undo says of a task that it has no way to take back.
func withoutOrigin(record *receipt.Record, now time.Time) *receipt.Undo {
	undo := &receipt.Undo{At: now}
	switch {
	case record.IsUntraced:
		undo.Unrestored = []string{"An earlier apply of this plan has written it, and the receipt of that one is lost."}
	case record.Target == plan.Target{}:
		undo.Kept = []string{"What a command or another collection's task does cannot be taken back."}
	default:
		undo.Kept = []string{"What this task does cannot be taken back."}
	}
	return undo
}

func (d *undoer) leftBehind(hosts []string) (kept, unrestored []string) {
	for _, record := range d.run.receipt.Records {
		if record.Undo == nil || hosts != nil && !slices.Contains(hosts, record.Host) {
			continue
		}
		for _, text := range record.Undo.Kept {
			kept = append(kept, judge.TaskLabel(record.Host, record.Task)+": "+text)
		}
		for _, text := range record.Undo.Unrestored {
			unrestored = append(unrestored, judge.TaskLabel(record.Host, record.Task)+": "+text)
		}
	}
	return slices.Compact(kept), slices.Compact(unrestored)
}

func bulleted(opening string, items []string) string {
	if items == nil {
		return ""
	}
	return opening + plain.Lines("\n- "+strings.Join(items, "\n- "))
}
