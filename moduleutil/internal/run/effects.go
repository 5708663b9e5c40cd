package run

import (
	"slices"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/wire"
)

// noteEffects works out what the session's listed action would remove and create. Later tasks then expect what it creates.
func noteEffects(s *Session) {
	p, a, task := s.run.pass, s.action, s.action.listed
	call := plan.Call{Module: task.Module, Arguments: task.Arguments, Files: task.Reads}
	if slices.Contains(programs, task.Module) {
		call.Words = wordsOf(commandLineOf(task.Arguments))
	}
	task.effects = s.run.config.EffectsOf(call)
	if !task.MayChange() {
		return
	}
	var report wire.Report
	for _, created := range task.effects.Creates {
		target := wire.Created(created.Kind, created.Name).At(task.Places[judge.Account])
		report.Predictions = append(report.Predictions, wire.Prediction{Target: target, State: []byte("true")})
	}
	if report.Predictions != nil {
		p.forecast(wholeRun).add(a.Step, a.Machine, report)
	}
}

// withEffects returns the task's entry with its namespace and what it removes. Under no_log only the kinds are shown.
func (t *otherTask) withEffects(entry planfile.Other, masks *mask.Masker) planfile.Other {
	shown := func(text string) string {
		if t.NoLog {
			return ""
		}
		return masks.Text(text, mask.InReview)
	}
	entry.IsForCluster, entry.Namespace = t.effects.IsForCluster, shown(t.effects.Namespace)
	for _, c := range t.effects.Removes {
		if t.Status != planfile.Unchanged {
			removal := planfile.Change{Action: c.Action, Kind: masks.Text(c.Kind, mask.InReview), Name: shown(c.Name), Namespace: shown(c.Namespace), Dangers: c.Dangers}
			entry.Removes = append(entry.Removes, removal)
		}
	}
	return entry
}
