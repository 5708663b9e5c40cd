package judge

import (
	"errors"
	"slices"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

var errMangled = errors.New("an option holds what is left of a placeholder for a value known after apply, or one that no " +
	"earlier task gave, so no apply could match it. Pass the whole expression through the filter " +
	"gantry.deploy.known_after_apply, or set gantry_staged to apply the earlier tasks first")

// ErrUnknownLoop fails a task of Gantry's whose resources depend on the length of an unknown list.
var ErrUnknownLoop = errors.New("this depends on a list known after apply, so a plan cannot tell how often it runs or which objects there are")

// UnknownsOf returns the source of each placeholder in a proposal of a plan run. It fails if a placeholder has been cut
// up or comes from no earlier task, since no apply could then match the plan.
func (h History) UnknownsOf(host string, p Proposal) ([]unknown.Value, error) {
	if unknown.Traces(p.Options.Value) > len(unknown.In(p.Options.Value)) {
		return nil, errMangled
	}
	if slices.ContainsFunc(p.Changes, func(c Change) bool { return unknown.HasList(c.Name) }) {
		return nil, ErrUnknownLoop
	}
	texts := slices.Concat(unknown.In(p.Target), p.Placeholders, p.FileUnknowns)
	for _, slot := range findSlots(p.Options.Value) {
		texts = append(texts, slot.Placeholder)
	}
	var values []unknown.Value
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		found := h.valuesBehind(text, host)
		if found == nil {
			return nil, errMangled
		}
		values = append(values, found...)
	}
	return values, nil
}

// valuesBehind returns the unknown values that have a placeholder. Hosts that ran at the same time may have
// given the same one, and then that of the task's own host is meant.
func (h History) valuesBehind(placeholder, host string) (values []unknown.Value) {
	for _, source := range h.Values.Sources(placeholder) {
		value := unknown.Value{Placeholder: placeholder, Source: source, Derivation: h.Values.DerivationOf(placeholder, h.Hash)}
		if slices.ContainsFunc(h.Records, func(r Record) bool { return r.Step == source.Step && r.Host == host }) {
			return []unknown.Value{value}
		}
		values = append(values, value)
	}
	return values
}

// NewEntry returns the entry that approves a proposal. It completes the given entry, in which the caller has set the
// task's step, host, name, time and unknown values.
func NewEntry(entry planfile.Entry, p Proposal, hash Hasher) planfile.Entry {
	entry.Module, entry.Target, entry.Version, entry.Live = p.Module, p.Target, p.Version.Pinned(), hash.live(p)
	entry.Digest, entry.Summary, entry.Deferred, entry.Dangers = p.Digest, p.Summary, p.Deferred, p.Dangers
	entry.Slots, entry.UnknownFiles = findSlots(p.Options.Value), len(p.FileUnknowns) > 0
	entry.Inputs = hash.inputs(p.Options.Value, p, entry.UnknownFiles)
	entry.Predicted = p.UsedForecast || entry.Unknowns != nil

	entry.Settings, entry.Changes = approveFields(p.Settings), make([]planfile.Change, len(p.Changes))
	hidden := [][]hiddenValues{hiddenIn(p.Settings)}
	for i, c := range p.Changes {
		entry.Changes[i] = planfile.Change{
			Action: c.Action, Kind: c.Kind, Name: c.Name, Conditional: c.Conditional, Runs: c.Runs, Caution: c.Caution,
			Writers: c.Writers, Writer: c.Writer, Key: c.Key, Dangers: c.Dangers, Fields: approveFields(c.Fields),
			Namespace: c.Namespace, Stays: c.Stays, IsReversible: c.IsReversible,
		}
		if c.Version != nil {
			entry.Changes[i].Version = &plan.Version{ID: c.Version.ID, Revision: c.Version.Revision}
		}
		hidden = append(hidden, hiddenIn(c.Fields))
	}
	addSeals(&entry, hidden, hash)
	return entry
}

func approveFields(fields []Field) planfile.Fields {
	approved := planfile.Fields{List: make([]planfile.Field, len(fields))}
	for i, field := range fields {
		approved.List[i] = field.Field
	}
	return approved
}
