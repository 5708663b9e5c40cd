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

// The receipt is written before each task that may write, and after it, so it is true however the run ends. This file has
// its runs. records.go has what it says of each task.

// openReceipt reads the receipt of the plan, and notes that this run has begun. approved is nil if the plan cannot be read.
func (r *Run) openReceipt(approved *planfile.File) error {
	if path := r.settings.Approved.Path; path != "" && !r.opening.IsCheck {
		r.lock = receipt.Lock(path, func() { fmt.Fprintln(os.Stderr, "Waiting for another apply or undo of this plan to end.") })
	}
	found, err := receipt.Read(r.settings.Receipt)
	isOwn := found != nil && (approved == nil || found.Plan == approved.ID)
	switch {
	case err != nil:
		return err
	case isOwn:
		r.receipt = found
		r.endRun(receipt.Interrupted, nil) // The last run's gate may have been killed.
	case r.isUndo() && found != nil:
		return plain.Sentencef("The receipt %s is of the plan %s, and a later plan run has replaced that with %s. "+
			"To undo the earlier one, put its file back.", r.settings.Receipt.Where("gantry_receipt"), plain.Line(found.Plan), approved.ID)
	case r.isUndo():
		return plain.Sentencef("There is no receipt of this plan at %s, so nothing tells what to undo. "+
			"The apply leaves it beside the plan: keep the two together.", r.settings.Receipt.Where("gantry_receipt"))
	default:
		r.receipt = receipt.New(cmp.Or(approved, &planfile.File{}))
	}
	r.beginRun(r.isUndo())
	return r.saveReceipt()
}

func (r *Run) checkUnspent() error {
	if r.receipt != nil && r.receipt.State.IsSpent() {
		return plain.Sentencef("This plan has been undone, so it is spent. Make a new plan.")
	}
	return nil
}

func (r *Run) beginRun(isUndo bool) {
	action := "apply"
	if isUndo {
		action = "undo"
	}
	r.receipt.Runs = append(r.receipt.Runs, receipt.Run{Action: action, Began: r.config.Now().UTC(), Outcome: receipt.UnderWay})
}

// endRun gives the receipt's last run its outcome, unless it has one. cause may be nil.
func (r *Run) endRun(outcome receipt.Outcome, cause error) {
	if r.receipt == nil || len(r.receipt.Runs) == 0 {
		return
	}
	last, masks := &r.receipt.Runs[len(r.receipt.Runs)-1], r.masks()
	if last.Outcome != receipt.UnderWay {
		return
	}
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
	r.noteReceipt()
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

// saveReceipt writes the receipt. A run with --check and an ad-hoc command apply nothing, and leave none.
func (r *Run) saveReceipt() error {
	if r.settings.Receipt.Path == "" || r.opening.IsCheck || len(r.opening.Playbooks) == 0 {
		return nil
	}
	return r.receipt.Write(r.settings.Receipt.Path, view.Receipt(r.receipt, view.CommentLimit))
}

// noteReceipt is saveReceipt for what has happened already, and cannot be stopped.
func (r *Run) noteReceipt() {
	if err := r.saveReceipt(); err != nil {
		r.warn(err.Error())
	}
}

// receiptArtifact answers the event "receipt" with the value of the custom stat gantry_receipt, or nil if there is none.
func (r *Run) receiptArtifact(struct{}) (map[string]any, error) {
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
	r.endRun(receipt.Interrupted, nil)
	_ = r.lock.Close()
}

// stateAfter returns that of a plan whose apply has got through. hosts is nil without --limit.
func (r *Run) stateAfter(hosts []string) receipt.State {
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
