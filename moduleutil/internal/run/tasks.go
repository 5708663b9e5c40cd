package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

const builtin = "ansible.builtin."

var (
	// setters lists the modules of ansible-core that set variables, and steering the others that only steer the play.
	setters  = []string{"include_vars", "set_fact"}
	steering = []string{
		"add_host", "assert", "debug", "fail", "gather_facts", "group_by", "include_role", "include_tasks", "meta", "pause", "set_stats", "setup",
		"validate_argument_spec",
	}
	// readers lists those that only read or wait. So do all modules whose names end in _info or _facts.
	readers = []string{"async_status", "find", "getent", "ping", "slurp", "stat", "wait_for", "wait_for_connection"}
)

// A Task describes a task of any collection on one host: its name, its module, and the keywords that matter to the gate.
type Task struct {
	Host string `json:"host"`
	Name string `json:"name"`
	// Module is the module's fully qualified name.
	Module string `json:"module"`
	// IsCheck tells that the task is in check mode. IsPreview tells that it, or a block or role around it, sets
	// check_mode: true.
	IsCheck   bool `json:"check"`
	IsPreview bool `json:"preview"`
	IsHandler bool `json:"handler"`
	// IsConditional marks a handler or a task under a condition.
	IsConditional bool `json:"conditional"`
	NoLog         bool `json:"no_log"`
	// IsReadOnly marks changed_when: false.
	IsReadOnly    bool `json:"read_only"`
	RunsOnce      bool `json:"run_once"`
	IgnoresErrors bool `json:"ignore_errors"`
	HasFailedWhen bool `json:"failed_when"`
	HasUntil      bool `json:"until"`
	// HasRescue tells that the task is in a block with a rescue.
	HasRescue bool `json:"rescued"`
	// InRescue tells that it is itself a task of a rescue.
	InRescue bool `json:"in_rescue"`
	// Registers lists the variables that get its result.
	Registers []string `json:"registers"`
}

// mayChange reports whether the task's module is one that a plan lists.
func (t Task) mayChange() bool {
	isReader := strings.HasSuffix(t.Module, "_info") || strings.HasSuffix(t.Module, "_facts") || t.isAmong(readers)
	return !isReader && t.Module != "gantry.deploy.k8s_log" && !t.onlySteers()
}

func (t Task) onlySteers() bool { return t.isAmong(steering) || t.setsVariables() }

func (t Task) setsVariables() bool { return t.isAmong(setters) }

func (t Task) isAmong(builtins []string) bool {
	name, isBuiltin := strings.CutPrefix(t.Module, builtin)
	return isBuiltin && slices.Contains(builtins, name)
}

func (t Task) shortName() string { return t.Module[strings.LastIndex(t.Module, ".")+1:] }

func (t Task) includes() bool {
	return strings.HasSuffix(t.Module, ".include_role") || strings.HasSuffix(t.Module, ".include_tasks")
}

func (t Task) label(step int, status planfile.Status, course planfile.Course) planfile.Label {
	return planfile.Label{
		Step: step, Host: t.Host, Task: t.Name, Module: t.Module, Status: status, ReadOnly: t.IsReadOnly, RunOnce: t.RunsOnce, Conditional: t.IsConditional,
		Course: course,
	}
}

// A NextTask is the content of the event "next task", which comes before Ansible forks a task off.
type NextTask struct {
	Name string `json:"text"`
	Line string `json:"line"`
}

// A Placement is the gate's answer to a [NextTask].
type Placement struct {
	Position Position `json:"position"`
	// Secrets lists those that Ansible's main process is yet to mask in its output.
	Secrets []string `json:"secrets"`
}

// nextTask gives the task its position. Handlers have none of their own.
func (s *Session) nextTask(next NextTask) (Placement, error) {
	p := s.run.pass
	for _, line := range slices.Compact([]string{next.Line, ""}) {
		p.begun[[2]string{next.Name, line}]++
	}
	at := Position{Name: next.Name, Line: next.Line, Occurrence: p.begun[[2]string{next.Name, next.Line}]}
	if approved := s.run.approved; approved != nil && approved.Stop != nil {
		at.IsPastStop = p.begun[[2]string{approved.Stop.Task, approved.Stop.Line}] >= approved.Stop.Occurrence
	}
	s.scope = s.run.secrets.NewScope()
	placement := Placement{Position: at}
	placement.Secrets, p.registered = s.run.secrets.DistinctiveSince(p.registered)
	return placement, nil
}

// nextPlay is given the pattern of a play's hosts.
func nextPlay(_ *Session, hosts Text) (struct{}, error) {
	if unknown.Any(hosts.Text) {
		return struct{}{}, plain.Sentencef("A plan cannot tell where this play runs, since its hosts are %s.", hosts.Text)
	}
	return struct{}{}, nil
}

// A TaskStart is the content of the event "task", which a task's fork sends first in a gated run.
type TaskStart struct {
	Task
	Position Position `json:"position"`
	// ID and Play identify the task and its play. Within identifies the blocks and includes around it, the innermost first.
	ID     string   `json:"id"`
	Play   string   `json:"play"`
	Within []string `json:"within"`
	// Turn is the same for the tasks of a play that its hosts may reach in any order.
	Turn string `json:"turn"`
	// Undoes is the Number of the [UndoTask] that it is, or 0.
	Undoes int `json:"undoes"`
	// AnswersTo lists the names by which a handler is notified, and Meta is what a task of the module meta does.
	AnswersTo []string `json:"answers_to"`
	Meta      string   `json:"meta"`
	// ForgivesCheck tells that its ignore_errors reads ansible_check_mode, so its author expects it to lack something in a check.
	ForgivesCheck bool `json:"forgives_check"`
	// Outcome is read before Ansible has templated any keyword.
	Outcome judge.OutcomeKeywords `json:"keywords"`
	// IsAlwaysCheck tells that the task is in check mode, and has no template that could take it out.
	IsAlwaysCheck bool          `json:"always_check"`
	Folders       judge.Folders `json:"folders"`
}

// TaskOrders are the gate's answer to a [TaskStart].
type TaskOrders struct {
	Bearings
	// HasUnknowns tells that the pass has made a placeholder, so that a template may meet one.
	HasUnknowns bool `json:"has_unknowns"`
	// AsReal tells that the task's templates must read ansible_check_mode as the real run will.
	AsReal bool `json:"as_real"`
	// IsSought tells that the task is to run whatever its conditions say.
	IsSought bool `json:"sought"`
}

func (s *Session) startTask(start TaskStart) (TaskOrders, error) {
	p := s.run.pass
	s.task, s.position, s.start, s.scope = start, start.Position, p.tick(), s.run.secrets.NewScope()
	s.inherited, s.hasRecordedFailure = course{}, false
	if s.run.isCheck() {
		s.inherited = p.flow.begin(start)
	}
	s.course, s.isUnplannable = s.inherited, false
	if s.inherited.include != nil {
		s.position = *s.inherited.include
	}
	// A handler finishes the changes before the stop, and no later stage would notify it.
	runs := !start.Position.IsPastStop && p.stop == nil || start.IsHandler
	if ends := strings.HasPrefix(start.Meta, "end_"); ends && s.course.MayRun != "" && !s.course.Aside {
		p.flow.mayEnd(start, course{Course: planfile.Course{MayRun: planfile.Condition}})
		runs = false
	}
	runs = runs && (start.Meta == "" || !s.course.Aside)
	asReal := start.IsAlwaysCheck && (!start.onlySteers() || start.includes())
	isTracing := s.run.phase == Tracing
	runs = runs && (!isTracing || !s.run.undoer.hasAllRoutes()) || s.run.phase == Undoing
	return TaskOrders{s.bearings(runs), p.Values.HasPlaceholders(), asReal, isTracing && s.run.undoer.isSought(start.Task)}, s.run.refusal
}

// nextItem begins an item of the task's loop, whose conditions are its own.
func nextItem(s *Session, _ struct{}) {
	if s.task.includes() && (s.course.isUnsure() || s.course.Guessed) { // The tasks of all items share one course.
		s.inherited = s.course
	}
	s.course = s.inherited
}

// folders returns those that may be elsewhere in another run.
func (s *Session) folders() judge.Folders {
	folders := maps.Clone(s.run.pass.tempFiles)
	maps.Copy(folders, s.task.Folders)
	return folders
}

// A TaskEnd is the content of the event "task ended". It reports the failure of a task, which may happen without any action
// being run.
type TaskEnd struct {
	Task
	// Failure is the message that it failed with, or nil.
	Failure *string `json:"failure"`
	// Items holds the items of the task's loop, and Included the names of the files or roles, if the task includes others.
	Items    []any `json:"items"`
	Included []any `json:"included"`
	// HasReadCheckMode is as in [Action].
	HasReadCheckMode bool `json:"read_check_mode"`
}

// endTask reports whether a task is to count as skipped instead.
func (s *Session) endTask(end TaskEnd) (skip bool, err error) {
	s.scope.PassOnValues(end.Items)
	switch {
	case end.Failure != nil:
		s.scope.PassOnValues(*end.Failure)
		return s.skipsFailure(end), nil
	case !s.run.isCheck() || !end.includes():
	case unknown.Any(end.Included):
		end.Failure = new("What this task includes is known only after apply: " + strings.Join(leavesOf(end.Included), ", "))
		s.noteFailure(end)
		return true, nil
	case s.course.recursesTooDeep(s.task.Position):
		s.run.pass.letRepeat(end.Host, s.course.firstStep)
		return true, nil
	default:
		s.course.isHidden = s.course.isHidden || end.HasReadCheckMode
		if s.course.MayRun != "" {
			s.course.include, s.course.includes = new(s.position), append(slices.Clone(s.course.includes), s.task.Position.Line)
			s.course.firstStep = cmp.Or(s.course.firstStep, s.run.pass.steps+1)
		}
		s.run.pass.flow.includes[[2]string{end.Host, s.task.ID}] = s.course
	}
	return false, nil
}

// skipsFailure notes that a task has failed, and reports whether it is to count as skipped.
func (s *Session) skipsFailure(end TaskEnd) bool {
	r := s.run
	switch {
	case r.phase == Tracing: // The tasks after it may still show their routes.
		return true
	case r.ledger.isRecheck() && !end.mayChange(): // It may only guard against running twice.
		return true
	case r.phase == Undoing:
		if u := s.undoing(); u != nil && !u.hasEnded {
			r.undoer.endTask(u, wire.Report{Failed: true, Message: end.shownFailure()})
		}
		return false
	case r.isCheck():
		return s.noteFailure(end)
	case r.pass.lacksResults && end.Module == builtin+"debug":
		return true
	}
	r.pass.hasFailures = true
	if r.ledger.isRecording() && !s.hasRecordedFailure {
		r.ledger.recordEnd(r.ledger.failedRecord(end.Task), true, "")
	}
	return false
}

// shownFailure returns the message of a task that has failed, as far as no_log allows.
func (e TaskEnd) shownFailure() string {
	if e.NoLog {
		return "It failed or was refused, and no_log hides why."
	}
	return *e.Failure
}

// letRepeat lets the tasks of other collections that a host may run from a step on do so any number of times.
func (p *pass) letRepeat(host string, from int) {
	for step, task := range p.others {
		task.Repeats = task.Repeats || step >= from && task.Host == host
	}
}

func (p *pass) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, planfile.Warning{Text: fmt.Sprintf(format, args...)})
}

func (s *Session) noteFailure(end TaskEnd) (skip bool) {
	p, failure := s.run.pass, planfile.Failure{Host: end.Host, Task: end.Name, Message: end.shownFailure()}
	// The real run would get past such a failure, so the plan is no whole one even if the playbook ignores or rescues it.
	s.isUnplannable = s.isUnplannable || unknown.Any(*end.Failure) && end.Module != builtin+"fail" && end.Module != builtin+"assert"
	mayEndStage := s.run.phase == Planning && s.mayEndStage(end)
	switch {
	case end.Module == builtin+"debug" && !end.HasFailedWhen: // It only prints, and what it prints is often missing from a check.
		p.warnf("The task %s cannot print in a check: %s", plain.Quoted(end.Name), failure.Message)
	case s.course.Aside && !s.isRefused():
		p.warnf("The task %s is not expected to run, and cannot be planned. If it does run, the apply refuses any change but a rollback: %s",
			plain.Quoted(end.Name), failure.Message)
	case mayEndStage && s.run.settings.Staged:
		failure.Task, failure.Line, failure.Occurrence = s.position.Name, s.position.Line, s.position.Occurrence
		p.stop = cmp.Or(p.stop, &failure)
	default:
		failure.Step = failedStep(s)
		p.failures, p.stagesMayHelp = append(p.failures, failure), p.stagesMayHelp || mayEndStage
		p.isIncomplete = p.isIncomplete || s.isUnplannable
		return false
	}
	return true
}

// failedStep returns the step of the module that the session's task has failed in, or else of its last one. It is 0 if
// the task has started none.
func failedStep(s *Session) int {
	last := s.listedStep
	for _, a := range s.attempts {
		if a.step != 0 && s.run.pass.ours[a.step].hasFailed {
			return a.step
		}
		last = max(last, a.step)
	}
	return last
}

// isRefused reports whether the approved plan has refused one of the modules that the session has launched.
func (s *Session) isRefused() bool {
	return slices.ContainsFunc(s.attempts, func(a *attempt) bool { return a.step != 0 && s.run.pass.ours[a.step].isRefused })
}

// mayEndStage reports whether a task may have failed only because the changes before it have not been made.
func (s *Session) mayEndStage(end TaskEnd) bool {
	for _, task := range s.run.pass.ours {
		if task.position == s.position && (task.isRefused || task.hasUnknownOption) {
			return false
		}
	}
	// No stage brings the result of a task that is never previewed.
	isForEver := func(text string) bool { return !s.run.pass.Values.OriginOf(text).Settles }
	return !isMisspelt(*end.Failure) && !slices.ContainsFunc(unknown.In(*end.Failure), isForEver) && (!end.IgnoresErrors || s.isUnplannable) && !end.IsHandler &&
		s.run.pass.hasChanges(func(at Position, isReadOnly bool) bool { return at != s.position && !isReadOnly })
}
