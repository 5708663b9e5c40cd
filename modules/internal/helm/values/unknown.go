package values

import (
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/moduleutil"
)

// StandIns maps plain words to the placeholders that they stand in for. A placeholder has colons,
// commas and spaces, which would break the YAML of a template or the syntax of set_values.
type StandIns map[string]string

// Insert returns text with a stand-in for each placeholder. Each is a valid name of an object, and the
// same in all tasks.
func (s StandIns) Insert(task *moduleutil.Task, text string) string {
	return task.ReplaceUnknowns(text, func(placeholder string) string {
		word := "unknown" + sdk.Hash(placeholder)[:8]
		s[word] = placeholder
		return word
	})
}

// Replacer returns a function that puts what with returns in the place of each stand-in.
func (s StandIns) Replacer(with func(standIn string) string) func(text string) string {
	var pairs []string
	for word := range s {
		pairs = append(pairs, word, with(word))
	}
	return strings.NewReplacer(pairs...).Replace
}

// Restore returns text with the placeholders back in it.
func (s StandIns) Restore(text string) string {
	for word, placeholder := range s {
		text = strings.ReplaceAll(text, word, placeholder)
	}
	return text
}

// Any returns one of the placeholders, always the same.
func (s StandIns) Any() string { return slices.Min(slices.Collect(maps.Values(s))) }

// With returns the options with stand-ins for their placeholders.
func (o Options) With(task *moduleutil.Task, standIns StandIns) Options {
	o.ReleaseValues = Edit(o.ReleaseValues, func(text string) string { return standIns.Insert(task, text) })
	o.SetValues = slices.Clone(o.SetValues)
	for i, assignment := range o.SetValues {
		o.SetValues[i].Value = standIns.Insert(task, assignment.Value)
	}
	return o
}
