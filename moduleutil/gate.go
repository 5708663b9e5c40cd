package moduleutil

import (
	"fmt"
	"slices"
	"strings"
)

type gateOptions struct {
	// Fail before any change if the plan holds one of these actions. A replacement that is only
	// possible, and an action that is unknown, count as `replace`.
	Deny []Action
	// Resources that `deny` does not apply to, each a name, a kind or `kind/name` as the plan spells it.
	Allow []string
	// Apply the plan only if this is its `plan.digest`, as an earlier run in check mode returned it.
	// A task with nothing left to change succeeds whatever the digest.
	ExpectPlan *string `validate:"omitnil,min=1"`
}

// Guarded reports whether the task set deny or expect_plan, and so relies on an exact plan.
func (t *Task) Guarded() bool {
	return len(t.gate.Deny) > 0 || t.gate.ExpectPlan != nil
}

// Review makes plan part of the result and reports whether to apply it. The answer is no for an
// empty plan and in check mode, and an error where deny or expect_plan forbids the plan.
func (t *Task) Review(plan Plan) (apply bool, err error) {
	if err := t.Vet(plan); err != nil || plan.Empty() {
		return false, err
	}
	if t.CheckMode {
		t.MarkChanged()
	}
	return !t.CheckMode, nil
}

// Vet is [Task.Review] for a plan that this task will not apply itself: it never marks a change.
func (t *Task) Vet(plan Plan) error {
	report, err := t.keep(plan)
	if err != nil || plan.Empty() {
		return err
	}
	if denied := t.gate.denied(plan.Changes); len(denied) > 0 {
		return fmt.Errorf("deny forbids this plan, so it was not applied:\n%s\n"+
			"If that is intended, list the names or kinds under allow", strings.Join(denied, "\n"))
	}
	if expected := t.gate.ExpectPlan; expected != nil && strings.TrimSpace(*expected) != report.Digest {
		return fmt.Errorf("the plan is no longer the one in expect_plan, so it was not applied.\n%s"+
			"Review this plan, then run again with expect_plan: %s", report.masked(&t.masks).render(), report.Digest)
	}
	return nil
}

// Show makes plan part of the result, whatever deny and expect_plan say. It is for read-only modules.
func (t *Task) Show(plan Plan) error {
	_, err := t.keep(plan)
	return err
}

func (t *Task) keep(plan Plan) (*planReport, error) {
	digest, err := plan.digest()
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.plan = newPlanReport(plan, digest)
	t.target, _ = plan.Target.(Target)
	return t.plan, nil
}

// denied returns a line for each change that the gate forbids.
func (g gateOptions) denied(changes []Change) []string {
	var lines []string
	for _, change := range dangerousFirst(changes) {
		forbidden := slices.Contains(g.Deny, change.Action) || change.Action == Unknown && slices.Contains(g.Deny, Replace)
		exempt := slices.ContainsFunc(g.Allow, func(allowed string) bool {
			return allowed == change.Name || allowed == change.Kind || allowed == change.Kind+"/"+change.Name
		})
		if forbidden && !exempt {
			lines = append(lines, "  "+change.heading())
		}
	}
	return lines
}
