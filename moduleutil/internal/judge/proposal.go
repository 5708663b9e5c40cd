package judge

import (
	"encoding/json"
	"reflect"
	"time"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A Proposal is what one of Gantry's tasks is about to do, with its secrets in clear. It is a [plan.Plan] as
// plain data, so that it can travel from the module to the gate.
type Proposal struct {
	Module string
	// Checks tells that the task is in check mode.
	Checks bool
	// InRescue tells that the task is in a rescue, and IsCommand that it runs a command of the user's. The gate fills them in.
	InRescue, IsCommand bool `json:"-"`
	// Outcome is filled in by the gate too.
	Outcome OutcomeKeywords `json:"-"`

	Target   plan.Target
	Version  Version
	Progress plan.Progress

	// Options holds the task's options in canonical form. Files and Live are the fields of [plan.Plan], as JSON.
	Options     Options
	Files, Live json.RawMessage `json:",omitempty"`
	// FileUnknowns lists the placeholders in the files that the task read, and Placeholders those that its plan shows.
	FileUnknowns, Placeholders []string
	// UsedForecast tells that the task read what an earlier one had predicted.
	UsedForecast bool

	Digest      string
	Summary     map[plan.Action]int
	Settings    []Field
	Changes     []Change
	Dangers     []plan.Danger
	Unversioned []string
	Deferred    bool
	Restores    string
}

// A Version is a [plan.Version] that keeps all its fields in JSON.
type Version struct {
	ID       string    `json:",omitempty"`
	Revision string    `json:",omitempty"`
	Stamp    string    `json:",omitempty"`
	At       time.Time `json:",omitzero"`
}

func (v Version) exists() bool { return v.ID != "" || v.Revision != "" }

// Pinned returns the part of the version that a plan stores.
func (v Version) Pinned() plan.Version { return plan.Version{ID: v.ID, Revision: v.Revision} }

// A Change is the proposed change to one resource. [plan.Change] explains its fields.
type Change struct {
	Action            plan.Action
	Kind, Name        string
	Namespace         string              `json:",omitempty"`
	Conditional, Runs bool                `json:",omitempty"`
	Caution, Stays    string              `json:",omitempty"`
	IsReversible      bool                `json:",omitempty"`
	Version           *Version            `json:",omitempty"`
	Writers           []string            `json:",omitempty"`
	Writer, Key       string              `json:",omitempty"`
	Holds             map[string][]string `json:",omitempty"`
	Dangers           []plan.Danger       `json:",omitempty"`
	Fields            []Field
	Found             []Field `json:",omitempty"`
}

func (c Change) heading() string {
	return plan.Change{Action: c.Action, Kind: c.Kind, Name: c.Name, Conditional: c.Conditional}.Heading()
}

// A Field is the proposed change to one value. The embedded Field is masked, so a plan or a message may show it.
type Field struct {
	planfile.Field
	// Secret holds the values in clear, where the mask hides any part of them.
	Secret *plan.Field `json:"secret,omitempty"`
}

// value returns one of the field's values in clear.
func (f Field) value(side planfile.Side) any {
	if f.Secret != nil {
		return side.Of(*f.Secret)
	}
	return side.Of(f.Field.Field)
}

// IsEmpty reports whether the task has nothing to change.
func (p Proposal) IsEmpty() bool { return len(p.Settings) == 0 && len(p.Changes) == 0 }

// Written returns the part of the proposal that a [Record] keeps. The rest may be as large again.
func (p Proposal) Written() *Proposal { return &Proposal{Settings: p.Settings, Changes: p.Changes} }

// Propose returns the proposal for a plan. shown is the plan's report, masked and with its dangers attached.
// The caller adds what it knows of the task.
func Propose(own plan.Plan, shown plan.Report) Proposal {
	p := Proposal{
		Version: Version(own.Version), Progress: own.Progress, Files: asJSON(own.Files), Live: asJSON(own.Live),
		Digest: shown.Digest, Summary: shown.Summary, Settings: proposeFields(own.Settings, shown.Settings), Dangers: shown.Dangers,
		Unversioned: own.Unversioned, Deferred: own.Deferred, Restores: own.Restores,
		Placeholders: unknown.In([]any{own.Settings, own.Changes}),
	}
	if own.Repeats {
		p.Progress = plan.Applied
	}
	for i, c := range shown.Changes {
		p.Changes = append(p.Changes, Change{
			Action: c.Action, Kind: c.Kind, Name: c.Name, Conditional: c.Conditional, Runs: c.Runs, Caution: c.Caution, Stays: c.Stays, IsReversible: c.IsReversible,
			Version: (*Version)(c.Version), Writers: c.Writers, Writer: c.Writer, Key: c.Key, Holds: c.Holds, Dangers: c.Dangers,
			Namespace: c.Namespace, Fields: proposeFields(own.Changes[i].Fields, c.Fields), Found: proposeFields(c.Found, c.Found),
		})
	}
	return p
}

func asJSON(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	data, _ := plain.Marshal(value) // The plan's digest has been made of it.
	return data
}

func proposeFields(own, shown []plan.Field) []Field {
	fields := make([]Field, len(own))
	for i, field := range own {
		_, isUnknown := field.Before.(unknown.Value)
		fields[i].Field = planfile.Field{Field: shown[i], Match: matchOf(field), AnyBefore: isUnknown}
		revealed := plan.Field{Path: field.Path, Before: plan.Reveal(field.Before), After: plan.Reveal(field.After)}
		if !reflect.DeepEqual(revealed, shown[i]) {
			fields[i].Secret = &revealed
		}
	}
	return fields
}

func matchOf(field plan.Field) planfile.Match {
	text, _ := plan.Reveal(field.After).(string)
	switch {
	case field.IsBookkeeping():
		return planfile.Never
	case field.IsUnknown() || unknown.Decoded(text) != "" || unknown.HasList(text):
		return planfile.ByPath
	case field.IsPartlyKnown():
		return planfile.ByLine
	}
	return planfile.ByValue
}

// Options holds a task's options in the canonical form that options.Meaning returns: plain data in which an unordered
// list is a [plain.Set].
type Options struct{ Value any }

// setKey marks a set in JSON. No option has such a name.
const setKey = "\x00set"

// MarshalJSON writes each set as a mapping with one key, since it would otherwise come back as a list.
func (o Options) MarshalJSON() ([]byte, error) {
	return plain.Marshal(edit("", o.Value, func(_ string, value any) any {
		if set, isSet := value.(plain.Set); isSet {
			return map[string]any{setKey: []any(set)}
		}
		return value
	}))
}

// UnmarshalJSON restores the sets.
func (o *Options) UnmarshalJSON(data []byte) error {
	err := plain.Unmarshal(data, &o.Value)
	o.Value = edit("", o.Value, func(_ string, value any) any {
		entries, _ := value.(map[string]any)
		if items, isSet := entries[setKey].([]any); isSet {
			return plain.Set(items)
		}
		return value
	})
	return err
}
