package moduleutil

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/wire"
)

// refusedLines is how much of a refused plan is shown. More would push the reason out of sight.
const refusedLines = 60

var errReread = errors.New("another task has written to the target while this one read it")

// admit has the run's gate review a plan, and reports whether the task is to leave it unapplied because an
// earlier run has applied it. refusal is the verdict of the task's own deny and expect_plan, and is returned too.
func (t *Task) admit(p Plan, report *plan.Report, refusal error) (isDone bool, err error) {
	t.target = t.publicTarget(p.Target)
	if !t.link.IsGated || !t.link.IsFollowed {
		return false, refusal
	}
	var review wire.Review
	if !p.Empty() && p.Origin != nil {
		review.Stays = p.Origin.Stays
		review.Origin, review.OriginSecrets, err = t.origin(p.Origin)
		if err != nil {
			return false, err
		}
	}
	shown := t.shown(*report).Assessed(t.target, p.Assess)
	review.Proposal, review.Drift = judge.Propose(p, shown), t.shown(plan.Report{Changes: p.Drift}).Changes
	review.Proposal.Module, review.Proposal.Checks, review.Proposal.Target = t.Module, t.CheckMode, t.target
	if p.Empty() {
		review.Proposal.Files, review.Proposal.Live = nil, nil
	}
	if !p.Empty() || t.link.MayHaveEntry(t.target) {
		review.Proposal.Options.Value, review.Proposal.FileUnknowns = t.meaning, t.files.Placeholders
	}
	if refusal != nil {
		review.Refusal = t.masks.Text(refusal.Error(), mask.InReview)
	}
	if report.Digest == "" {
		review.Basis = &t.basis
	}
	answer, err := t.link.Review(review)
	if answer.Digest != "" {
		t.mu.Lock()
		t.digest = func() string { return answer.Digest }
		t.mu.Unlock()
	}
	switch {
	case err != nil:
		return false, err
	case answer.ReadAgain:
		return false, errReread
	case answer.Fault != "":
		return false, errors.New(answer.Fault)
	case refusal != nil:
		return false, refusal
	}
	return t.obey(answer, shown)
}

func (t *Task) obey(answer wire.Answer, shown plan.Report) (isDone bool, err error) {
	switch answer.Ruling {
	case judge.Proceed:
		if answer.Stamp != "" && !t.CheckMode && t.endWriting == nil {
			t.endWriting = t.link.Jobs.BeginWriting(answer.Stamp)
		}
		t.release()
		return false, nil
	case judge.LeaveOut:
		t.Warnf("This task is left out: the approved plan has no change for it, and has already applied a later task to the same target.")
		fallthrough
	case judge.Skip:
		t.release()
		return true, nil
	}
	return false, fmt.Errorf("this change is not in the approved plan, so it was not applied: %s\n%s"+
		"If it is intended, make a new plan and have it approved", answer.Reason, firstLines(shown.Render(), refusedLines))
}

// release lets the launcher leave an async job that the gate has admitted. It stays with one in check mode,
// whose predictions later tasks need.
func (t *Task) release() {
	if t.link.IsJob && !t.CheckMode {
		t.relay.Say([]byte("{}"))
	}
}

// publicTarget returns a plan's target as the gate may know it. Anything but a [Target] may hold secrets, and
// is named by its hash.
func (t *Task) publicTarget(given any) Target {
	target, isTarget := given.(Target)
	switch {
	case !isTarget && t.link.IsFollowed:
		data, _ := plain.Marshal(given)
		return Target{Kind: t.Module, Name: plan.SlowHash(data, []byte(t.Module))[:16]}
	case t.link.IsGated:
		target.Name = t.masks.Text(target.Name, mask.Everywhere)
	}
	return target
}

// shown returns a plan as an entry or a refusal may show it.
func (t *Task) shown(report plan.Report) plan.Report {
	if t.NoLog {
		return report.Masked(&t.masks).WithoutValues()
	}
	return report.Masked(&t.masks)
}

func firstLines(text string, most int) string {
	lines := slices.Collect(strings.Lines(text))
	if len(lines) <= most {
		return text
	}
	return fmt.Sprintf("%s(and %s)\n", strings.Join(lines[:most], ""), plan.Counted(len(lines)-most, "more line"))
}

// sealReport returns the task's report for the gate, or "" if there is no gate. failure is the task's.
func (t *Task) sealReport(failure error, warnings []string) string {
	t.link.Note(func(report *wire.Report) {
		invalid, isInvalid := errors.AsType[*options.Error](failure)
		report.Failed, report.HasUnknownOption = failure != nil, isInvalid && invalid.HasUnknownOption
		report.Secrets, report.Files = t.masks.Own(), t.written
		report.HasWritten = t.changed && !t.CheckMode
		if !t.NoLog {
			report.Warnings = warnings
		}
		if !t.NoLog && failure != nil {
			report.Message = t.Printable(failure.Error())
		}
		for _, predicted := range t.predictions {
			report.Predictions = append(report.Predictions, predicted.masked(&t.masks))
		}
	})
	return t.link.End()
}
