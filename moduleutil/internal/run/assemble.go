package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/view"
)

// assemble makes the plan of a pass, masked with all that the run has since shown to be secret.
func (p *pass) assemble(succeeded bool, masks *mask.Masker) *planfile.File {
	masked := func(text string) string { return masks.Text(text, mask.InReview) }
	file := &planfile.File{
		ID: p.id, Complete: succeeded && !p.isIncomplete,
		Entries: []planfile.Entry{}, Others: []planfile.Other{}, Unchanged: []planfile.Task{}, Failed: []planfile.Failure{},
	}
	warnings := slices.Clone(p.warnings)
	// tasks holds the name and the location of each task, by its step.
	tasks := map[int]planfile.Warning{}
	for _, step := range slices.Sorted(maps.Keys(p.ours)) {
		task := p.ours[step]
		if p.isStop(task.position) {
			continue
		}
		drift := plan.Report{Changes: task.drift}.Masked(masks).Changes
		where := planfile.Locate(task.Host, task.target)
		if task.entry != nil {
			entry := task.entry()
			entry.Drift, entry.Keywords = drift, task.outcome.Pinned(task.NoLog, masks, p.Hash)
			judge.Remask(&entry, masks, p.Hash)
			judge.TagOptions(&entry, task.options, task.NoLog, masks)
			file.Entries, where = append(file.Entries, entry), entry.Where()
		} else if !task.hasFailed && (task.target != (plan.Target{}) || len(drift) > 0 || len(task.warnings) > 0) {
			file.Unchanged = append(file.Unchanged, planfile.Task{Step: step, Host: task.Host, Task: masked(task.Name), Target: task.target, Drift: drift})
		}
		tasks[step] = planfile.Warning{Task: masked(task.Name), Where: where}
		for _, text := range task.warnings {
			warnings = append(warnings, planfile.Warning{Step: step, Text: text})
		}
		file.Complete = file.Complete && !task.isRefused
	}
	for _, seen := range p.seen() {
		other := p.others[seen.Step].withEffects(p.NewOther(seen, masks), masks)
		file.Others, tasks[seen.Step] = append(file.Others, other), planfile.Warning{Task: other.Task, Where: other.Where()}
	}
	for _, failure := range p.failures {
		failure.Task, failure.Message = masked(failure.Task), masked(failure.Message)
		failure.Where = cmp.Or(tasks[failure.Step].Where, planfile.Location{Host: failure.Host})
		file.Failed = append(file.Failed, failure)
	}
	if p.stop != nil {
		file.Stop = new(*p.stop) // The apply finds the task by its name, so that stays as it is written.
		file.Stop.Message = masked(p.stop.Message)
	}
	for i, warning := range warnings {
		warnings[i].Task, warnings[i].Where, warnings[i].Text = tasks[warning.Step].Task, tasks[warning.Step].Where, masked(warning.Text)
	}
	file.Summarize(warnings)
	file.ListIrreversible()
	for i, item := range file.Irreversible {
		file.Irreversible[i].Detail = masked(item.Detail)
	}
	return file
}

// releaseStates frees what a pass that has ended has kept only for its later tasks. That is several times the plan's size.
func (p *pass) releaseStates() {
	clear(p.forecasts)
	for i := range p.Records {
		p.Records[i].Written = nil
	}
	runtime.GC() // Otherwise the next collection waits until the heap has twice its present size.
}

// writePlan ends a plan run. It returns the plan's artifact if the plan can be applied.
func (r *Run) writePlan(succeeded bool) (map[string]any, error) {
	path := r.settings.PlanOut
	r.pass.releaseStates()
	file := r.pass.assemble(succeeded, r.masks())
	file.Made, file.Atomic = r.opening.origin(r.config.Now()), r.settings.Atomic
	comment, err := view.Comment(file, view.CommentLimit)
	if err != nil {
		return nil, err
	}
	artifact, err := planfile.Write(path, file, comment, func(out io.Writer) { view.Page(out, file) })
	name := filepath.Base(path)
	written := fmt.Sprintf("%s, %s and %s", name, planfile.Beside(name, ".md"), planfile.Beside(name, ".html"))
	message := fmt.Sprintf("Wrote %s, but a task failed or was refused, so this plan cannot be applied.", written)
	switch {
	case err != nil:
		return nil, err
	case file.Complete:
		r.say("Wrote the plan to "+written+".", "")
		r.tellStop(file)
		return artifact, nil
	case succeeded:
		return nil, plain.Sentencef("%s", message)
	case r.pass.stagesMayHelp:
		message += " If a task cannot be planned until the changes before it are made, set gantry_staged (or GANTRY_STAGED=true). " +
			"The plan then ends before that task, and the next one goes further."
	}
	r.warn(message)
	return nil, nil
}

func (o Opening) origin(now time.Time) planfile.Origin {
	origin := planfile.Origin{At: now.UTC(), Playbooks: []string{}, Ansible: o.Ansible, Selection: o.selection()}
	var manifest struct {
		Info struct{ Version string } `json:"collection_info"`
	}
	data, _ := os.ReadFile(filepath.Join(o.Root, "MANIFEST.json")) // Only an installed collection has one.
	if json.Unmarshal(data, &manifest) == nil {
		origin.Gantry = manifest.Info.Version
	}
	here, _ := os.Getwd()
	git := exec.Command("git", "rev-parse", "HEAD")
	for _, playbook := range o.Playbooks {
		path, _ := filepath.Abs(playbook)
		relative, _ := filepath.Rel(here, path)
		origin.Playbooks, git.Dir = append(origin.Playbooks, relative), cmp.Or(git.Dir, filepath.Dir(path))
	}
	if head, err := git.Output(); err == nil {
		origin.Commit = strings.TrimSpace(string(head))
	}
	return origin
}

// recap ends an apply. It fails a stage that had no change to show and has made none, since the next plan would be the same.
func (r *Run) recap(end Ending) error {
	p, file, succeeded := r.pass, r.approved.File, end.Succeeded
	recap := p.Recap(p.seen(), r.masks())
	for _, note := range recap.Notes {
		r.say(note, "")
	}
	for _, warning := range recap.Warnings {
		r.warn(warning)
	}
	for _, step := range slices.Sorted(maps.Keys(p.ours)) {
		if p.ours[step].isRefused {
			p.refused = append(p.refused, plain.Quoted(r.masks().Text(p.ours[step].Name, mask.InReview)))
		}
	}
	if succeeded && p.refused != nil {
		return plain.Sentencef("The playbook went on after a refusal, but what was approved has not happened. Refused: %s.", strings.Join(slices.Compact(p.refused), ", "))
	}
	// A failure that the playbook has dealt with may keep any task from running.
	if missed := r.approved.Missed(r.receipt, end.Hosts); missed != nil && succeeded && !p.hasFailures && r.ledger.isRecording() && len(r.opening.Playbooks) > 0 {
		return plain.Sentencef("The playbook got through, but not all that was approved has happened. No apply has come to: %s.", plain.Line(strings.Join(missed, "; ")))
	}
	hasChanged := file.HasExpectedEntries() || slices.ContainsFunc(p.Receipt.Records, func(earlier *receipt.Record) bool { return earlier.HasChanged }) ||
		slices.ContainsFunc(file.Others, func(o planfile.Other) bool { return o.Status == planfile.Changes && !o.Aside }) ||
		slices.ContainsFunc(p.seen(), func(o judge.Seen) bool { return o.Status == planfile.Changes })
	if file.Stop != nil && !hasChanged {
		return plain.Sentencef("This stage changed nothing, so the next plan would stop too. %s", whyStopped(file))
	}
	r.tellStop(file)
	return nil
}

func (r *Run) tellStop(file *planfile.File) {
	if file.Stop != nil {
		r.say(fmt.Sprintf("More is to come: this stage ends before the task %s. Once it is applied, plan again.\n%s",
			plain.Quoted(file.Stop.Task), whyStopped(file)), "bright yellow")
	}
}

func whyStopped(file *planfile.File) string {
	cause := fmt.Sprintf("The task %s failed with %s.", plain.Quoted(file.Stop.Task), plain.Quoted(brief(file.Stop.Message)))
	if file.Summary.NotPreviewed == 0 {
		return cause
	}
	return cause + " If it needs the result of a task that is never previewed, no stage will bring that. " +
		"Give that task check_mode: false if it only reads or makes files."
}
