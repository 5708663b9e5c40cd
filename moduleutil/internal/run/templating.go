package run

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A Vocabulary tells Python which templates to report.
type Vocabulary struct {
	// Placeholder matches one. ListEnding and MarkKey are the constants of the package unknown.
	Placeholder string `json:"placeholder"`
	ListEnding  string `json:"list_ending"`
	MarkKey     string `json:"mark_key"`
	// Volatile and Lookups name the steps of an expression and the lookups that may give an unknown value of known ones.
	Volatile []string `json:"volatile"`
	Lookups  []string `json:"lookups"`
	// Parsers is [unknown.Parsers].
	Parsers []string `json:"parsers"`
	// Watched holds the keys of the expressions that the approved plan has placeholders for.
	Watched []string `json:"watched"`
}

func vocabularyFor(approved *judge.Approved) Vocabulary {
	v := Vocabulary{
		Placeholder: unknown.Pattern, ListEnding: unknown.ListEnding, MarkKey: unknown.MarkKey,
		Volatile: slices.Sorted(maps.Keys(unknown.Volatile)),
		Lookups:  slices.Concat(unknown.Generators, unknown.Programs), Parsers: unknown.Parsers, Watched: []string{},
	}
	if approved == nil {
		return v
	}
	for _, value := range approved.Unknowns() {
		if key := value.Watched(); key != "" {
			v.Watched = append(v.Watched, key)
		}
	}
	return v
}

// filtered answers the report of a call of a Jinja filter. It may ask for the filter to be applied to stand-ins, and for the
// event "filter repeated".
func (s *Session) filtered(f secret.Filtering) (*secret.Repeat, error) {
	if s.run.isCheck() && unknown.Is(f.Text) { // Its result will be replaced.
		return nil, nil
	}
	return s.scope.Filtered(f), nil
}

// follow returns what must replace the result of a step of an expression, or nil if that stands.
func follow(s *Session, o unknown.Operation) (any, error) {
	if origin, isVolatile := unknown.VolatileOrigin(o); isVolatile && !o.Failed {
		o.Needs = append(o.Needs, s.originate(origin))
	}
	folders := s.folders()
	o.Operands, o.Unused, o.Result = folders.Portable(o.Operands).([]any), folders.Portable(o.Unused).([]any), folders.Portable(o.Result)
	rerun{s}.noteLostResult(o)
	return s.run.pass.Values.Follow(o), nil
}

// originate returns the placeholder of a value that the session's task is the first not to know.
func (s *Session) originate(origin unknown.Origin, known ...any) string {
	return s.run.pass.Values.Begin(origin, fmt.Sprint(s.start), known...)
}

// lacking returns the placeholder for something that a task lacks in a check, and may have by the time that it runs.
func lacking(s *Session, _ struct{}) (string, error) {
	return s.originate(unknown.Origin{Label: "what earlier tasks leave", Settles: true}), nil
}

// A LookupCall is the content of the event "unknown lookup", which comes before a lookup that a check may have to do without.
type LookupCall struct {
	unknown.Lookup
	// HasReadCheckMode tells that the task has been given ansible_check_mode as the real run will have it.
	HasReadCheckMode bool `json:"read_check_mode"`
}

// lookUp returns the placeholders that the lookup's values follow from. If there are any, it is not run.
func lookUp(s *Session, l LookupCall) ([]string, error) {
	if len(l.Terms) > 0 {
		name, _, _ := strings.Cut(plain.Text(l.Terms[0]), " ")
		found, err := os.Stat(s.resolve(secret.Controller, name))
		l.HasFile = err == nil && found.Mode().IsRegular()
	}
	origin, isVolatile := l.VolatileOrigin()
	switch needs := l.Needs(); {
	case isVolatile:
		return []string{s.originate(origin)}, nil
	case slices.Contains(unknown.Programs, l.Name) && (s.course.isUnsure() || l.HasReadCheckMode):
		origin = unknown.Origin{Label: origin.Label, Settles: true}
		return []string{s.originate(origin)}, nil
	default:
		return needs, nil
	}
}

// unknownValues returns the placeholder for the values of one of our lookups, which has found that only the apply can tell them.
func unknownValues(s *Session, name Text) (string, error) {
	return s.originate(unknown.Origin{Label: "the lookup " + name.Text, Settles: true, IsData: true}), nil
}

// A WatchedValue is the content of the event "value", which reports what an expression of the approved plan has given.
type WatchedValue struct {
	Keys []string `json:"keys"`
	// Text is the value as Python prints it.
	Text string `json:"text"`
	Data any    `json:"data"`
}

func recordValue(s *Session, v WatchedValue) {
	var parsed any
	if text, isText := v.Data.(string); isText && plain.Unmarshal([]byte(text), &parsed) == nil { // Ansible may take a text for JSON.
		v.Data = parsed
	}
	for _, key := range v.Keys {
		s.run.pass.Values.RecordValue(key, v.Text, options.Meaning(v.Data))
	}
}

// An Assignment is the content of the event "variable", which a task sends for each variable that it may or may not set.
type Assignment struct {
	Name string `json:"name"`
	// Values holds the new value and the present one.
	Values []any `json:"values"`
}

// markVariable returns the mark that stands for the variable. Python adds its value.
func markVariable(s *Session, a Assignment) (unknown.Mark, error) {
	origin := unknown.Origin{Label: "task " + s.task.Name, Settles: true}
	switch value := a.Values[0].(type) {
	case map[string]any, []any:
		origin.IsData = true
	case string:
		origin.IsData = s.run.pass.Values.OriginOf(value).IsData
	}
	mark := unknown.Mark{Source: s.originate(origin, a.Name, s.folders().Portable(a.Values)), Trust: unknown.Variable, Scopes: s.course.scopes}
	switch {
	case s.course.Repeats:
		mark.Scopes = []string{"no task's"}
	case s.course.isUnlikely:
		mark.Elsewhere = true
	case len(mark.Scopes) == 0:
		mark.Scopes = []string{liveScope}
	}
	return mark, nil
}

// A GivenValue holds the label and the value that were passed to the filter known_after_apply.
type GivenValue struct {
	Label string `json:"label"`
	// Text is nil for a value that is undefined.
	Text *string `json:"text"`
}

// knownAfterApply returns the placeholder that must replace the value, or "".
func (r *Run) knownAfterApply(v GivenValue) (placeholder string, err error) {
	value := unknown.Given(v.Label)
	switch {
	case r.phase == Planning || r.isGated() && r.isCheck() && (v.Text == nil || unknown.Any(*v.Text)):
		r.pass.Values.Record(value.Source, value.Placeholder)
		return value.Placeholder, nil
	case r.isGated() && v.Text != nil:
		r.pass.Values.Record(value.Source, *v.Text)
	}
	return "", nil
}
