package playbook

import (
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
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

	Digest   string              `json:"digest"`
	Summary  map[plan.Action]int `json:"summary"`
	Settings Fields              `json:"settings"`
	Changes  []Change            `json:"changes"`
	// Deferred marks changes that the task stores and does not make.
	Deferred bool `json:"deferred,omitempty"`

	// Inputs is a slow hash of the options and files, with the placeholders that they held.
	Inputs string `json:"inputs"`
	// Slots tells where in the options each placeholder stood.
	Slots []Slot `json:"slots,omitempty"`
	// Sources tells which task gave each placeholder of the options and the plan.
	Sources []Source `json:"sources,omitempty"`
	// Mangled marks options that hold what is left of a placeholder, or one that no task gave.
	Mangled bool `json:"mangled,omitempty"`
	// Predicted marks a plan that rests on what earlier tasks would do, and not on the live state alone.
	Predicted bool `json:"predicted,omitempty"`
}

// A Change is a change of a plan as an entry holds it.
type Change struct {
	Action      plan.Action `json:"action"`
	Kind        string      `json:"kind"`
	Name        string      `json:"name"`
	Conditional bool        `json:"conditional"`
	Fields
}

// Fields are the masked fields of a change, or a plan's settings.
type Fields struct {
	List []Field `json:"fields"`
	// Seal is a slow hash of the values that are matched by it.
	Seal string `json:"seal,omitempty"`
}

// A Field is a masked field, and the way in which a real one is held to it.
type Field struct {
	plan.Field
	Match Match `json:"match,omitempty"`
}

// A Match is a way of holding a real field to an approved one. The default is by value.
type Match string

// The matches.
const (
	// ByPath takes any value at the path or below it.
	ByPath Match = "path"
	// BySeal is for a value that is masked.
	BySeal Match = "seal"
	// Never is for bookkeeping, which only the digest covers.
	Never Match = "never"
)

// A Source is the task and the key behind a placeholder.
type Source struct {
	Placeholder string `json:"placeholder"`
	Step        int    `json:"step"`
	Key         string `json:"key"`
}

func (p *Part) newEntry(own plan.Plan, report *plan.Report) Entry {
	shown := report.Masked(p.task.Masks)
	entry := Entry{
		Step: p.run.Step, Host: p.run.Host, Task: p.task.Masks.Text(p.run.Task, mask.InProse), Module: p.task.Module,
		Target: p.target, Digest: report.Digest, Summary: report.Summary, Changes: []Change{}, Deferred: own.Deferred,
		Settings: p.newFields(own.Settings, shown.Settings),
		Inputs:   hashInputs(p.options, own.Files, p.task.Module),
		Slots:    findSlots(p.options),
	}
	for i, change := range shown.Changes {
		fields := p.newFields(own.Changes[i].Fields, change.Fields)
		entry.Changes = append(entry.Changes, Change{change.Action, change.Kind, change.Name, change.Conditional, fields})
	}
	entry.Mangled = placeholder.Traces(p.options) > len(entry.Slots)
	texts := placeholder.In([]any{p.options, p.target, shown})
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		sources := p.sourcesOf(text)
		entry.Sources = append(entry.Sources, sources...)
		entry.Mangled = entry.Mangled || sources == nil
	}
	entry.Predicted = p.recalled || texts != nil || slices.ContainsFunc(p.run.Records, func(r Record) bool {
		return r.Planned != 0 && r.Target != nil && *r.Target == p.target
	})
	return entry
}

// sourcesOf finds the task that gave a placeholder. Forks that ran at the same time may have given
// the same one, and then the task's own host is meant.
func (p *Part) sourcesOf(text string) []Source {
	var sources []Source
	for _, record := range p.run.Records {
		for _, key := range slices.Sorted(maps.Keys(record.Values)) {
			if record.Values[key] != text || record.Planned == 0 {
				continue
			}
			source := Source{Placeholder: text, Step: record.Planned, Key: key}
			if record.Host == p.run.Host {
				return []Source{source}
			}
			sources = append(sources, source)
		}
	}
	return sources
}

// newFields pairs the fields as they are with the same fields masked.
func (p *Part) newFields(own, masked []plan.Field) Fields {
	fields := Fields{List: make([]Field, len(own))}
	sealed := map[string]any{}
	for i, field := range own {
		shown := Field{Field: p.hideUnderNoLog(masked[i])}
		before, after := plan.Reveal(field.Before), plan.Reveal(field.After)
		switch {
		case field.IsBookkeeping():
			shown.Match = Never
		case field.IsVolatile():
			shown.Match = ByPath
		case plan.Equal(shown.Before, before) && plan.Equal(shown.After, after):
		case placeholder.In([]any{before, after}) != nil:
			// A secret mixed with an unknown value can be neither shown nor hashed. Inputs covers both.
			shown.Match = ByPath
		default:
			shown.Match, sealed[shown.Path] = BySeal, after
		}
		fields.List[i] = shown
	}
	fields.Seal = seal(sealed)
	return fields
}

func (p *Part) hideUnderNoLog(field plan.Field) plan.Field {
	for _, value := range []*any{&field.Before, &field.After} {
		if p.task.NoLog && *value != nil {
			*value = mask.Masked
		}
	}
	return field
}

// seal hashes masked values by their paths. It is empty for none.
func seal(values map[string]any) string {
	if len(values) == 0 {
		return ""
	}
	data, _ := plain.Marshal(values)
	paths, _ := plain.Marshal(slices.Sorted(maps.Keys(values)))
	return plan.SlowHash(data, paths)
}
