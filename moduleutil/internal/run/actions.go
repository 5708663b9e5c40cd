package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/secret"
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
	// Unknowns lists the placeholders in the arguments, and in the keywords that affect what it does.
	Unknowns []string `json:"unknowns"`
	// HasReadCheckMode tells that a template of the task has read ansible_check_mode.
	HasReadCheckMode bool     `json:"read_check_mode"`
	Notifies         []string `json:"notifies"`
	// Machine and User say where its module runs.
	Machine string `json:"machine"`
	User    string `json:"user"`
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
	position Position
	// refusal is why it was not admitted.
	refusal string
	// entry is as in its action.
	entry   int
	effects plan.Effects
}

// An action is the state of the one that a session's task has under way.
type action struct {
	Action
	// listed is nil until it has been described.
	listed *otherTask
	// module is its latest start, if it is one of Gantry's and has been launched.
	module *attempt
	// instance tells it from every other action of the pass.
	instance string
	// logins holds the key of the login that it has for each kind of place.
	logins map[judge.PlaceKind]string
	// found holds the paths of the controller's files that it takes, by option. lacksSource tells that it is of
	// ansible-core, and that one of those files or its template is missing.
	found       map[string]string
	lacksSource bool
	// instead is the result that it gets without being run. isSkipped tells that this is because it cannot be previewed, and
	// failure holds its message if that showed only when it was run.
	instead   map[string]any
	isSkipped bool
	failure   string
	// isDisturbed tells that an earlier task would change what it acts on, which its preview does not see. followsWrite tells
	// that one would write its file, seen or not.
	isDisturbed, followsWrite bool
	// plannedRead is the known part of its result, if it reads a planned file.
	plannedRead map[string]any
	// pollsForChanges tells that it polls, in a check, after a task that would have changed something.
	pollsForChanges bool
	// isRunWhilePlanning tells that it has check_mode: false, or had it in the plan.
	isRunWhilePlanning bool
	// entry is the step of its entry in the approved plan, where that is known. isReplayed tells that instead is the result
	// which an earlier apply has got.
	entry      int
	isReplayed bool
}

// Instructions are the gate's answer to the events "action" and "admit". They tell Python whether and how to run the action.
type Instructions struct {
	// Describe asks for the event "describe", which another order follows. DescribeIfStopped asks for it only
	// if the module turns out to write.
	Describe          bool `json:"describe"`
	DescribeIfStopped bool `json:"describe_if_stopped"`
	// Find holds the names of the controller's files that the description must have, by option. Render asks for the text of
	// the action's template there.
	Find   map[string]string `json:"find"`
	Render bool              `json:"render"`
	// Run lets the action run. Guard has it run with the write guard, and Preview has it run as under --diff.
	Run     bool `json:"run"`
	Guard   bool `json:"guard"`
	Preview bool `json:"preview"`
	// Edits names the option of an editor's file, which must be given as earlier tasks would have left it.
	Edits string `json:"edits"`
	// MarkVariables asks for the event "variable" for each variable that the action sets.
	MarkVariables bool `json:"mark_variables"`
	// SendResult asks for the whole result. Otherwise its flags, message and path are enough.
	SendResult bool `json:"send_result"`
	Step       int  `json:"step"`
}

func (s *Session) beginAction(a Action) (Instructions, error) {
	r := s.run
	s.action = &action{Action: a, instance: fmt.Sprint(r.pass.tick())}
	s.scope.Begin(a.forSecrets())
	if r.isCheck() && !a.IsPreview {
		r.pass.leaveAsides(a.Host, s.course.scopes)
		if err := foresee(s); err != nil {
			s.isUnplannable = true
			return Instructions{}, err
		}
	}
	if (r.phase == Preflight || r.phase == Tracing) && a.Module == builtin+"pause" {
		s.action.instead = map[string]any{"changed": false, "user_input": ""}
	}
	isLeftOut := r.ledger.isRecheck() && a.IsConditional && a.mayChange() && !r.approved.HasTask(a.Host, a.Name)
	if isLeftOut {
		s.action.skip("only the finished apply has met its condition")
	}
	order := s.order()
	order.Describe = !a.IsOurs && a.mayChange() && !a.IsPreview && !isLeftOut
	return order, r.refusal
}

func (s *Session) order() Instructions {
	a, isCheck := s.action, s.run.isCheck()
	if a.instead == nil && a.ignoresCheckMode() {
		a.skip("its module ignores check mode")
	}
	order := Instructions{
		DescribeIfStopped: isCheck && !a.IsPreview && a.listed == nil,
		Find:              a.filesToRead(),
		Render:            a.Module == builtin+"template",
		Run:               a.instead == nil,
		Guard:             !a.IsOurs && (isCheck || a.IsCheck),
		Preview:           a.listed != nil && isCheck && a.IsCheck,
		MarkVariables:     isCheck && a.setsVariables() && (len(s.course.scopes) > 0 || a.HasReadCheckMode),
		SendResult:        a.forSecrets().MayHoldSecrets(),
		Step:              a.Step,
	}
	for _, option := range append(slices.Clone(pathOptions), "name") {
		if slices.Contains(editors, a.Module) && a.Arguments[option] != nil {
			order.Edits = cmp.Or(order.Edits, option)
		}
	}
	return order
}

func (a *action) ignoresCheckMode() bool {
	onlyReads := a.Module == "community.general.github_release" && a.Arguments["action"] == "latest_release"
	return a.IsCheck && slices.Contains(writeElsewhere, a.Module) && !onlyReads
}

// A Description is the content of the event "describe": the inputs of another collection's action, which a plan records
// and an apply compares.
type Description struct {
	// Given is a [judge.Seen] with the arguments, keywords and folders, and whether it is unplanned.
	Given json.RawMessage `json:"given"`
	// Found holds the paths of the files that [Instructions.Find] names, and Rendered the text of the action's template.
	// Unknown is set if one of those is known only after apply, and is its placeholder.
	Found    map[string]string `json:"found"`
	Rendered *string           `json:"rendered"`
	Unknown  string            `json:"unknown"`
	// Registered holds the values in Given and Rendered that Ansible itself knows to be secret.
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
	task := &otherTask{Seen: judge.Seen{Outcome: s.task.Outcome}, position: s.position}
	if err := plain.Unmarshal(d.Given, &task.Seen); err != nil {
		return nil, err
	}
	if a.Step == 0 {
		a.Step = r.pass.nextStep()
		r.pass.noteAside(a.Host, a.Step, s.course)
	}
	if d.Unknown != "" {
		a.skip("a file that it reads is known only after apply")
	}
	isUnplanned := task.Unplanned
	task.Label, task.NoLog, task.UnknownRead = a.label(a.Step, planfile.Ran, s.course.Course), a.NoLog, d.Unknown
	task.Unplanned, task.WhilePlanning = isUnplanned, r.isCheck() && !a.IsCheck && !a.isSkipped
	task.Folders, a.listed, a.found, a.isRunWhilePlanning = s.folders(), task, d.Found, task.WhilePlanning
	a.lacksSource = a.IsBuiltin && (len(d.Found) < len(a.filesToRead()) || a.Module == builtin+"template" && d.Rendered == nil)
	if err := readSources(s, d); err != nil {
		return nil, err
	}
	return s.locators(), nil
}

// readSources gives the session's listed action the content of the controller's files that it takes.
func readSources(s *Session, d Description) (err error) {
	reads := map[string]any{}
	for option, path := range d.Found {
		reads[option], err = readFiles(path)
		if err != nil {
			return fmt.Errorf("cannot read this task's %s: %w", option, err)
		}
	}
	if d.Rendered != nil {
		reads["template"] = *d.Rendered
	}
	s.action.listed.Reads = reads
	s.scope.PassOn(secret.AsJSON(reads))
	return nil
}

// admit decides on a described action. In the real run it needs an entry, and so does one with check_mode: false in a preflight.
func (s *Session) admit(struct{}) (Instructions, error) {
	p, a, task := s.run.pass, s.action, s.action.listed
	task.Places = map[judge.PlaceKind]plan.Target{}
	for kind, key := range a.logins {
		task.Places[kind] = p.places[key]
	}
	if earlier := p.others[a.Step]; earlier != nil { // Its retries share its entry.
		task.refusal, a.entry = earlier.refusal, earlier.entry
	} else if p.Plan != nil && (task.WhilePlanning || !p.IsCheck) {
		holdToPlan(s, task)
	}
	task.entry = a.entry
	switch {
	case task.refusal != "" && task.Unplanned:
		a.skip(task.refusal)
	case task.refusal != "" && p.IsCheck:
		a.instead = map[string]any{"changed": false, "failed": true, "msg": task.refusal}
	case task.refusal != "":
		p.refused = append(p.refused, plain.Quoted(s.run.secrets.Masks().Text(a.Name, mask.InReview)))
		a.instead = map[string]any{"changed": false, "failed": true, "msg": "This task is not as the approved plan has it, so it was not run: " +
			task.refusal + ".\nIf it is intended, make a new plan and have it approved."}
	}
	return s.order(), nil
}

func holdToPlan(s *Session, task *otherTask) {
	p, masks := s.run.pass, s.run.secrets.NewMasks()
	task.Discover(masks)
	entry, err := p.Admit(task.Seen, p.admitted, masks)
	if err != nil {
		task.refusal = plain.Lines(masks.Text(err.Error(), mask.InReview))
		return
	}
	p.admitted[entry.Step], s.action.isRunWhilePlanning, s.action.entry = true, entry.WhilePlanning, entry.Step
	if p.IsCheck {
		p.ranEarly = append(p.ranEarly, plain.Quoted(s.position.Name))
	} else if err := (rerun{s}).admit(entry); err != nil {
		task.refusal = err.Error()
	}
}
