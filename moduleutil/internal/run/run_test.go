package run

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/wire"
)

// This file drives a run as Python and the modules would, with no process, file or slow hash.

var testConfig = Config{
	EffectsOf: func(plan.Call) plan.Effects { return plan.Effects{} },
	Socket:    "/gate", Now: time.Now, UsersKey: func() string { return "key" },
	SlowHash: func(data, salt []byte) string {
		hash := sha256.Sum256(slices.Concat(salt, data))
		return string(hash[:])
	},
}

// start returns a session of a run that has just left the phase Starting. It plans if there is no approved plan.
func start(approved *planfile.File) *Session { return resume(approved, nil, false) }

// resume is start for a plan that may have a receipt, and may be undone.
func resume(approved *planfile.File, earlier *receipt.File, isUndo bool) *Session {
	r := New(testConfig)
	r.receipt, r.settings.Undo = earlier, isUndo
	r.opening = Opening{Playbooks: []string{"site.yml"}, IsCheck: approved == nil}
	if approved == nil {
		r.settings.PlanOut = "plan.json"
	}
	r.begin(approved)
	return r.Connect()
}

func (s *Session) planned() *planfile.File { return s.run.pass.assemble(true, s.run.masks()) }

// launchOf returns that of a task on the controller, in the mode of the session's pass.
func (s *Session) launchOf(host, name string) Launch {
	return Launch{Task: Task{Host: host, Name: name, IsCheck: s.run.isCheck()}, Machine: secret.Controller, IsNear: true}
}

// propose has the gate review a plan, whose task was given those options.
func (s *Session) propose(a *attempt, options any, own plan.Plan) wire.Answer {
	p := judge.Propose(own, plan.NewReport(own, "").Masked(&mask.Masker{}))
	p.Module, p.Checks, p.Target, p.Options.Value = "thing", a.checks, own.Target.(plan.Target), options
	p.Digest = fmt.Sprint(options, p.Version.ID, p.Version.Revision, own.Live)
	for _, change := range own.Changes {
		p.Digest += fmt.Sprint(change.Action, change.Fields, change.Version, change.Writers)
	}
	review := wire.Review{Proposal: p}
	if own.Origin != nil {
		review.Origin = &receipt.Origin{Facts: []byte(secret.AsJSON(own.Origin.Facts))}
	}
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	return a.review(review)
}

func (s *Session) report(a *attempt, report wire.Report) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	a.take(report)
	a.end()
}
