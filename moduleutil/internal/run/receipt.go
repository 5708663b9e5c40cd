package run

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/view"
)

// A ledger keeps a run's receipt. That is written before each task that may write, and after it, so it is true however the
// run ends. This file has its runs, and records.go has what it says of each task.
type ledger struct {
	run *Run
	// lock keeps other runs of the plan waiting.
	lock *os.File
	// userKey is what the key of the receipt's results is made of, once that has been needed.
	userKey string
}

// open reads the receipt of the plan, and notes that this run has begun. approved is nil if the plan cannot be read.
func (l *ledger) open(approved *planfile.File) error {
	r := l.run
	if path := r.settings.Approved.Path; path != "" && !r.opening.IsCheck {
		l.lock = receipt.Lock(path, func() { fmt.Fprintln(os.Stderr, "Waiting for another apply or undo of this plan to end.") })
	}
	found, err := receipt.Read(r.settings.Receipt)
	if found != nil && approved != nil && found.Plan != approved.ID {
		found, err = l.displace(found, approved.ID)
	}
	isOwn := found != nil && (approved == nil || found.Plan == approved.ID)
	switch {
	case err != nil:
		return err
	case isOwn:
		r.receipt = found
		l.endRun(receipt.Interrupted, nil) // The last run's gate may have been killed.
	case r.settings.Undo && found != nil:
		return plain.Sentencef("The receipt %s is of the plan %s, and the plan to undo is %s, which no apply has taken here. "+
			"To undo the plan that was applied, put its file back.", r.settings.Receipt.Where("gantry_receipt"), plain.Line(found.Plan), approved.ID)
	case r.settings.Undo:
		return plain.Sentencef("There is no receipt of this plan at %s, so nothing tells what to undo. "+
			"The apply leaves it beside the plan: keep the two together.", r.settings.Receipt.Where("gantry_receipt"))
	default:
		r.receipt = receipt.New(cmp.Or(approved, &planfile.File{}))
	}
	l.beginRun(r.settings.Undo)
	return l.save()
}

// displace is for the receipt of another plan, which this run would write over. If that plan has written anything, its
// receipt is set aside, so that it can still be undone. It returns the one that was set aside before, if that is this
// plan's, and else the other.
func (l *ledger) displace(other *receipt.File, planID string) (*receipt.File, error) {
	r := l.run
	path := planfile.Beside(r.settings.Receipt.Path, ".previous.json")
	previous, _ := receipt.Read(planfile.Source{Path: path}) // One that is damaged serves no plan.
	isOwn := previous != nil && previous.Plan == planID
	var err error
	if other.State != receipt.NotApplied && !r.opening.IsCheck && (isOwn || !r.settings.Undo) {
		err = other.Keep(path)
	}
	if isOwn {
		return previous, err
	}
	return other, err
}

func (l *ledger) checkUnspent() error {
	if l.run.receipt != nil && l.run.receipt.State.IsSpent() {
		return plain.Sentencef("This plan has been undone, so it is spent. Make a new plan.")
	}
	return nil
}

func (l *ledger) beginRun(isUndo bool) {
	r := l.run
	action := "apply"
	if isUndo {
		action = "undo"
	}
	r.receipt.Runs = append(r.receipt.Runs, receipt.Run{Action: action, Began: r.config.Now().UTC(), Outcome: receipt.UnderWay})
}

// endRun gives the receipt's last run its outcome, unless it has one. cause may be nil.
func (l *ledger) endRun(outcome receipt.Outcome, cause error) {
	r := l.run
	if r.receipt == nil || len(r.receipt.Runs) == 0 {
		return
	}
	last := &r.receipt.Runs[len(r.receipt.Runs)-1]
	if last.Outcome != receipt.UnderWay {
		return
	}
	masks := r.masks()
	last.Outcome, last.Ended = outcome, r.config.Now().UTC()
	if cause != nil {
		last.Message = brief(masks.Text(cause.Error(), mask.InReview))
	}
	// The run may have shown a text to be secret after it was recorded.
	for _, record := range r.receipt.Records {
		record.Note = masks.Text(record.Note, mask.InReview)
		if record.Origin != nil {
			record.Origin.Withhold(masks)
		}
		if record.Status == receipt.Started && outcome != receipt.Succeeded && outcome != receipt.Refused {
			record.Status, record.Note = receipt.Failed, "The run ended before this task did."
		}
		if r.receipt.State != receipt.PartlyApplied {
			record.Result = ""
		}
	}
	l.note()
}

// brief returns the beginning of a masked message, on one line.
func brief(message string) string {
	message = strings.Join(strings.Fields(message), " ")
	if short := fmt.Sprintf("%.400s", message); short != message {
		return short + " [...]"
	}
	return message
}

// causeIn returns the first line of a module's message, and those that this introduces. The evidence after them may hold a
// container's log, in which nothing marks a secret.
func causeIn(message string) (cause string) {
	for line := range strings.Lines(message) {
		cause += line
		if !strings.HasSuffix(strings.TrimSpace(line), ":") {
			break
		}
	}
	return cause
}

// save writes the receipt. A run with --check and an ad-hoc command apply nothing, and leave none.
func (l *ledger) save() error {
	r := l.run
	if r.settings.Receipt.Path == "" || r.opening.IsCheck || len(r.opening.Playbooks) == 0 {
		return nil
	}
	return r.receipt.Write(r.settings.Receipt.Path, view.Receipt(r.receipt, view.CommentLimit))
}

// note is save for what has happened already, and cannot be stopped.
func (l *ledger) note() {
	if err := l.save(); err != nil {
		l.run.warn(err.Error())
	}
}

// artifact answers the event "receipt" with the value of the custom stat gantry_receipt, or nil if there is none.
func (l *ledger) artifact() (map[string]any, error) {
	r := l.run
	if r.receipt == nil || r.opening.IsCheck {
		return nil, nil
	}
	content, err := r.receipt.Encode()
	if err != nil {
		return nil, err
	}
	return planfile.Artifact(content)
}

// Close ends the receipt of a run that never reported its end, as one that was killed.
func (r *Run) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledger.endRun(receipt.Interrupted, nil)
	_ = r.ledger.lock.Close()
}

// stateAfter returns that of a plan whose apply has got through. hosts is nil without --limit.
func (l *ledger) stateAfter(hosts []string) receipt.State {
	r := l.run
	for _, task := range r.approved.Labels() {
		record := r.receipt.Of(task.Step)
		isElsewhere := hosts != nil && !slices.Contains(hosts, task.Host) && record.At.IsZero() && !task.Conditional
		// A rescue has dealt with a failure, or has taken the change back.
		isRescued := record.Target.IsDeployed() && r.pass.hasFailures && !record.IsFinished && record.Status != receipt.Started
		if task.MayChange() && task.MayRun == "" && (isElsewhere || isRescued) {
			return r.receipt.State
		}
	}
	return receipt.WhollyApplied
}
