package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

// The model test runs random histories of plans, applies, undos and other people's writes through the gate. The model
// knows one thing, which is who has written since each plan was made. From that alone it says what an apply must
// do: finish a plan that nobody has disturbed, and write nothing under any other. An undo likewise brings back what
// such a plan found, and leaves alone what anybody has written since.

var histories = flag.Int("histories", 10_000, "how many the model test runs, or a tenth of that with -short")

// A thing is one deployed value. Each playbook stops it and then deploys a version, so it has two entries for it.
type thing struct {
	id, value string
	// writes counts all of them. stamp and writer are what the last left, and at is when, or "" for a predicted one.
	writes            int
	stamp, writer, at string
	// isRestored tells that the last write was that of an undo.
	isRestored bool
}

// A kind is one way in which a service lets a plan pin a thing.
type kind func(found thing, change plan.Change) plan.Plan

var target = plan.Target{Kind: "thing", Name: "web", Region: "north"}

var kinds = map[string]kind{
	"with a revision and a stamp": func(found thing, change plan.Change) plan.Plan {
		own := plan.Plan{Target: target, Changes: []plan.Change{change}}
		if found.id != "" {
			own.Version = plan.Version{ID: found.id, Revision: strconv.Itoa(found.writes), Stamp: found.stamp}
		}
		return own
	},
	"with only its writers": func(found thing, change plan.Change) plan.Plan {
		change.Key, change.Version = "web", &plan.Version{ID: found.id}
		if found.id == "predicted" {
			change.Version.ID = ""
		}
		if found.id != "" {
			change.Writers = []string{found.writer + " at " + found.at}
		}
		return plan.Plan{Target: target, Changes: []plan.Change{change}}
	},
}

type approval struct {
	file                                *planfile.File
	version                             int
	reviewed                            string
	hasWritten, isFinished, isDisturbed bool
	// receipt is what its runs have left, if that is not lost. isUntraced tells that one was lost after a write.
	receipt              *receipt.File
	isUntraced, isUndone bool
}

type history struct {
	kind      kind
	chance    *rand.Rand
	live      thing
	earlier   string
	version   int
	approvals []*approval
	// hurdle is the task that the next apply fails at, counted from 1.
	hurdle int
	seen   map[string]int
}

func (h *history) write(into *thing, value, stamp, writer string) {
	*into = thing{id: into.id, value: value, writes: into.writes + 1, stamp: stamp, writer: writer, at: strconv.Itoa(into.writes + 1)}
	if into.id == "" {
		into.id = "made at " + into.at
	}
}

var errRefused, errStumbled = errors.New("refused"), errors.New("stumbled")

// play runs the playbook of a version in the session's pass. A check writes to a copy of the thing.
func (h *history) play(s *Session, version int) error {
	state := &h.live
	if s.run.isCheck() {
		state = new(h.live)
	}
	for task, value := range []string{fmt.Sprint("stopped for ", version), fmt.Sprint("version ", version)} {
		a, _ := s.begin(s.launchOf("localhost", strconv.Itoa(task)))
		own, change := plan.Plan{Target: target}, plan.Change{Action: plan.Add, Kind: "Thing", Fields: []plan.Field{{Path: "value", After: value}}}
		if state.id != "" {
			change.Action, change.Fields[0].Before = plan.Modify, state.value
		}
		if state.value != value {
			own = h.kind(*state, change)
		}
		own.Origin = &plan.Origin{Facts: state.value}
		answer := s.propose(a, value, own)
		switch {
		case answer.Ruling == judge.Refuse || answer.Fault != "":
			s.report(a, wire.Report{Failed: true})
			return fmt.Errorf("%w: %s%s", errRefused, answer.Reason, answer.Fault)
		case answer.Ruling != judge.Proceed || own.Empty():
		case a.checks:
			isNew := state.id == ""
			h.write(state, value, "", "us")
			state.at = unknown.Bare
			if isNew {
				state.id = "predicted"
			}
		case h.hurdle == task+1:
			s.report(a, wire.Report{Failed: true})
			return errStumbled
		default:
			h.earlier = state.value
			h.write(state, value, answer.Stamp, "us")
			s.report(a, h.written())
			continue
		}
		s.report(a, wire.Report{})
	}
	return nil
}

// written returns the report of a module that has just written the thing.
func (h *history) written() wire.Report {
	own := h.kind(h.live, plan.Change{})
	report := wire.Report{HasWritten: true, Left: plan.Version{ID: own.Version.ID, Revision: own.Version.Revision}}
	if change := own.Changes[0]; change.Key != "" {
		report.Traces = []receipt.Resource{{Key: change.Key, After: *change.Version, Writers: change.Writers}}
	}
	return report
}

var errSpent = fmt.Errorf("%w as spent", errRefused)

func (h *history) apply(a *approval) error {
	s := resume(a.file, a.receipt, false)
	a.receipt = s.run.receipt
	if s.run.ledger.checkUnspent() != nil {
		return errSpent
	}
	replayed := h.play(s, a.version)
	sequel, err := s.run.endPreflight(Ending{Succeeded: replayed == nil})
	if err != nil {
		return fmt.Errorf("%w: %v %v", errRefused, replayed, err) //nolint:errorlint // The cause may be nil.
	}
	if sequel.Runs {
		err = h.play(s, a.version)
	}
	_, _ = s.run.endPlaybooks(Ending{Succeeded: err == nil})
	return cmp.Or(err, s.run.failure)
}

// takeBack is the module's side of an undo. Without a version, only its last trace tells who has written the thing.
func (h *history) takeBack(s *Session, a *attempt, order *wire.Undo) wire.Report {
	var value string
	_ = json.Unmarshal(order.Facts, &value)
	own := h.kind(h.live, plan.Change{Action: plan.Modify, Kind: "Thing"})
	if change := own.Changes[0]; h.live.value == value {
		own = plan.Plan{Target: target}
	} else if change.Key != "" && (order.Resources == nil || !slices.Equal(order.Resources[0].Writers, change.Writers)) {
		return wire.Report{Unrestored: []string{"It has a hotfix."}}
	}
	answer := s.propose(a, nil, own)
	if answer.Fault != "" || own.Empty() {
		return wire.Report{Failed: answer.Fault != ""}
	}
	h.write(&h.live, value, answer.Stamp, "us")
	h.live.isRestored = true
	return h.written()
}

// undo takes a plan back, and returns what the model finds wrong with the outcome. hurdle is the task that it is killed before.
func (h *history) undo(a *approval) error {
	if a.receipt == nil || a.isUntraced || !a.hasWritten {
		return nil
	}
	before, s := h.live, resume(a.file, a.receipt, true)
	tasks, _ := s.run.endPlaybooks(Ending{Succeeded: true})
	for _, task := range tasks {
		if task.Number != h.hurdle {
			s.task.Undoes = task.Number
			attempt, _ := s.begin(s.launchOf("localhost", task.Name))
			if order, err := s.run.undoer.orderFor(attempt.undoing); err == nil {
				s.report(attempt, h.takeBack(s, attempt, order))
			}
			continue
		}
		a.isUndone = a.receipt.State.IsSpent()
		return nil
	}
	_, failure := s.run.finish(Ending{Succeeded: true})
	a.isUndone = true
	switch {
	case a.isDisturbed && h.live != before:
		return errors.New("an undo wrote over what somebody else had written")
	case !a.isDisturbed && (failure != nil || h.live.value != a.reviewed):
		return fmt.Errorf("an undisturbed undo left %q in the place of %q: %v", h.live.value, a.reviewed, failure) //nolint:errorlint // It may be nil.
	case h.live != before:
		h.seen["undone"]++
	}
	return nil
}

// attempt applies a plan, and returns what the model finds wrong with the outcome.
func (h *history) attempt(a *approval) error {
	before := h.live
	failure := h.apply(a)
	wrote := h.live != before
	switch {
	case a.isUndone && (wrote || !errors.Is(failure, errSpent)):
		return errors.New("a plan that was undone was not refused")
	case a.isUndone:
	case wrote && !a.isFinished && before.isRestored && before.value == fmt.Sprint("stopped for ", a.version):
		// Another plan's undo has put back just what this one had left, under the same writer's name.
	case a.isDisturbed && wrote && (before.value != a.reviewed || a.hasWritten):
		// Others may have put back exactly what was reviewed. That does not revive a plan that was applied.
		return errors.New("a write landed on a state that was not reviewed")
	case !a.isDisturbed && errors.Is(failure, errRefused):
		return fmt.Errorf("an undisturbed plan was %w", failure)
	case a.isFinished && wrote:
		return errors.New("a finished plan wrote again")
	case failure == nil && h.live.value != fmt.Sprint("version ", a.version):
		return errors.New("an apply succeeded without its version")
	case errors.Is(failure, errRefused):
		h.seen["refused"]++
	case wrote:
		h.seen["written"]++
	default:
		h.seen["unchanged"]++
	}
	a.isDisturbed, a.hasWritten, a.isFinished = a.isDisturbed && !wrote, a.hasWritten || wrote, a.isFinished || failure == nil
	return nil
}

// move makes one random move, and returns its name.
func (h *history) move() (name string, err error) {
	moves := []string{"plan", "plan", "plan", "hotfix", "apply", "apply", "apply", "apply", "interrupt", "interrupt", "old", "old", "roll back", "recreate"}
	moves = append(moves, "undo", "undo", "old undo", "cut an undo short", "lose a receipt")
	if h.approvals == nil {
		moves = moves[:4]
	}
	name, before := moves[h.chance.IntN(len(moves))], h.live
	var writer *approval
	h.hurdle = 0
	switch name {
	case "plan":
		h.version++
		s := start(nil)
		err = h.play(s, h.version)
		h.approvals = append(h.approvals, &approval{file: s.planned(), version: h.version, reviewed: h.live.value})
	case "hotfix":
		h.version++
		h.earlier = before.value
		h.write(&h.live, fmt.Sprint("version ", h.version), "", "them")
	case "roll back":
		h.write(&h.live, h.earlier, "", "them")
		h.earlier = before.value
	case "recreate":
		h.live.id = ""
		h.write(&h.live, before.value, "", "them")
	case "lose a receipt":
		if a := h.approvals[h.chance.IntN(len(h.approvals))]; !a.isUndone {
			a.receipt, a.isUntraced = nil, a.hasWritten
		}
	case "cut an undo short":
		h.hurdle = 1 + h.chance.IntN(2)
		fallthrough
	case "undo":
		writer = h.approvals[len(h.approvals)-1]
	case "old", "old undo":
		writer = h.approvals[h.chance.IntN(len(h.approvals))]
	case "interrupt":
		h.hurdle = 1 + h.chance.IntN(2)
		fallthrough
	case "apply":
		writer = h.approvals[len(h.approvals)-1]
	}
	if strings.Contains(name, "undo") {
		err = h.undo(writer)
	} else if writer != nil {
		err = h.attempt(writer)
	}
	for _, a := range h.approvals {
		a.isDisturbed = a.isDisturbed || h.live != before && a != writer
	}
	return name, err
}

func TestNoWriteLandsUnreviewedAndNoUndisturbedPlanIsRefused(t *testing.T) {
	const moves = 14
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	count := *histories / len(kinds)
	if testing.Short() {
		count /= 10
	}
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := map[string]int{}
			for number := range count {
				h := history{kind: kind, chance: rand.New(rand.NewPCG(seed, uint64(number))), seen: seen}
				var told []string
				for range moves {
					move, err := h.move()
					told = append(told, move)
					require.NoError(t, err, "history %d: %q", number, told)
				}
			}
			assert.Len(t, seen, 4, "applies must be refused, write and find nothing to do, and undos must write: %v", seen)
		})
	}
}
