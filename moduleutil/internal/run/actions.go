package run

import (
	"encoding/json"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
)

// In a gated run, each action of any collection begins with the event "action" and ends with "acted". Between
// them, one that the plan lists has "describe" and "admit".

// writeElsewhere lists the modules that claim check mode and ignore it, and write to neither AWS nor Kubernetes.
var writeElsewhere = []string{
	"community.general.imc_rest", "community.general.influxdb_query", "community.general.irc", "community.general.jenkins_credential",
	"community.general.mqtt", "community.general.github_release", "community.general.sendgrid", "community.general.twilio",
	"community.mongodb.mongodb_shutdown", "containers.podman.podman_container_exec", "containers.podman.podman_play",
}

// An Action is one attempt at one loop item of a task, with its arguments templated.
type Action struct {
	Task
	// IsOurs tells that our launcher runs it, and IsBuiltin that its module comes with ansible-core.
	IsOurs    bool           `json:"ours"`
	IsBuiltin bool           `json:"builtin"`
	Arguments map[string]any `json:"arguments"`
	// Item is the current item of the task's loop.
	Item any `json:"item"`
	// Step is the step that the task got on its first attempt. It is 0 on that attempt.
	Step int `json:"step"`
}

func (a Action) forSecrets() secret.Action {
	return secret.Action{
		Task: a.Name, Module: a.Module, IsOurs: a.IsOurs, IsBuiltin: a.IsBuiltin, NoLog: a.NoLog, Registers: a.Registers, Arguments: a.Arguments,
	}
}

// otherTask is a task of another collection that the plan lists.
type otherTask struct {
	judge.Seen
	position  Position
	registers []string
	// refusal is why the preflight did not run it.
	refusal string
}

// An action is the state of the one that a session's task has under way.
type action struct {
	Action
	// listed is nil until it has been described.
	listed  *otherTask
	machine string
	// logins holds the key of the login that it has for each kind of place.
	logins map[judge.PlaceKind]string
	// instead is the result that it gets without being run.
	instead map[string]any
	// followsChanges tells that it polls, in a check, after a task that would have changed something.
	followsChanges bool
}

// Instructions are the gate's answer to the events "action" and "admit". They tell Python whether and how to run the action.
type Instructions struct {
	// Describe asks for the event "describe", which another order follows. DescribeIfStopped asks for it only
	// if the module turns out to write.
	Describe          bool `json:"describe"`
	DescribeIfStopped bool `json:"describe_if_stopped"`
	// Run lets the action run. Guard has it run with the write guard, and Preview has it run as under --diff.
	Run     bool `json:"run"`
	Guard   bool `json:"guard"`
	Preview bool `json:"preview"`
	// SendResult asks for the whole result. Otherwise its flags and nulls are enough.
	SendResult bool `json:"send_result"`
	Step       int  `json:"step"`
}

func (s *Session) beginAction(a Action) (Instructions, error) {
	r := s.run
	if r.isCheck() && a.mayChange() && unknown.IsList(secret.AsJSON(a.Item)) {
		return Instructions{}, plain.Sentencef("This loop is over a list known after apply, so a plan cannot tell how often it runs.")
	}
	s.action = &action{Action: a, followsChanges: r.isCheck() && a.HasUntil && r.pass.hasChanges(func(Position, bool) bool { return true })}
	if r.phase == Preflight && a.Module == builtin+"pause" {
		s.action.instead = map[string]any{"changed": false, "user_input": ""}
	}
	s.scope.Begin(a.forSecrets())
	order := s.order()
	order.Describe = !a.IsOurs && a.mayChange() && !a.IsPreview
	return order, r.refusal
}

func (s *Session) order() Instructions {
	a, isCheck := s.action, s.run.isCheck()
	return Instructions{
		DescribeIfStopped: isCheck && !a.IsPreview && a.listed == nil,
		Run:               a.instead == nil && !a.ignoresCheckMode(),
		Guard:             !a.IsOurs && (isCheck || a.IsCheck),
		Preview:           a.listed != nil && isCheck && a.IsCheck,
		SendResult:        a.forSecrets().MayHoldSecrets(),
		Step:              a.Step,
	}
}

func (a *action) ignoresCheckMode() bool {
	onlyReads := a.Module == "community.general.github_release" && a.Arguments["action"] == "latest_release"
	return a.IsCheck && slices.Contains(writeElsewhere, a.Module) && !onlyReads
}

// A Description is the content of the event "describe": the inputs of another collection's action, which a plan records
// and an apply compares.
type Description struct {
	// Given is a [judge.Seen] with the arguments, keywords and folders, and whether it is unplanned.
	Given   json.RawMessage `json:"given"`
	Machine string          `json:"machine"`
	User    string          `json:"user"`
	// Registered holds the values in Given that Ansible itself knows to be secret.
	Registered []string `json:"registered"`
}

// describe returns the logins that Python must locate before it asks for the action to be admitted.
func (s *Session) describe(d Description) ([]Locator, error) {
	r, a := s.run, s.action
	switch {
	case r.approved != nil && len(r.opening.Playbooks) == 0:
		return nil, plain.Sentencef("A plan approves a playbook's run, so this ad-hoc command is refused. Unset GANTRY_APPROVED to run it ungated.")
	case mask.HoldsWithheld(string(d.Given)):
		return nil, plain.Sentencef("This task was given %s, which an earlier one returned in place of a secret.", mask.Withheld)
	}
	r.secrets.AddRegistered(d.Registered)
	s.scope.PassOn(string(d.Given))
	task := &otherTask{position: s.position, registers: a.Registers}
	if err := plain.Unmarshal(d.Given, &task.Seen); err != nil {
		return nil, err
	}
	if a.Step == 0 {
		a.Step = r.pass.nextStep()
	}
	isUnplanned := task.Unplanned
	task.Label, task.NoLog = a.label(a.Step, planfile.Ran), a.NoLog
	task.Unplanned, task.WhilePlanning = isUnplanned, r.isCheck() && !a.IsCheck
	a.listed, a.machine = task, d.Machine
	if !r.isCheck() {
		return []Locator{}, nil
	}
	return s.locators(d), nil
}

// admit decides on a described action. In a preflight, one with check_mode: false runs only if it was approved to.
func (s *Session) admit(struct{}) (Instructions, error) {
	p, a, task := s.run.pass, s.action, s.action.listed
	task.Places = map[judge.PlaceKind]plan.Target{}
	for kind, key := range a.logins {
		task.Places[kind] = p.places[key]
	}
	if earlier := p.others[a.Step]; earlier != nil { // Its retries share its entry.
		task.refusal = earlier.refusal
	} else if s.run.phase == Preflight && task.WhilePlanning {
		s.admitEarly(task)
	}
	switch {
	case task.refusal != "" && task.Unplanned:
		task.Status, a.instead = planfile.NotPreviewed, map[string]any{"changed": false, "skipped": true, "msg": task.refusal}
	case task.refusal != "":
		a.instead = map[string]any{"changed": false, "failed": true, "msg": task.refusal}
	}
	return s.order(), nil
}

func (s *Session) admitEarly(task *otherTask) {
	p, masks := s.run.pass, s.run.secrets.Masks()
	task.Discover(masks)
	step, err := p.Admit(task.Seen, p.admitted, masks)
	if err != nil {
		task.refusal = plain.Lines(masks.Text(err.Error(), mask.InReview))
		return
	}
	p.admitted[step], p.ranEarly = true, append(p.ranEarly, plain.Quoted(s.position.Name))
}

// An Outcome is the content of the event "acted", which reports the result of an action.
type Outcome struct {
	secret.Ending
	// Stopped is the call at which the write guard ended the module, if it did.
	Stopped  string   `json:"stopped"`
	Warnings []string `json:"warnings"`
	// Diff, Files and Content are set only if the action ran with [Instructions.Preview]. Files holds the files that it would
	// write, and Content what the plan records of each, by path.
	Diff    []judge.Diff   `json:"diff"`
	Files   []overlay.File `json:"files"`
	Content map[string]any `json:"content"`
	// RegisteredInContent holds the values in Content that Ansible itself knows to be secret.
	RegisteredInContent []string `json:"registered_in_content"`
}

// An ActionEnd is the gate's answer to an [Outcome]. It tells Python how to change the action's result, and whether to stop
// retrying.
type ActionEnd struct {
	// Result takes the place of the action's own, if it is not nil. Drop lists keys to take out of that.
	Result map[string]any `json:"result"`
	Drop   []string       `json:"drop"`
	// StopPolling makes this attempt the last, whatever `until` says.
	StopPolling bool `json:"stop_polling"`
}

func (s *Session) endAction(o Outcome) (ActionEnd, error) {
	a := s.action
	isStopped := a.instead == nil && (o.Stopped != "" || a.ignoresCheckMode())
	if isStopped {
		why := "its module ignores check mode"
		if o.Stopped != "" {
			why = "it was stopped before its call " + o.Stopped
		}
		a.instead = map[string]any{"skipped": true, "changed": false, "msg": "This task is not previewed: " + why + "."}
	}
	s.scope.End(a.forSecrets(), o.Ending)
	// What it waits for is only planned, and will not come.
	sequel := ActionEnd{Result: a.instead, Drop: []string{}, StopPolling: a.instead != nil || a.followsChanges && o.Result["failed"] != true}
	if a.listed == nil {
		return sequel, nil
	}
	switch {
	case isStopped:
		a.listed.Status, a.listed.Stopped = planfile.NotPreviewed, o.Stopped
	case a.instead == nil && !a.listed.WhilePlanning:
		a.listed.Status = a.statusOf(o.Result)
	}
	s.keep(o)
	if a.listed.Status == planfile.Changes && s.run.isCheck() {
		sequel.Drop = unassignedIn(o.Result)
	}
	return sequel, nil
}

// keep adds a listed action to the pass.
func (s *Session) keep(o Outcome) {
	p, a := s.run.pass, s.action
	a.listed.Diff, a.listed.Content = o.Diff, o.Content
	if o.Content != nil {
		s.run.secrets.AddRegistered(o.RegisteredInContent)
		s.scope.PassOn(secret.AsJSON(o.Content))
	}
	p.others[a.Step] = a.listed
	p.files.add(a.machine, o.Files)
	for _, text := range o.Warnings {
		if !a.NoLog {
			p.warnings = append(p.warnings, planfile.Warning{Step: a.Step, Text: text})
		}
	}
}

func (a *action) statusOf(result map[string]any) planfile.Status {
	// With creates or removes, these tell whether they would run, and nothing of what that would do.
	isCommand := a.Module == builtin+"command" || a.Module == builtin+"shell"
	switch isChanged := result["changed"] == true; {
	case a.IsCheck && (result["skipped"] == true || isCommand && isChanged):
		return planfile.NotPreviewed
	case isChanged:
		return planfile.Changes
	}
	return planfile.Unchanged
}

// unassignedIn returns the keys under which a module gives null as the ID of what it would create. A later task would
// take the null for an omitted option, and its plan would be refused only once the ID is real.
func unassignedIn(result map[string]any) []string {
	keys := []string{}
	for key, value := range result {
		if word := key[strings.LastIndex(key, "_")+1:]; value == nil && (word == "id" || word == "arn") {
			keys = append(keys, key)
		}
	}
	return keys
}
