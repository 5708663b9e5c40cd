package moduleutil

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plan"
)

type guardOptions struct {
	// Fail before any change if the plan holds one of these actions. A replacement that is only
	// possible, and an action that is unknown, count as `replace`.
	Deny []Action
	// Resources that `deny` does not apply to, each a name, a kind or `kind/name` as the plan spells it.
	Allow []string
	// Apply the plan only if this is its `plan.digest`, as an earlier run in check mode returned it.
	// A task with nothing left to change succeeds whatever the digest.
	ExpectPlan *string `validate:"omitnil,min=1"`
}

// Apply reviews the plan and, if it is to be applied, calls write. It reports whether it called write. It does not for
// an empty plan, in check mode, or when a guard refuses the plan, which is an error. The module must then return without
// writing. If the plan was refused while another task was writing to the same target, the module's function is run
// again.
//
// The context that write gets passes [CheckWrite]. Most modules use [Converge], which calls Apply.
func (t *Task) Apply(ctx context.Context, p Plan, write func(ctx context.Context) error) (applied bool, err error) {
	if apply, err := t.Review(p); !apply {
		return false, err
	}
	go t.digest() // The result will need it, and the writes leave the processor idle.
	return true, write(reviewed(ctx))
}

// Guarded reports whether the task relies on an exact plan: it set deny or expect_plan, or the run
// writes or applies a playbook's plan.
func (t *Task) Guarded() bool {
	return len(t.guards.Deny) > 0 || t.guards.ExpectPlan != nil || t.link.IsGated
}

// Review makes the plan part of the result and reports whether to apply it. The answer is no for an
// empty plan and in check mode, and an error where a guard forbids the plan. Prefer [Task.Apply].
func (t *Task) Review(p Plan) (apply bool, err error) {
	report, err := t.keep(p)
	if err != nil {
		return false, err
	}
	isDone, err := t.admit(p, report, t.forbids(p, report))
	if isDone {
		return false, t.Show(Plan{Target: p.Target})
	}
	if err != nil || p.Empty() {
		return false, err
	}
	t.passed = p.Changes
	if t.CheckMode {
		t.MarkChanged()
	}
	return !t.CheckMode, nil
}

// Vet makes the plan part of the result, and returns an error if deny or expect_plan forbids it. It is for a plan that
// this task will not apply itself, so it never marks the task changed and adds nothing to a playbook's plan.
func (t *Task) Vet(p Plan) error {
	report, err := t.keep(p)
	if err != nil {
		return err
	}
	return t.forbids(p, report)
}

// Show makes the plan part of the result, whatever the guards say. It is for read-only modules.
func (t *Task) Show(p Plan) error {
	_, err := t.keep(p)
	return err
}

func (t *Task) keep(p Plan) (*plan.Report, error) {
	basis, err := plan.BasisOf(p)
	if err != nil {
		return nil, err
	}
	if order := t.link.Undo; order != nil {
		p = withApprovedMasks(p, order.Masked)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Unless expect_plan needs it, a slow digest waits for the gate or the result, since a later plan may take this one's place.
	t.plan, t.basis, t.digest = plan.NewReport(p, ""), basis, sync.OnceValue(basis.Digest)
	if t.guards.ExpectPlan != nil || p.Empty() {
		t.plan.Digest = t.digest()
	}
	t.plan.Discover(&t.masks)
	return t.plan, nil
}

// hasChanges reports whether the plan in the result changes anything.
func (t *Task) hasChanges() bool { return len(t.plan.Changes)+len(t.plan.Settings) > 0 }

// CheckReviewed checks changes that a server lists only after the reviewed plan has begun to be applied. It returns an
// error if deny forbids any, or if a person approved the plan and they go beyond it.
func (t *Task) CheckReviewed(changes []Change) error {
	if err := t.CheckDeny(changes); err != nil || t.guards.ExpectPlan == nil && t.PlanID() == "" {
		return err
	}
	if err := judge.WithinReviewed(t.passed, changes, &t.masks); err != nil {
		return fmt.Errorf("the changes turned out to go beyond the approved plan, so they were not made: %w", err)
	}
	return nil
}

// CheckDeny returns an error if deny forbids any of the changes.
func (t *Task) CheckDeny(changes []Change) error {
	if denied := t.guards.denied(changes); len(denied) > 0 {
		return fmt.Errorf("deny forbids this plan, so it was not applied:\n%s\n"+
			"If that is intended, list the names or kinds under allow", strings.Join(denied, "\n"))
	}
	return nil
}

// forbids returns an error if deny or expect_plan forbids the plan.
func (t *Task) forbids(p Plan, report *plan.Report) error {
	if p.Empty() {
		return nil
	}
	if len(t.emptyGuards) > 0 && !t.CheckMode {
		return fmt.Errorf("%s came out empty and would guard nothing, so the plan was not applied. "+
			"To do without it, leave it out or use omit", t.emptyGuards[0])
	}
	if err := t.CheckDeny(p.Changes); err != nil {
		return err
	}
	if expected := t.guards.ExpectPlan; expected != nil && strings.TrimSpace(*expected) != report.Digest {
		return fmt.Errorf("the plan is no longer the one in expect_plan, so it was not applied.\n%s"+
			"Review this plan, then run again with expect_plan: %s", report.Masked(&t.masks).Render(), report.Digest)
	}
	return nil
}

// denied returns a line for each change that deny forbids.
func (g guardOptions) denied(changes []Change) []string {
	var lines []string
	for _, change := range plan.DangerousFirst(changes) {
		forbidden := slices.Contains(g.Deny, change.Action) || change.Action == Unknown && slices.Contains(g.Deny, Replace)
		exempt := slices.ContainsFunc(g.Allow, func(allowed string) bool {
			return allowed == change.Name || allowed == change.Kind || allowed == change.Kind+"/"+change.Name
		})
		if forbidden && !exempt {
			lines = append(lines, "  "+change.Heading())
		}
	}
	return lines
}

// noteEmptyGuards finds the guards whose variable came out empty, which parsing takes for omitted.
func (t *Task) noteEmptyGuards(args map[string]any) {
	for _, name := range []string{"deny", "expect_plan"} {
		if value, given := args[name]; given && (value == nil || value == "") {
			t.emptyGuards = append(t.emptyGuards, name)
			t.Warnf("%s is empty, so a real run of this task changes nothing. To do without it, leave it out or use omit.", name)
		}
	}
}
