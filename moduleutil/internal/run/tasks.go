package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

const builtin = "ansible.builtin."

// steering lists the modules of ansible-core that only steer the play, read or wait. So do all modules whose
// names end in _info or _facts.
var steering = []string{
	"add_host", "assert", "debug", "fail", "group_by", "include_vars", "meta", "pause", "set_fact", "set_stats",
	"include_role", "include_tasks", "validate_argument_spec", "async_status", "wait_for", "wait_for_connection",
	"find", "getent", "ping", "setup", "slurp", "stat",
}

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
	// Registers lists the variables that get its result.
	Registers []string `json:"registers"`
}

// mayChange reports whether the task's module is one that a plan lists.
func (t Task) mayChange() bool {
	name, isBuiltin := strings.CutPrefix(t.Module, builtin)
	return !strings.HasSuffix(name, "_info") && !strings.HasSuffix(name, "_facts") && (!isBuiltin || !slices.Contains(steering, name))
}

func (t Task) isOurs() bool { return strings.HasPrefix(t.Module, "gantry.deploy.") }

func (t Task) includes() bool {
	return strings.HasSuffix(t.Module, ".include_role") || strings.HasSuffix(t.Module, ".include_tasks")
}

func (t Task) label(step int, status planfile.Status) planfile.Label {
	return planfile.Label{
		Step: step, Host: t.Host, Task: t.Name, Module: t.Module, Status: status, ReadOnly: t.IsReadOnly, RunOnce: t.RunsOnce, Conditional: t.IsConditional,
	}
}

// nextTask gives the position of the task that Ansible is about to fork off. Handlers have none of their own.
func (s *Session) nextTask(name Text) (Position, error) {
	p := s.run.pass
	p.begun[name.Text]++
	at := Position{Name: name.Text, Occurrence: p.begun[name.Text]}
	if approved := s.run.approved; approved != nil && approved.Stop != nil {
		at.IsPastStop = p.begun[approved.Stop.Task] >= approved.Stop.Occurrence
	}
	s.scope = s.run.secrets.NewScope()
	return at, nil
}

// A TaskStart is the content of the event "task", which a task's fork sends first in a gated run.
type TaskStart struct {
	Position  Position `json:"position"`
	IsHandler bool     `json:"handler"`
}

// startTask reports whether the task is to be skipped, because the stage has ended.
func (s *Session) startTask(start TaskStart) (skip bool, err error) {
	s.position, s.scope = start.Position, s.run.secrets.NewScope()
	// A handler finishes the changes before the stop, and no later stage would notify it.
	return (start.Position.IsPastStop || s.run.pass.stop != nil) && !start.IsHandler, s.run.refusal
}

// A TaskEnd is the content of the event "task ended". It reports the failures and skips of a task, which may happen
// without any action being run.
type TaskEnd struct {
	Task
	// Failure is the message that it failed with, or nil.
	Failure *string `json:"failure"`
	// FalseCondition is the `when` that skipped it. Written then holds its arguments, as they are written.
	FalseCondition string         `json:"false_condition"`
	Written        map[string]any `json:"written"`
	// Items holds the items of the task's loop, if the task includes other tasks.
	Items []any `json:"items"`
}

// endTask reports whether a task that has failed is to count as skipped instead.
func (s *Session) endTask(end TaskEnd) (skip bool, err error) {
	s.scope.PassOnValues(end.Items)
	switch {
	case end.Failure != nil:
		s.scope.PassOnValues(*end.Failure)
		return s.run.isCheck() && s.noteFailure(end), nil
	case !s.run.isCheck() || end.FalseCondition == "":
	case strings.Contains(end.FalseCondition, "ansible_check_mode"):
		s.noteHidden(end)
	case end.isOurs() && end.mayChange():
		s.noteUndecided(end)
	}
	return false, nil
}

func (p *pass) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, planfile.Warning{Text: fmt.Sprintf(format, args...)})
}

func (s *Session) noteFailure(end TaskEnd) (skip bool) {
	p, failure := s.run.pass, planfile.Failure{Host: end.Host, Task: end.Name, Message: *end.Failure}
	if end.NoLog {
		failure.Message = "It failed or was refused, and no_log hides why."
	}
	mayEndStage := s.run.phase == Planning && s.mayEndStage(end)
	switch {
	case end.Module == builtin+"debug" && !end.HasFailedWhen: // It only prints, and what it prints is often missing from a check.
		p.warnf("The task %s cannot print in a check: %s", plain.Quoted(end.Name), failure.Message)
	case mayEndStage && s.run.settings.Staged:
		failure.Task, failure.Occurrence = s.position.Name, s.position.Occurrence
		p.stop = cmp.Or(p.stop, &failure)
	default:
		p.failures, p.stagesMayHelp = append(p.failures, failure), p.stagesMayHelp || mayEndStage
		return false
	}
	return true
}

// mayEndStage reports whether a task may have failed only because the changes before it have not been made.
func (s *Session) mayEndStage(end TaskEnd) bool {
	for _, task := range s.run.pass.ours {
		if task.position == s.position && (task.isRefused || task.hasUnknownOption) {
			return false
		}
	}
	// Of another collection's misspelt option, Ansible gives only this text. If it changes, the stage ends before
	// that task, which is in no plan and so does not run.
	isMisspelt := strings.Contains(*end.Failure, "Unsupported parameters for")
	return !isMisspelt && !end.IgnoresErrors && !end.IsHandler &&
		s.run.pass.hasChanges(func(at Position, isReadOnly bool) bool { return at != s.position && !isReadOnly })
}

// noteHidden is for a task whose condition keeps it out of check mode.
func (s *Session) noteHidden(end TaskEnd) {
	p := s.run.pass
	switch {
	case end.isOurs() && end.mayChange():
		p.warnf("Check mode skips the task %s, so the apply will refuse any change that it makes.", plain.Quoted(end.Name))
	case end.mayChange() || end.includes():
		// Its arguments are shown as they are written, since they may need what only a real run has.
		seen := judge.Seen{
			Label: end.label(p.nextStep(), planfile.NotPreviewed), NoLog: end.NoLog, Arguments: end.Written,
			Places: map[judge.PlaceKind]plan.Target{judge.Account: {}, judge.Cluster: {}},
		}
		p.others[seen.Step] = &otherTask{Seen: seen, position: s.position, registers: end.Registers}
	}
}

// noteUndecided warns of a skipped task whose condition reads the result of one that was not previewed.
func (s *Session) noteUndecided(end TaskEnd) {
	p := s.run.pass
	words := strings.FieldsFunc(end.FalseCondition, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, step := range slices.Sorted(maps.Keys(p.others)) {
		other := p.others[step]
		if other.Status == planfile.NotPreviewed && slices.ContainsFunc(other.registers, func(name string) bool { return slices.Contains(words, name) }) {
			p.warnf("The task %s is skipped for the result of %s, which a check does not run, so the apply will refuse any change that it makes. "+
				"If that one only reads, give it check_mode: false.", plain.Quoted(end.Name), plain.Quoted(other.Task))
		}
	}
}
