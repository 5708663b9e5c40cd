package run

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/settings"
	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

// A Launch is the content of the event "launch", which the launcher sends before it starts one of Gantry's modules.
type Launch struct {
	Task
	// Step is the step that the task got on its first attempt. It is 0 on that attempt.
	Step int `json:"step"`
	// Machine and User say where the module runs, and IsNear that it can reach the gate's socket from there.
	Machine string `json:"machine"`
	User    string `json:"user"`
	IsNear  bool   `json:"near"`
	IsJob   bool   `json:"job"`
	// Play identifies the task's play if all of that runs in check mode.
	Play      string          `json:"play"`
	Arguments json.RawMessage `json:"arguments"`
	// Connection is as in a route. It is sent if the run keeps those.
	Connection json.RawMessage `json:"connection"`
	// Keyword lists the names of the variables that the task's environment keyword sets.
	Keyword []string `json:"keyword"`
	// Registered holds the values in Arguments that Ansible itself knows to be secret.
	Registered []string `json:"registered"`
}

// Launched is the gate's answer to a [Launch].
type Launched struct {
	// Briefing is a [wire.Briefing] as JSON. Python passes it to the module without reading it.
	Briefing string `json:"briefing"`
	Ticket   int    `json:"ticket"`
	Step     int    `json:"step"`
	// Relay names the socket at which the module will wait for each answer, if Python must carry them.
	Relay string `json:"relay"`
	// Kept lists the secrets that the module is not told. Python masks them in what its result shows.
	Kept []string `json:"kept"`
}

// ourTask is a task of Gantry's on one host, in a run that checks, plans or applies. It holds what its last attempt left.
type ourTask struct {
	Task
	position Position
	start    int
	course   planfile.Course
	outcome  judge.OutcomeKeywords
	// options are those of its proposal, for a plan run.
	options any
	target  plan.Target
	// entry returns the task's addition to the plan. It is nil if there is none.
	entry    func() planfile.Entry
	drift    []plan.Change
	warnings []string

	isRefused, hasFailed, hasUnknownOption bool
	// last is the latest attempt.
	last *attempt
}

// An attempt is one start of a module.
type attempt struct {
	key  wire.Key
	run  *Run
	pass *pass
	// step is 0 for a module that later tasks learn nothing from, such as a lookup or a preview.
	step int
	// scope names the forecast that the module sees. It is empty if there is none.
	scope             string
	machine, user     string
	checks, isRelayed bool
	// readFrom and endedAt are times by the pass's clock. ended is closed when the launcher has seen the last of the module.
	readFrom, endedAt int
	ended             chan struct{}
	hasReported       bool
	// unknownKeys is as in its report.
	unknownKeys []string
	// settled is the step of the entry that has left it nothing to do.
	settled int
	// record is its task's in the receipt, and undoing is set instead if it takes a task back. Each of these may be nil.
	record  *receipt.Record
	undoing *undoing
	route   *route
	// notifies lists the handlers of its task, and answersTo the names by which that is notified itself.
	notifies, answersTo []string
	// replays is the record of the earlier apply that has finished its command, if one has.
	replays *receipt.Record
}

func (s *Session) launch(l Launch) (Launched, error) {
	r := s.run
	if err := cmp.Or(r.refusal, settings.CheckKeyword(l.Keyword)); err != nil {
		return Launched{}, err
	}
	a, briefing := s.begin(l)
	given := string(l.Arguments)
	if a.undoing != nil {
		order, err := r.undoer.orderFor(a.undoing)
		if err != nil {
			return Launched{}, err
		}
		briefing.Undo, given = order, given+secret.AsJSON(order.Values)
	}
	if l.IsCheck && len(r.pass.uploads) > 0 {
		briefing.Uploads = r.pass.uploadsFor(given)
	}
	if l.Machine != secret.Controller {
		for _, file := range slices.AppendSeq(slices.Clone(briefing.Files), maps.Values(briefing.Uploads)) {
			given += secret.AsJSON(string(file.Content))
		}
	}
	r.secrets.AddRegistered(l.Registered)
	s.scope.PassOn(given)
	var kept []string
	briefing.Secrets, kept = r.secrets.Share(l.Machine, given)
	text, err := plain.Marshal(briefing)
	return Launched{Briefing: string(text), Ticket: a.key.Ticket, Step: a.step, Relay: briefing.Relay, Kept: kept}, err
}

// begin notes an attempt, and returns its briefing but for the secrets.
func (s *Session) begin(l Launch) (*attempt, wire.Briefing) {
	r, p := s.run, s.run.pass
	isHeldBack := mustOnlyCheck(s, l)
	l.IsCheck = l.IsCheck || isHeldBack
	a := &attempt{
		key: wire.NewKey(len(r.attempts) + 1), run: r, pass: p, scope: l.Play, machine: l.Machine, user: l.User, checks: l.IsCheck,
		readFrom: p.tick(), ended: make(chan struct{}),
	}
	r.attempts, s.attempts = append(r.attempts, a), append(s.attempts, a)
	// Without --check, other plays change things, so what a play in check mode predicts holds within it alone.
	if r.isCheck() || r.isGated() {
		a.scope = wholeRun
	}
	// No run applies a task that is in check mode by itself, so it leaves no trace.
	isPreview := l.IsPreview || l.IsCheck && r.isGated() && !r.isCheck()
	if a.scope != "" && !isPreview {
		a.step = l.Step
		if a.step == 0 {
			a.step = p.nextStep()
			p.noteAside(l.Host, a.step, s.course)
		} else {
			p.forget(a.step)
		}
		p.ours[a.step] = &ourTask{Task: l.Task, position: s.position, start: s.start, course: s.course.Course, outcome: s.task.Outcome, last: a}
	}

	if s.action != nil {
		s.action.module, a.notifies, a.answersTo = a, s.action.Notifies, s.task.AnswersTo
	}
	if r.phase == Undoing {
		a.undoing = s.undoing()
	} else if r.undoer.keepsRoutes() && a.step != 0 {
		a.route = &route{Task: l.Task, connection: l.Connection, arguments: l.Arguments}
		r.undoer.routes = append(r.undoer.routes, a.route)
	}

	briefing := wire.Briefing{Key: a.key, IsJob: l.IsJob, IsGated: r.isGated(), IsFollowed: a.step != 0, Cache: r.cache[[2]string{l.Machine, l.User}]}
	briefing.KeepsLogin, briefing.IsRescue = a.route != nil, l.InRescue && r.isGated() && a.step != 0
	briefing.IsReplay, briefing.MustOnlyCheck = r.phase == Tracing, isHeldBack
	briefing.FollowsUnseenChanges = p.hasBlindChanges
	if briefing.IsRescue {
		briefing.Written, briefing.Modified = p.writtenTargets(), judge.Modifications(p.History)
	}
	if l.IsCheck && a.scope != "" {
		briefing.Files = p.files.on(l.Machine)
	}
	if r.approved != nil && r.isCheck() {
		briefing.Nonce = p.Values.Nonce
	}
	if r.approved != nil && a.step != 0 {
		briefing.PlanID, briefing.HasEntry = r.approved.ID, len(r.approved.EntriesOf(l.Host, l.Name)) > 0
	}
	if r.phase == Applying {
		briefing.Pass = p.id
	}
	mayAsk := briefing.IsGated && a.step != 0 || l.IsCheck && a.scope != ""
	a.isRelayed = mayAsk && (l.IsJob || !l.IsNear)
	if a.isRelayed {
		briefing.Relay, briefing.Index = "relay-"+rand.Text(), a.index()
	} else if mayAsk {
		briefing.Socket = r.config.Socket
		if (r.approved == nil || len(r.approved.Entries) == 0) && p.forecast(a.scope).isEmpty() {
			briefing.Index = &wire.Index{} // That spares the module a question.
		}
	}
	return a, briefing
}

// index lists what the module may ask about.
func (a *attempt) index() *wire.Index {
	var index wire.Index
	if a.checks {
		index = a.pass.forecast(a.scope).index()
	}
	if a.pass.Plan != nil && a.step != 0 {
		index.Targets = a.pass.Plan.Targets
	}
	if a.undoing != nil {
		index.Targets = []plan.Target{a.undoing.record.Target.At(plan.Target{})}
	}
	return &index
}

// attemptOf returns the one whose key sealed a message, and decodes the message.
func (r *Run) attemptOf(sealed string, message any) (*attempt, error) {
	ticket := wire.TicketOf(sealed)
	if ticket < 1 || ticket > len(r.attempts) {
		return nil, errors.New("a message to the gate is from no task of this run")
	}
	return r.attempts[ticket-1], r.attempts[ticket-1].key.Open(sealed, message)
}

// A ModuleEnd is the content of the event "module ended", which the launcher sends when a module has ended or continues as an
// async job.
type ModuleEnd struct {
	Ticket int `json:"ticket"`
	// Report is the module's [wire.Report], encrypted. It is empty if the module left none, as an async job that is
	// still running does.
	Report string `json:"report"`
	// HasFailed tells whether the module failed. It is used only if Report is empty.
	HasFailed bool `json:"failed"`
}

// endModule takes a module's report. It returns the new secrets that are no ordinary words, for Ansible to mask too.
func (r *Run) endModule(l ModuleEnd) (distinctive []string, err error) {
	a := r.attempts[l.Ticket-1]
	defer a.end()
	if l.Report == "" {
		a.conclude(l.HasFailed)
		return nil, nil
	}
	var report wire.Report
	if err := a.key.Open(l.Report, &report); err != nil {
		return nil, err
	}
	a.take(report)
	for _, found := range report.Secrets {
		if found.Distinctive {
			distinctive = append(distinctive, found.Value)
		}
	}
	return distinctive, nil
}

// take keeps what a module has reported.
func (a *attempt) take(report wire.Report) {
	p, account := a.pass, [2]string{a.machine, a.user}
	a.hasReported, a.unknownKeys = true, report.UnknownKeys
	a.run.secrets.Add(a.machine, report.Secrets...)
	if report.Cache != nil {
		cache := map[string]string{} // A briefing may still hold the old one.
		maps.Copy(cache, a.run.cache[account])
		maps.Copy(cache, report.Cache)
		a.run.cache[account] = cache
	}
	for name, values := range report.Assigned {
		for _, value := range values {
			p.Values.Record(unknown.Assigned(name, "").Source, value)
		}
	}
	if a.step == 0 || p.ours[a.step].last != a {
		return
	}
	if report.Review != nil {
		a.rule(*report.Review)
	}
	switch {
	case a.undoing != nil:
		a.run.undoer.endTask(a.undoing, report)
	case a.record != nil && a.run.ledger.isRecording():
		a.recordReport(report)
	}
	if a.route != nil {
		a.route.login = report.Login
	}
	task := p.ours[a.step]
	task.warnings, task.hasUnknownOption = report.Warnings, report.HasUnknownOption
	a.conclude(report.Failed)
	if !report.Failed {
		p.forecast(a.scope).add(a.step, a.machine, report)
	}
	if !a.run.isGated() {
		return
	}
	a.planFiles(report.Files)
	if record := p.record(a.step); record != nil && (record.Used != 0 || a.run.approved != nil) {
		record.Left = report.Left
		for _, key := range slices.Sorted(maps.Keys(report.Outputs)) {
			p.Values.Record(unknown.Source{Step: a.step, Key: key}, report.Outputs[key])
		}
	}
}

// conclude notes whether the task has failed. One that has adds nothing to a plan, but for what its guards refused.
func (a *attempt) conclude(hasFailed bool) {
	task := a.pass.ours[a.step]
	if task == nil || !hasFailed {
		return
	}
	task.hasFailed = true
	if task.entry != nil && !task.isRefused {
		task.entry, a.pass.record(a.step).Used = nil, 0
	}
}

// end lets the tasks go on that wait for this one.
func (a *attempt) end() {
	if a.endedAt == 0 {
		a.endedAt = a.pass.tick()
		close(a.ended)
	}
}
