package playbook

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plan"
)

// An Entry is one changing task in a playbook's plan. It is stored in the plan file, so a change
// to it or to the types in it needs a new format version there.
type Entry struct {
	// Step identifies the entry, and orders those of one target.
	Step   int         `json:"step"`
	Host   string      `json:"host"`
	Task   string      `json:"task"`
	Module string      `json:"module"`
	Target plan.Target `json:"target"`
	// Refused is why the task's own guards refused the plan.
	Refused string `json:"refused,omitempty"`

	// Version is the state of the target that the entry is approved for, and Live a slow hash of the
	// values that belong to that state.
	Version plan.Version `json:"version,omitzero"`
	Live    string       `json:"live,omitempty"`
	// Made is when the task was planned.
	Made time.Time `json:"made"`

	Digest   string              `json:"digest"`
	Summary  map[plan.Action]int `json:"summary"`
	Settings Fields              `json:"settings"`
	Changes  []Change            `json:"changes"`
	// SharedSeals holds, for each side, one hash for the seals that have none of their own.
	SharedSeals map[side]string `json:"shared_seals,omitempty"`
	// Drift is what others have changed and the task leaves as it is.
	Drift []plan.Change `json:"drift,omitempty"`
	// Deferred marks changes that the task stores and does not make.
	Deferred bool `json:"deferred,omitempty"`

	// Inputs is a slow hash of the options and files, with the placeholders that they held.
	Inputs string `json:"inputs"`
	// Slots tells where in the options each placeholder stood.
	Slots []Slot `json:"slots,omitempty"`
	// Sources tells which task gave each placeholder of the options and the plan.
	Sources []Source `json:"sources,omitempty"`
	// UnknownFiles marks a task that read a file in which an earlier task had put a placeholder. Inputs
	// then leaves the files out. They are held by that earlier task's content, and by the changes.
	UnknownFiles bool `json:"unknown_files,omitempty"`
	// Conditional marks a handler or a task under a condition, which a rerun may not reach.
	Conditional bool `json:"conditional,omitempty"`
	// Predicted marks a plan that rests on what earlier tasks would do, and not on the live state alone.
	Predicted bool `json:"predicted,omitempty"`
}

// A Change is a change of a plan as an entry holds it.
type Change struct {
	Action      plan.Action   `json:"action"`
	Kind        string        `json:"kind"`
	Name        string        `json:"name"`
	Conditional bool          `json:"conditional"`
	Caution     string        `json:"caution,omitempty"`
	Version     *plan.Version `json:"version,omitempty"`
	Writers     []string      `json:"writers,omitempty"`
	Key         string        `json:"key,omitempty"`
	Fields
	Grants map[string][]string `json:"grants,omitzero"`
}

func (c Change) withoutFields() plan.Change {
	return plan.Change{Action: c.Action, Kind: c.Kind, Name: c.Name, Conditional: c.Conditional}
}

// Runs is the verb for a change that starts something which ends by itself, such as a migration.
const Runs = "run"

// Verb says what a change of the entry does, in a reviewer's words.
func (e Entry) Verb(change Change) string {
	isHook := (change.Kind == "Job" || change.Kind == "Pod") && slices.ContainsFunc(e.Settings.List, func(f Field) bool {
		names, _ := f.After.([]any)
		return strings.HasPrefix(f.Path, "hooks.") && slices.Contains(names, any(change.Kind+"/"+change.Name))
	})
	if isHook || change.Kind == "AWS::ECS::Task" && change.Action == plan.Add {
		return Runs
	}
	return change.withoutFields().Verb()
}

// HasOpenFields reports whether the entry approves any value for some field, or for a part of one.
func (e Entry) HasOpenFields() bool {
	isOpen := func(f Field) bool { return f.Match == ByPath || placeholder.HasBare(f.After) }
	return slices.ContainsFunc(e.Settings.List, isOpen) ||
		slices.ContainsFunc(e.Changes, func(c Change) bool { return slices.ContainsFunc(c.List, isOpen) })
}

// A Source is the task and the key behind a placeholder. Step is 0 for one that a filter gave.
type Source struct {
	Placeholder string `json:"placeholder"`
	Step        int    `json:"step"`
	Key         string `json:"key"`
	// Of is the unknown value that the filter was applied to, if it was one. Plans of format 2 have none.
	Of Origin `json:"of,omitzero"`
}

// An Origin is an unknown value, and the filters that a playbook has passed it through.
type Origin struct {
	// Step and Key name the value as they do in a [Source].
	Step int    `json:"step"`
	Key  string `json:"key"`
	// Through lists the filters in order.
	Through string `json:"through"`
}

var errMangled = errors.New("an option holds what is left of a placeholder for a value known after apply, or one that no " +
	"earlier task gave, so no apply could match it. Pass the whole expression through the filter " +
	"gantry.deploy.known_after_apply, or set gantry_staged to apply the earlier tasks first")

// newEntry fails for a plan that no apply could be held to.
func (p *Part) newEntry(own plan.Plan, report *plan.Report) (Entry, error) {
	shown, hash := p.shown(report), p.run.hasher()
	entry := Entry{
		Step: p.run.Step, Host: p.run.Host, Task: p.run.Task, Module: p.task.Module, Conditional: p.run.Conditional,
		Target: p.target, Version: own.Version, Live: hash.live(own.Live), Made: time.Now().UTC(),
		Digest: report.Digest, Summary: report.Summary, Deferred: own.Deferred,
		Settings: newFields(own.Settings, shown.Settings), Changes: newChanges(own.Changes, shown.Changes),
		Slots: findSlots(p.options), UnknownFiles: len(p.task.Files.Placeholders) > 0,
	}
	entry.Inputs = hash.of(inputsOf(p.options, own.Files, entry.UnknownFiles))
	entry.hashSeals(hash)
	if placeholder.Traces(p.options) > len(placeholder.In(p.options)) {
		return entry, errMangled
	}
	texts := slices.Concat(placeholder.In([]any{p.target, report}), p.task.Files.Placeholders)
	for _, slot := range entry.Slots {
		texts = append(texts, slot.Placeholder)
	}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		sources := p.run.sourcesOf(text, p.run.Host, p.shelf.find(placeholderKind, text))
		entry.Sources = append(entry.Sources, sources...)
		if sources == nil {
			return entry, errMangled
		}
	}
	entry.Predicted = p.recalled.Load() || texts != nil
	return entry, nil
}

// newChanges pairs the changes as they are with the same changes masked.
func newChanges(own, shown []plan.Change) []Change {
	changes := make([]Change, len(own))
	for i, change := range shown {
		changes[i] = Change{
			Action: change.Action, Kind: change.Kind, Name: change.Name, Conditional: change.Conditional, Version: change.Version,
			Caution: change.Caution, Grants: change.Grants, Writers: change.Writers, Key: change.Key,
			Fields: newFields(own[i].Fields, change.Fields),
		}
	}
	return changes
}

// shown returns a plan as an entry or a refusal may show it.
func (p *Part) shown(report *plan.Report) plan.Report {
	if p.task.NoLog {
		return report.Masked(p.task.Masks).WithoutValues()
	}
	return report.Masked(p.task.Masks)
}

// sourcesOf finds the task that gave a placeholder. Forks that ran at the same time may have given
// the same one, and then the task's own host is meant.
func (r Run) sourcesOf(text, host string, records []Record) []Source {
	var sources []Source
	for _, key := range slices.Sorted(maps.Keys(r.Filtered)) {
		for _, filtered := range r.Filtered[key] {
			if filtered.Value == text {
				sources = append(sources, Source{Placeholder: text, Key: key, Of: filtered.Of})
			}
		}
	}
	if sources != nil {
		return sources
	}
	if key := assignedKey(text); key != "" {
		return []Source{{Placeholder: text, Key: key}}
	}
	for _, record := range records {
		for _, key := range slices.Sorted(maps.Keys(record.Values)) {
			if record.Values[key] != text || record.Planned == 0 {
				continue
			}
			source := Source{Placeholder: text, Step: record.Planned, Key: key}
			if record.Host == host {
				return []Source{source}
			}
			sources = append(sources, source)
		}
	}
	return sources
}
