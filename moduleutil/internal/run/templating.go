package run

import (
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
)

// Filtered is the gate's answer to the event "filtered", which reports a call of a Jinja filter. It asks Python for
// further events about that call.
type Filtered struct {
	// IsUnknown asks for the event "unknown filtered".
	IsUnknown bool `json:"unknown"`
	// Repeat asks for the filter to be applied to stand-ins, and for the event "filter repeated".
	Repeat *secret.Repeat `json:"repeat"`
}

func (s *Session) filtered(f secret.Filtering) (Filtered, error) {
	use := unknown.Filtering{Name: f.Name, Text: f.Text}
	if f.IsText {
		use.Result = f.Made[0][1]
	}
	isUnknown := s.run.pass.Values.Concerns(use, s.run.isCheck())
	if isUnknown && s.run.isCheck() && unknown.Is(f.Text) { // Its result will be replaced.
		return Filtered{IsUnknown: true}, nil
	}
	return Filtered{IsUnknown: isUnknown, Repeat: s.scope.Filtered(f)}, nil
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
	case r.phase == Planning || r.isGated() && r.isCheck() && v.Text == nil:
		r.pass.Values.Record(value.Source, value.Placeholder)
		return value.Placeholder, nil
	case r.isGated() && v.Text != nil:
		r.pass.Values.Record(value.Source, *v.Text)
	}
	return "", nil
}
