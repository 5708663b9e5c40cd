package run

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
)

// An Outcome is the content of the event "acted", which reports the result of an action.
type Outcome struct {
	secret.Ending
	// Stopped is the call at which the write guard ended the module, if it did.
	Stopped string `json:"stopped"`
	// Unknown is the placeholder of a file that the action needs and a check cannot give it.
	Unknown  string   `json:"unknown"`
	Warnings []string `json:"warnings"`
	// Diff and Files are set only if the action ran with [Instructions.Preview].
	Diff  []judge.Diff    `json:"diff"`
	Files []PreviewedFile `json:"files"`
	// HidesDiff marks a task with diff: false.
	HidesDiff bool `json:"hides_diff"`
}

// An ActionEnd is the gate's answer to an [Outcome]. It tells Python how to change the action's result, and whether to stop
// retrying.
type ActionEnd struct {
	// Result takes the place of the action's own, if it is not nil. Mark is added to either.
	Result map[string]any `json:"result"`
	Mark   *unknown.Mark  `json:"mark"`
	// StopPolling makes this attempt the last, whatever `until` says. IsRefused also overrules failed_when and ignore_errors.
	StopPolling bool `json:"stop_polling"`
	IsRefused   bool `json:"refused"`
	// IsSettled tells that the result stands, whatever failed_when and changed_when say. HasChanged makes it count as changed.
	IsSettled  bool `json:"settled"`
	HasChanged bool `json:"changed"`
	// KeepsResult asks for the item's last result in the event "item ended".
	KeepsResult bool `json:"keep_result"`
	// Secrets lists those that are new since the task's [Placement], for Ansible to mask in the result.
	Secrets []string `json:"secrets"`
}

func (s *Session) endAction(o Outcome) (ActionEnd, error) {
	r, a := s.run, s.action
	isCommand := a.isOurCommand() && a.module != nil
	if isCommand {
		rerun{s}.endCommand()
	}
	if a.isReplayed {
		o.Result = a.instead
	}
	s.scope.End(a.forSecrets(), o.Ending)
	switch {
	case a.instead != nil:
	case o.Stopped != "":
		a.skip("it was stopped before its call " + o.Stopped)
	case o.Unknown != "" && a.setsVariables():
		return ActionEnd{}, plain.Sentencef("The file of variables is known only after apply: it follows from %s.", o.Unknown)
	case o.Unknown != "":
		a.skip("a file that it reads is known only after apply")
	case r.isCheck() && (!a.IsOurs || !a.mayChange() && a.HasReadCheckMode) && o.Result["failed"] == true && mayFailOnlyInCheck(s, plain.Text(o.Result["msg"])):
		a.skip("it fails in check mode")
		a.failure = cmp.Or(plain.Text(o.Result["msg"]), plain.Text(o.Result["stderr"]), "no message")
	case r.isCheck() && o.Result["skipped"] == true && !a.IsOurs && !a.onlySteers():
		a.skip("check mode skips it")
	}
	if a.listed != nil {
		keep(s, o)
	}
	// What it waits for is only planned, and will not come.
	pollsInVain := isCommand && a.module.checks || !isCommand && a.pollsForChanges
	end := ActionEnd{Result: a.instead, StopPolling: a.instead != nil || pollsInVain && o.Result["failed"] != true}
	end.IsRefused, end.IsSettled = a.instead["failed"] == true, a.isReplayed
	// failed_when must not hide why the preflight has refused one of Gantry's tasks.
	if m := a.module; r.phase == Preflight && m != nil && m.step != 0 && r.pass.ours[m.step].isRefused {
		end.IsSettled = true
	}
	end.Secrets, _ = r.secrets.DistinctiveSince(r.pass.registered)
	end.KeepsResult = (s.record != nil || isCommand && a.module.record != nil) && len(a.Registers) > 0
	if a.instead == nil && o.Result["changed"] != true && o.Result["failed"] != true && (rerun{s}).owesChange() {
		end.HasChanged, o.Result["changed"] = true, true
	}
	if !r.isCheck() || a.IsPreview || end.IsRefused || a.instead == nil && o.Result["failed"] == true {
		return end, nil
	}
	return concludeCheck(s, o, end), nil
}

func (a *action) skip(why string) {
	a.instead, a.isSkipped = map[string]any{"skipped": true, "changed": false, "msg": "This task is not previewed: " + why + "."}, true
}

// mayFailOnlyInCheck reports whether the real run may well get past a module's failure, or go on after it.
func mayFailOnlyInCheck(s *Session, message string) bool {
	p, a := s.run.pass, s.action
	stageWouldHelp := s.run.settings.Staged && p.hasPreviewedChanges()
	switch {
	case a.IsPreview || isMisspelt(message) || a.Module == builtin+"fail" || a.Module == builtin+"assert":
		return false
	case unknown.Any(message), s.course.isUnsure(), a.HasReadCheckMode:
		return true
	case a.listed != nil && a.IsCheck && (a.IgnoresErrors || a.HasFailedWhen || a.HasRescue):
		return true
	}
	wouldChange := func(name string) bool {
		isPlanned := func(f plannedFile) bool {
			return f.machine == a.Machine && overlay.IsIn(s.resolve(a.Machine, name), f.Path)
		}
		return p.changedNames[name] || strings.ContainsAny(name, "/.") && slices.ContainsFunc(p.files, isPlanned)
	}
	return !stageWouldHelp && !a.onlySteers() && !a.lacksSource && (a.isDisturbed || slices.ContainsFunc(leavesOf(a.Arguments), wouldChange))
}

// keep adds a listed action to the pass.
func keep(s *Session, o Outcome) {
	p, a, task := s.run.pass, s.action, s.action.listed
	switch isChanged := o.Result["changed"] == true; {
	case a.isSkipped:
		task.Status, task.Stopped, task.Failure = planfile.NotPreviewed, o.Stopped, a.failure
		if a.NoLog && a.failure != "" {
			task.Failure = "no_log hides why."
		}
	case a.instead != nil || task.WhilePlanning:
	// With creates or removes, a command tells whether it would run, and nothing of what that would do.
	case a.IsCheck && (slices.Contains(programs, a.Module) && isChanged || a.isDisturbed && !isChanged || o.Result["failed"] == true):
		task.Status = planfile.NotPreviewed
	case isChanged:
		task.Status = planfile.Changes
	default:
		task.Status = planfile.Unchanged
	}
	task.MayDrift = p.IsCheck && task.Status == planfile.Unchanged && p.hasBlindChanges
	task.Diff, task.HidesDiff, task.Content = o.Diff, o.HidesDiff, map[string]any{}
	for _, file := range o.Files {
		if slices.Contains(copiers, a.Module) && file.differs() {
			task.Content[file.Path] = textOrHash(file.Content)
		}
	}
	if s.run.isCheck() && task.Status == planfile.Changes && !a.followsWrite {
		task.Overwrites = overwrittenBy(o, slices.Contains(copiers, a.Module))
	}
	if path := plain.Text(o.Result["path"]); a.Module == builtin+"tempfile" && path != "" && a.isRunWhilePlanning {
		p.tempFiles["tempfile "+a.Host+" "+a.Name] = path
	}
	if s.run.isCheck() {
		noteEffects(s)
	}
	p.others[a.Step], s.listedStep = task, a.Step
	p.IsRerun = p.IsRerun || p.IsCheck && p.Plan != nil && p.Plan.HasSettled(task.Seen)
	if p.IsCheck && p.Plan != nil {
		rerun{s}.foresee()
	}
	for _, text := range o.Warnings {
		if !a.NoLog {
			p.warnings = append(p.warnings, planfile.Warning{Step: a.Step, Text: text})
		}
	}
	if p.IsCheck {
		go task.Prehash(p.Hash, s.run.secrets.Masks())
	}
}

// concludeCheck passes on to later tasks what a check has learnt of an action, and what it has not.
func concludeCheck(s *Session, o Outcome, end ActionEnd) ActionEnd {
	p, a := s.run.pass, s.action
	trust, isChanged := trustIn(s, o), o.Result["changed"] == true
	origin := unknown.Origin{Label: "task " + s.task.Name, Step: a.Step, Settles: !a.isNeverPreviewed()}
	source := func() string { return p.Values.Begin(origin, a.instance) }
	if !a.mayChange() && !a.isSkipped {
		noteStaleRead(s, "module", a.Module)
	}
	if a.listed != nil {
		planWrites(s, o.Files, source)
		planUpload(s)
	}
	if a.listed != nil && a.listed.MayChange() && !a.listed.WhilePlanning {
		p.noteChange(a)
	}
	p.hasBlindChanges = p.hasBlindChanges || a.isOurCommand() && !a.IsReadOnly && trust == unknown.None

	from := s.course.Course
	if mayChange := trust == unknown.None && a.mayChange() && !a.IsReadOnly; mayChange && len(a.Notifies) > 0 {
		from.MayRun, isChanged = planfile.Handler, true
		// Only a change makes Ansible notify.
		if a.instead != nil || o.Result["changed"] != true {
			end.Result = map[string]any{"changed": true, "msg": "This task is not previewed, and may notify its handlers."}
		}
	}
	// With an unknown value it is planned for the worst case.
	isWorstCase := isChanged && (len(a.Unknowns) > 0 || a.listed != nil && unknown.Any(a.listed.Reads))
	if isWorstCase {
		from.MayRun = planfile.Handler
	}
	if isChanged {
		p.flow.notify(a.Host, a.Notifies, from)
	} else if a.listed != nil && a.listed.MayDrift {
		p.flow.notifyAside(a.Host, a.Notifies)
	}
	var hidden []string
	if isWorstCase {
		hidden = []string{"changed"}
	}
	if a.module != nil {
		hidden = append(hidden, a.module.unknownKeys...)
	}
	if len(a.Registers) == 0 || trust == unknown.All && len(s.course.scopes) == 0 && hidden == nil {
		return end
	}
	end.Mark = &unknown.Mark{Source: source(), Trust: trust, Known: a.certainties(trust), Hides: hidden, Scopes: s.course.scopes, Repeats: s.course.Repeats}
	if s.course.isUnlikely {
		end.Mark.Elsewhere = map[string]any{"changed": false, "skipped": true}
	}
	if trust == unknown.None && a.plannedRead != nil {
		end.Mark.Known = a.plannedRead
	}
	return end
}

// trustIn says how much of an action's result in a check is what the real run will give.
func trustIn(s *Session, o Outcome) unknown.Trust {
	p, a := s.run.pass, s.action
	isReader := !a.mayChange() && !a.onlySteers() || a.listed != nil && a.listed.WhilePlanning
	switch {
	case a.isSkipped || a.isDisturbed || a.pollsForChanges && isReader && !a.IsOurs || o.Result[unknown.MarkKey] == true:
		return unknown.None
	case a.listed != nil && (a.listed.Status == planfile.NotPreviewed || a.listed.WhilePlanning && unknown.IsVolatileCommand(a.commandLine())):
		return unknown.None
	case a.listed != nil && a.listed.Status == planfile.Changes:
		return unknown.Present
	case a.listed != nil && a.listed.MayDrift, isReader && (p.hasBlindChanges || a.pollsForChanges || !a.IsOurs && (!a.IsBuiltin || a.listed != nil) && p.hasPreviewedChanges()):
		return unknown.Guess
	}
	return unknown.All
}

// certainties returns the keys that the real run's result is sure to have, if the run goes on after the task.
func (a *action) certainties(trust unknown.Trust) map[string]any {
	known := map[string]any{"skipped": false}
	if trust == unknown.Guess {
		return nil
	}
	if !a.IgnoresErrors && !a.HasFailedWhen && !a.HasRescue && !a.HasReadCheckMode || trust != unknown.None {
		known["failed"] = false
		if slices.Contains(programs, a.Module) && a.Arguments["creates"] == nil || a.isOurCommand() {
			known["rc"] = 0
		}
	}
	if a.IsReadOnly || !a.mayChange() {
		known["changed"] = false
	}
	return known
}

// isNeverPreviewed reports whether a check cannot tell the action's result even when all before it has been applied.
func (a *action) isNeverPreviewed() bool {
	return a.isOurCommand() || slices.Contains(programs, a.Module) && a.IsCheck && a.Arguments["creates"] == nil && a.Arguments["removes"] == nil
}

// noteChange remembers what an action would change, since a later one that names the same is previewed without that.
func (p *pass) noteChange(a *action) {
	isFile := slices.Contains(slices.Concat(copiers, editors, []string{builtin + "file", builtin + "tempfile"}), a.Module)
	p.hasBlindChanges = p.hasBlindChanges || !isFile
	for _, name := range leavesOf(a.Arguments["name"]) {
		p.changedNames[name], p.changedOn[[2]string{a.Machine, name}] = true, true
	}
}

// readPlanned returns what the module stat or slurp would give for a file that an earlier task would have left, as far as
// that is known.
func readPlanned(module string, file *plannedFile) map[string]any {
	known := map[string]any{"changed": false, "failed": false, "skipped": false}
	switch {
	case file.Writer != "":
		return nil
	case module == builtin+"stat":
		known["stat"] = map[string]any{"exists": !file.IsRemoved}
	case module == builtin+"slurp" && !file.IsRemoved && !file.IsTooLarge && !file.isFolder:
		known["content"], known["encoding"] = base64.StdEncoding.EncodeToString(file.Content), "base64"
	default:
		return nil
	}
	return known
}

// Of another collection's misspelt option, Ansible gives only this text. If it changes, such a task counts as one that
// cannot be previewed, and the plan shows its message.
func isMisspelt(message string) bool { return strings.Contains(message, "Unsupported parameters for") }
