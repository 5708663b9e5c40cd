package run

import (
	"crypto/rand"
	"encoding/hex"
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A pass holds what the tasks of one pass over the playbooks have done.
type pass struct {
	// id becomes that of the plan, in a plan run.
	id string
	// History is the part that the judge reads.
	judge.History
	// steps counts the tasks that have a step: Gantry's, and those of other collections that a plan lists.
	steps int
	// clock counts the starts and ends of Gantry's modules, which tells which of them overlapped.
	clock int
	// begun counts the tasks that Ansible has started, by name and line, and by name alone.
	begun map[[2]string]int

	ours      map[int]*ourTask
	others    map[int]*otherTask
	forecasts map[string]*forecast
	files     plannedFiles
	// uploads holds the last of each object in S3.
	uploads map[string]upload
	// places holds the accounts and clusters that logins lead to, by a key for the login.
	places map[string]plan.Target
	// tempFiles holds the paths that tasks of the module tempfile have made while planning, which each pass has others of.
	tempFiles judge.Folders

	flow flow
	// asides holds the tasks whose predictions are yet to be taken back, and usedAside the entries of those that have been.
	asides    []aside
	usedAside map[int]bool
	// changedNames holds the names of what tasks would change, and changedOn those of other collections' tasks, by machine.
	changedNames map[string]bool
	changedOn    map[[2]string]bool
	// hasBlindChanges tells that a task would change something whose new state no later task sees.
	hasBlindChanges bool

	warnings []planfile.Warning
	failures []planfile.Failure
	// stagesMayHelp tells that a task failed which gantry_staged would have ended the plan before.
	stagesMayHelp bool
	// isIncomplete tells that a task could not be planned, though its host has gone on.
	isIncomplete bool
	// stop is where a staged plan ends, once this pass has come there.
	stop *planfile.Failure

	// admitted holds the entries under which tasks of other collections have run. ranEarly holds the names of those that a
	// preflight has run, and refused those of the tasks that the real run has refused.
	admitted          map[int]bool
	ranEarly, refused []string

	// failed holds the receipt's records whose tasks have failed in this pass.
	failed map[*receipt.Record]bool
	// claimed holds the receipt's records that the real run has come to, and jobs those of its async jobs by their IDs.
	claimed map[*receipt.Record]bool
	jobs    map[string]*receipt.Record
	// commandRecords holds the record of each of Gantry's commands, by its task's step. Its retries share that.
	commandRecords map[int]*receipt.Record
	// hasFailures tells that a task has failed, even if the playbook has gone on.
	hasFailures bool
	// fresh holds the host and the name of each notification by a task that this run has changed something with.
	fresh map[[2]string]bool
	// foreseen holds the entries that a rerun's check has met. lost holds, by step, the names of the tasks whose results the real
	// run will lack, and needed those of them that a later task reads.
	foreseen map[int]bool
	lost     map[int]string
	needed   map[string]bool
	// lacksResults tells that the real run has given a task less than its result.
	lacksResults bool
	// registered counts the run's secrets that Ansible's main process has been told. Each pass counts anew, since the preflight is a fork.
	registered int
}

func newPass() *pass {
	var id [8]byte
	_, _ = rand.Read(id[:])
	return &pass{
		id: hex.EncodeToString(id[:]), History: judge.History{Values: &unknown.Table{}, Attempted: map[int]bool{}},
		begun: map[[2]string]int{}, ours: map[int]*ourTask{}, others: map[int]*otherTask{}, forecasts: map[string]*forecast{},
		places: map[string]plan.Target{}, admitted: map[int]bool{}, tempFiles: judge.Folders{}, flow: newFlow(), usedAside: map[int]bool{},
		uploads: map[string]upload{}, changedNames: map[string]bool{}, changedOn: map[[2]string]bool{},
		claimed: map[*receipt.Record]bool{}, failed: map[*receipt.Record]bool{}, jobs: map[string]*receipt.Record{}, fresh: map[[2]string]bool{},
		foreseen: map[int]bool{}, lost: map[int]string{}, needed: map[string]bool{}, commandRecords: map[int]*receipt.Record{},
	}
}

// A Position is a task's place in the playbooks, which is the same for all hosts and items.
type Position struct {
	// Name is the task's name as it is written, and Line is where. Occurrence counts the times that it has been begun.
	Name       string `json:"name"`
	Line       string `json:"line"`
	Occurrence int    `json:"occurrence"`
	// IsPastStop is true if the approved plan is staged, and ends before this task.
	IsPastStop bool `json:"past_stop"`
}

func (p *pass) nextStep() int {
	p.steps++
	return p.steps
}

func (p *pass) tick() int {
	p.clock++
	return p.clock
}

// isStop reports whether a staged plan ends before the task at a position, which is then no part of it.
func (p *pass) isStop(at Position) bool {
	return p.stop != nil && p.stop.Task == at.Name && p.stop.Line == at.Line && p.stop.Occurrence == at.Occurrence
}

// seen returns the listed tasks of other collections, by step.
func (p *pass) seen() (tasks []judge.Seen) {
	for _, step := range slices.Sorted(maps.Keys(p.others)) {
		if task := p.others[step]; !p.isStop(task.position) {
			tasks = append(tasks, task.Seen)
		}
	}
	return tasks
}

// positionOf returns that of the task at a step, which may be of any collection.
func (p *pass) positionOf(step int) Position {
	if task := p.ours[step]; task != nil {
		return task.position
	}
	return p.others[step].position
}

// record returns that of the task at a step, or nil if the task has not been reviewed.
func (p *pass) record(step int) *judge.Record {
	for i := range slices.Backward(p.Records) {
		if p.Records[i].Step == step {
			return &p.Records[i]
		}
	}
	return nil
}

// forget drops what an earlier attempt at a task has left, so that the next may use the same entry.
func (p *pass) forget(step int) {
	p.Records = slices.DeleteFunc(p.Records, func(r judge.Record) bool { return r.Step == step })
	for _, forecast := range p.forecasts {
		forecast.forget(step)
	}
}

// writtenTargets returns those that the plan has written to, or in a check would have.
func (p *pass) writtenTargets() (targets []plan.Target) {
	for _, record := range p.Records {
		if record.Used != 0 {
			targets = append(targets, record.Target)
		}
	}
	for _, record := range p.Receipt.Written() {
		targets = append(targets, record.Target)
	}
	return targets
}

// hasPreviewedChanges reports whether any task would have changed something that a later plan would find done.
func (p *pass) hasPreviewedChanges() bool {
	for _, task := range p.others {
		if task.Status == planfile.Changes && !task.Aside {
			return true
		}
	}
	return slices.ContainsFunc(p.Records, func(r judge.Record) bool { return r.Used != 0 })
}

// hasChanges reports whether any task that passes the test would have changed something.
func (p *pass) hasChanges(test func(at Position, isReadOnly bool) bool) bool {
	for _, task := range p.others {
		if task.Status != planfile.Unchanged && !task.Aside && test(task.position, task.ReadOnly) {
			return true
		}
	}
	return slices.ContainsFunc(p.Records, func(r judge.Record) bool { return r.Used != 0 && test(p.ours[r.Step].position, false) })
}
