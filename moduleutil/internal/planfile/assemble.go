package planfile

import (
	"cmp"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/playbook"
	"gantry.deploy/moduleutil/internal/risk"
)

// A Log is all that the launcher has kept of one run of Ansible.
type Log struct {
	// Run holds the records of Gantry's tasks, with their entries, and all the secrets.
	Run    playbook.Run    `json:"run"`
	Made   Origin          `json:"made"`
	Others []playbook.Seen `json:"others"`
	// Warnings are those that the tasks of other collections and lookups gave.
	Warnings  []Warning `json:"warnings"`
	Failed    []Failure `json:"failed"`
	Stop      *Failure  `json:"stop"`
	Succeeded bool      `json:"succeeded"`
	// Hosts lists those that --limit leaves. It is nil without that flag.
	Hosts []string `json:"hosts"`
}

// A Warning is one that the task at a step gave.
type Warning struct {
	Step int    `json:"step"`
	Text string `json:"text"`
}

// masks returns all that the run has shown to be secret.
func (l Log) masks() *mask.Masker {
	masks := &mask.Masker{}
	masks.Learn(l.Run.Secrets)
	for _, seen := range l.Others {
		seen.Discover(masks)
	}
	return masks
}

func (f Failure) masked(masks *mask.Masker) Failure {
	f.Task, f.Message = masks.Text(f.Task, mask.InReview), masks.Text(f.Message, mask.InReview)
	return f
}

// Assemble makes the plan of a run.
func Assemble(log Log) File {
	masks := log.masks()
	file := File{
		ID: log.Run.ID, Complete: log.Succeeded, Made: log.Made,
		Entries: []playbook.Entry{}, Others: []playbook.Other{}, Unchanged: []Task{}, Failed: []Failure{},
	}
	warnings := log.Warnings
	for _, record := range log.Run.Records {
		drift := plan.Report{Changes: record.Drift}.Masked(masks).Changes
		if record.Entry != nil {
			record.Entry.Drift = drift
			record.Entry.Remask(log.Run, masks)
			file.Entries = append(file.Entries, *record.Entry)
		} else if record.Target != nil && !record.Failed || len(drift) > 0 || len(record.Warnings) > 0 {
			task := Task{Step: record.Step, Host: record.Host, Task: masks.Text(record.Task, mask.InReview), Drift: drift}
			task.Target = *cmp.Or(record.Target, &plan.Target{})
			file.Unchanged = append(file.Unchanged, task)
		}
		for _, text := range record.Warnings {
			warnings = append(warnings, Warning{Step: record.Step, Text: text})
		}
		file.Complete = file.Complete && !record.Refused
	}
	for _, seen := range log.Others {
		file.Others = append(file.Others, playbook.NewOther(log.Run, seen, masks))
	}
	for _, failure := range log.Failed {
		file.Failed = append(file.Failed, failure.masked(masks))
	}
	if log.Stop != nil {
		// The apply finds the task by its name.
		file.Stop = &Failure{Host: log.Stop.Host, Task: log.Stop.Task, Occurrence: log.Stop.Occurrence, Message: log.Stop.masked(masks).Message}
	}
	for i := range warnings {
		warnings[i].Text = masks.Text(warnings[i].Text, mask.InReview)
	}
	file.Judge(warnings)
	return file
}

// Judge counts the plan and ranks its dangers. It also serves a plan of format 1, which has neither.
func (f *File) Judge(warnings []Warning) {
	f.Summary, f.Dangers = Summary{Actions: plan.NewReport(plan.Plan{}, "").Summary}, []risk.Danger{}
	for _, entry := range f.Distinct() {
		f.Summary.Add(entry)
		f.Dangers = append(f.Dangers, risk.Of(entry)...)
		f.noteDrift(entry.Step, entry.Drift)
	}
	for _, task := range f.Unchanged {
		f.noteDrift(task.Step, task.Drift)
	}
	for _, other := range f.Others {
		f.Dangers = append(f.Dangers, risk.OfOther(other)...)
		switch other.Status {
		case playbook.Changes:
			f.Summary.OtherChanges++
		case playbook.NotPreviewed, playbook.Ran:
			f.Summary.NotPreviewed++
		}
	}
	told := map[string]bool{}
	for _, warning := range warnings {
		if !told[warning.Text] {
			f.Dangers = append(f.Dangers, risk.Danger{Risk: risk.Unverified, Step: warning.Step, Reason: "gave a warning", Detail: warning.Text})
		}
		told[warning.Text] = true
	}
	for _, failure := range f.Failed {
		f.Dangers = append(f.Dangers, risk.Danger{Risk: risk.Unverified, Reason: "A task failed, and approves nothing", Detail: failure.Task})
	}
	risk.Sort(f.Dangers)
	f.Changed = len(f.Entries) > 0 || f.Stop != nil || slices.ContainsFunc(f.Others, func(o playbook.Other) bool { return o.MayChange() })
}

func (f *File) noteDrift(step int, drift []plan.Change) {
	f.Summary.Drift += len(drift)
	if len(drift) > 0 {
		reason := fmt.Sprintf("found drift in %s, and leaves it", plan.Counted(len(drift), "resource"))
		f.Dangers = append(f.Dangers, risk.Danger{Risk: risk.Unverified, Step: step, Reason: reason})
	}
}

// Add counts an entry.
func (s *Summary) Add(entry playbook.Entry) {
	if s.Actions == nil {
		s.Actions = map[plan.Action]int{}
	}
	s.Settings += len(entry.Settings.List)
	for _, change := range entry.Changes {
		if entry.Verb(change) == playbook.Runs {
			s.Runs++
		} else {
			s.Actions[change.Action]++
		}
	}
}

// Distinct returns the entries without what would count twice: a change that another host has planned
// too, and the making of a change set that the plan also executes.
func (f *File) Distinct() (entries []playbook.Entry) {
	executed, hostOf := map[string]bool{}, map[string]string{}
	for _, entry := range f.Entries {
		executed[entry.Digest] = executed[entry.Digest] || !entry.Deferred
	}
	for _, entry := range f.Entries {
		isTwin := func(parts ...any) bool {
			key, _ := plain.Marshal(parts)
			hostOf[string(key)] = cmp.Or(hostOf[string(key)], entry.Host)
			return hostOf[string(key)] != entry.Host
		}
		place := plan.Target{Namespace: entry.Target.Namespace}.At(entry.Target)
		if entry.Target.Cluster == "" { // Only Kubernetes objects have the same name under any target.
			place = entry.Target
		}
		if place.Region == "" && place.Cluster == "" { // A file is another on each host.
			place.Endpoint = entry.Host
		}
		entry.Changes = slices.DeleteFunc(slices.Clone(entry.Changes), func(c playbook.Change) bool {
			return entry.Verb(c) != playbook.Runs && isTwin(place, c.Action, c.Kind, c.Name, c.List)
		})
		if isTwin(place, entry.Target, entry.Settings.List) {
			entry.Settings.List = nil
		}
		if len(entry.Changes)+len(entry.Settings.List) > 0 && (!entry.Deferred || !executed[entry.Digest]) {
			entries = append(entries, entry)
		}
	}
	return entries
}
