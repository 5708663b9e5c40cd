package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/settings"
	"gantry.deploy/moduleutil/internal/unknown"
)

const loadedLate = "This run is to write or apply a plan, but gantry.deploy was loaded only after it had begun, so tasks may have run " +
	"that no plan covers. Name the playbook gantry.deploy.plan or gantry.deploy.apply first on the command line, or " +
	"enable the callback gantry.deploy.plan with callbacks_enabled in ansible.cfg."

// An Opening is the content of the event "open", which describes a run before its first task.
type Opening struct {
	settings.Sources
	// Playbooks is empty for an ad-hoc command.
	Playbooks []string `json:"playbooks"`
	IsCheck   bool     `json:"check"`
	// IsLate tells that tasks may have run before Gantry was loaded.
	IsLate bool `json:"late"`
	// Flags holds the values of the flags that choose among the tasks.
	Flags map[string][]string `json:"flags"`
	// Ansible is the version of Ansible, and Root is the collection's folder.
	Ansible string `json:"ansible"`
	Root    string `json:"root"`
}

// Opened is the gate's answer to an [Opening]: the run's phase, and what Python must export and report during the run.
type Opened struct {
	Phase Phase `json:"phase"`
	// Export holds environment variables for the programs that tasks start.
	Export map[string]string `json:"export"`
	// Watched lists the variables that each task must report if it has them.
	Watched []string `json:"watched"`
	// Hint matches the name of each variable whose value must be reported when it is read.
	Hint string `json:"hint"`
	// KeepsRoutes asks for the connection of each of Gantry's tasks.
	KeepsRoutes bool `json:"keeps_routes"`
	// Unknowns tells how to follow unknown values.
	Unknowns Vocabulary `json:"unknowns"`
}

// open takes the run out of the phase Starting.
func (r *Run) open(opening Opening) (Opened, error) {
	r.opening = opening
	approved, err := r.prepare()
	if err != nil {
		return Opened{}, r.refuse(err)
	}
	r.begin(approved)
	opened := Opened{Phase: r.phase, Export: map[string]string{}, Watched: []string{settings.PlanOut}, Hint: mask.HintPattern}
	opened.Unknowns, opened.KeepsRoutes = vocabularyFor(r.approved), r.undoer.keepsRoutes()
	if r.settings.Approved == nil || r.settings.Path() != "" { // A plan that is given as content is large.
		opened.Watched = append(opened.Watched, settings.Approved)
	}
	if path := r.settings.Path(); path != "" {
		opened.Export[settings.OuterPlan] = path
		if opening.Playbook != "" { // An ansible-playbook that a task starts must not take itself for ungated.
			opened.Export[strings.ToUpper(settings.OfPlaybook[opening.Playbook])] = path
		}
	}
	if _, isSet := opening.Environment[strings.ToUpper(settings.Receipt)]; isSet { // Nor must it write to this run's receipt.
		opened.Export[strings.ToUpper(settings.Receipt)] = ""
	}
	if r.phase == Preflight {
		r.say("Checking the whole run against the approved plan.", "")
	}
	if r.phase == Tracing {
		r.say("Reading the playbook, to learn how each task connects.", "")
	}
	return opened, nil
}

// prepare finds the settings, voids the plan that the run is to replace, and returns the one that it is to apply.
func (r *Run) prepare() (approved *planfile.File, err error) {
	r.settings, err = settings.Find(r.opening.Sources)
	switch {
	case err != nil || r.settings.PlanOut == "" && r.settings.Approved == nil && !r.settings.Undo:
		return nil, err
	case r.settings.Undo && (r.settings.Approved == nil || len(r.opening.Playbooks) == 0):
		return nil, plain.Sentencef("gantry_undo is set, and that needs a playbook and the plan to undo in gantry_approved.")
	case r.settings.PlanOut != "" && !r.opening.IsCheck:
		return nil, plain.Sentencef("GANTRY_PLAN_OUT is set, so this run is to write a plan. Add --check.")
	case r.settings.PlanOut != "":
		err = planfile.Void(r.settings.PlanOut)
	}
	if err == nil && r.opening.IsLate {
		err = plain.Sentencef(loadedLate)
	}
	if err != nil || r.settings.Approved == nil {
		return nil, err
	}
	approved, err = r.config.Migration.Approved(*r.settings.Approved)
	if len(r.opening.Playbooks) > 0 {
		err = cmp.Or(err, r.ledger.open(approved))
	}
	if err != nil {
		return approved, err
	}
	if r.settings.Undo {
		return approved, r.undoer.checkSelection(approved)
	}
	if r.settings.Atomic && !approved.Atomic {
		return nil, plain.Sentencef("gantry_atomic is set, and the approved plan was made without it. Give it to the plan run, and plan again.")
	}
	return approved, cmp.Or(r.ledger.checkUnspent(), approved.CheckAge(r.settings.MaxAge, r.config.Now()))
}

// begin starts the first pass.
func (r *Run) begin(approved *planfile.File) {
	switch {
	case r.settings.PlanOut != "":
		r.phase, r.pass.IsCheck, r.pass.Hash = Planning, true, judge.NewHasher(r.pass.id, r.config.SlowHash)
	case approved == nil:
		r.phase = Ungated
		return
	default:
		r.approved, r.pass.Hash = judge.Approve(approved), judge.NewHasher(approved.ID, r.config.SlowHash)
		r.receipt = cmp.Or(r.receipt, receipt.New(approved))
		r.beginUnderPlan(firstUnderPlan(r.settings.Undo, r.opening.Playbooks))
	}
	r.secrets.AddEnvironment(r.opening.Environment)
}

func firstUnderPlan(isUndo bool, playbooks []string) Phase {
	switch {
	case isUndo:
		return Tracing
	case len(playbooks) == 0: // There is nothing to replay, and each task that may write is refused.
		return Applying
	}
	return Preflight
}

// beginUnderPlan starts a pass that knows nothing of the one before, but for its slow hashes.
func (r *Run) beginUnderPlan(phase Phase) {
	hash := r.pass.Hash
	r.phase, r.pass = phase, newPass()
	r.pass.Plan, r.pass.Hash, r.pass.IsCheck = r.approved, hash, r.isCheck()
	r.pass.Receipt, r.pass.IsRerun = r.receipt.Copy(), r.receipt.State != receipt.NotApplied
	r.pass.Values = &unknown.Table{Nonce: r.pass.id[:4], KeepsBase64: r.approved.IsMigrated}
}

// An Ending is the content of the events "preflight ended", "playbooks ended" and "finish". It says how a pass ended.
type Ending struct {
	// Succeeded tells that every host got through.
	Succeeded bool `json:"succeeded"`
	// IsInterrupted tells that a signal has cut it short.
	IsInterrupted bool `json:"interrupted"`
	// Hosts lists the hosts that --limit selects. It is nil without that flag.
	Hosts []string `json:"hosts"`
}

// A Sequel is the gate's answer to the event "preflight ended".
type Sequel struct {
	// Answers holds those to the prompts, so that the real run need not ask again.
	Answers []string `json:"answers"`
	// Runs is false if the playbooks are not to run.
	Runs bool `json:"runs"`
}

// endPreflight takes the run from Preflight to Applying, AlreadyApplied or Refused. Nothing that a replay finds stops an undo.
func (r *Run) endPreflight(end Ending) (Sequel, error) {
	p := r.pass
	if r.phase == Tracing {
		return Sequel{}, nil
	}
	for _, task := range p.others {
		if p.files.isOwnWork(task) {
			task.Overwrites = nil
		}
	}
	replay := judge.Replay{
		Others: p.seen(), Failed: p.failures, Succeeded: end.Succeeded && !p.isIncomplete, Aside: p.usedAside, Hosts: end.Hosts, Selection: r.opening.selection(),
	}
	for _, task := range p.ours {
		if task.isRefused {
			replay.Refused = append(replay.Refused, [2]string{task.Host, task.Name})
		}
	}
	refusals := p.Preflight(replay, r.masks())
	isApplied := r.ledger.isRecheck()
	if !isApplied {
		refusals = append(refusals, p.lostResults()...)
	}
	switch {
	case refusals == nil && isApplied:
		r.phase = AlreadyApplied
		r.say("This plan has been applied, and production is as it left it. Nothing runs again.", "")
		return Sequel{}, nil
	case refusals == nil:
		r.beginUnderPlan(Applying)
		return Sequel{Answers: append([]string{}, r.answers...), Runs: true}, nil
	case isApplied:
		return Sequel{}, r.refuse(plain.Sentencef("This plan has been applied, and production or the playbook has moved since. Nothing runs again.\n\n%s",
			strings.Join(refusals, "\n\n")))
	}
	ran := ""
	if p.ranEarly != nil {
		names := slices.Compact(slices.Sorted(slices.Values(p.ranEarly)))
		ran = fmt.Sprintf(" Only the approved tasks that run while planning have run: %s.", strings.Join(names, ", "))
	}
	return Sequel{}, r.refuse(plain.Sentencef("This run is not the one that was approved, so none of it was applied.%s\n\n%s",
		ran, strings.Join(refusals, "\n\n")))
}

// endPlaybooks comes before "finish" in a run under a plan. It returns the tasks of the undo, if one is to follow.
func (r *Run) endPlaybooks(end Ending) ([]UndoTask, error) {
	switch r.phase {
	case Tracing:
		if !end.IsInterrupted {
			return r.undoer.begin(end.Hosts), nil
		}
	case AlreadyApplied:
		r.ledger.endRun(receipt.Succeeded, nil)
	case Applying:
		r.failure = r.recap(end)
		if end.Succeeded && r.failure == nil {
			r.ledger.clearEarlierFailures(end.Hosts)
			r.receipt.State = r.ledger.stateAfter(end.Hosts)
			r.ledger.endRun(receipt.Succeeded, nil)
			break
		}
		r.ledger.endRun(outcomeOf(end), r.failure)
		if r.approved.Atomic && !r.isCheck() && len(r.opening.Playbooks) > 0 {
			r.say("The apply did not get through, and its plan is atomic. Taking back what it wrote.", "bright yellow")
			r.ledger.beginRun(true)
			return r.undoer.begin(end.Hosts), nil
		}
	}
	return nil, nil
}

func outcomeOf(failed Ending) receipt.Outcome {
	if failed.IsInterrupted {
		return receipt.Interrupted
	}
	return receipt.HasFailed
}

// Finished is the gate's answer to the event "finish".
type Finished struct {
	// Artifact is the plan of a plan run that succeeded.
	Artifact map[string]any `json:"artifact"`
	// HasMoreToCome tells that the run has applied a stage, and that another must follow.
	HasMoreToCome bool `json:"more_to_come"`
}

// finish ends the run.
func (r *Run) finish(end Ending) (Finished, error) {
	switch r.phase {
	case Planning:
		artifact, err := r.writePlan(end.Succeeded)
		return Finished{Artifact: artifact}, err
	case Applying, AlreadyApplied:
		return Finished{HasMoreToCome: r.approved.Stop != nil && len(r.opening.Playbooks) > 0}, r.failure
	case Undoing:
		err := r.undoer.finish(end.Hosts)
		if err == nil {
			r.ledger.endRun(receipt.Succeeded, nil)
		}
		r.ledger.endRun(outcomeOf(end), nil)
		return Finished{}, errors.Join(r.failure, err)
	}
	return Finished{}, r.refusal
}

// abandon voids the plan that a run was to write, where that run may never start.
func (r *Run) abandon(sources settings.Sources) (struct{}, error) {
	if found, err := settings.Find(sources); err == nil && found.PlanOut != "" {
		_ = planfile.Void(found.PlanOut) // A run that does start reports what is wrong.
	}
	return struct{}{}, nil
}

// TaskSettings are the settings that one task has among its own variables.
type TaskSettings struct {
	Variables []settings.Variable `json:"variables"`
	// Names lists the task's variables that begin with "gantry", if it is one of Gantry's tasks.
	Names []string `json:"names"`
}

// checkSettings fails a task of a refused run, and one with a setting that the run did not start with.
func (r *Run) checkSettings(task TaskSettings) (struct{}, error) {
	own, err := settings.Find(settings.Sources{Variables: task.Variables})
	isSame := own.Path() == r.settings.Path() && (r.opening.Playbook != "" || (own.PlanOut == "") == (r.settings.PlanOut == ""))
	err = cmp.Or(r.refusal, settings.CheckVariables(task.Names), err)
	if err != nil || own.PlanOut == "" && own.Approved == nil || isSame && r.isGated() {
		return struct{}{}, err
	}
	if own.PlanOut != "" && r.isCheck() {
		err = planfile.Void(own.PlanOut)
	}
	if r.opening.IsLate {
		return struct{}{}, cmp.Or(err, plain.Sentencef(loadedLate))
	}
	return struct{}{}, cmp.Or(err, plain.Sentencef("This task has a gantry_plan_out or gantry_approved that the run did not start with, "+
		"and a plan is for a whole run. Set it in the environment, with -e, in the inventory or in a play's vars, to one value."))
}

// selection returns the flags that chose among the tasks, as a command line would have them.
func (o Opening) selection() string {
	var words []string
	for _, name := range []string{"tags", "skip_tags", "start_at_task"} {
		if value := strings.Join(slices.Sorted(slices.Values(o.Flags[name])), ","); value != "" && value != "all" {
			words = append(words, "--"+strings.ReplaceAll(name, "_", "-")+"="+value)
		}
	}
	return strings.Join(words, " ")
}

// masks returns all that the run has shown to be secret.
func (r *Run) masks() *mask.Masker {
	masks := r.secrets.NewMasks()
	for _, step := range slices.Sorted(maps.Keys(r.pass.others)) {
		r.pass.others[step].Discover(masks)
	}
	return masks
}
