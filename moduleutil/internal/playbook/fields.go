package playbook

import (
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plan"
)

// Fields are the masked fields of a change, or a plan's settings.
type Fields struct {
	List []Field `json:"fields"`
	// Seals pin the values that are masked.
	Seals []Seal `json:"seals,omitempty"`
}

// A Field is a masked field, and the way in which a real one's After is held to it.
type Field struct {
	plan.Field
	Match Match `json:"match,omitempty"`
	// AnyBefore marks a Before that was not known.
	AnyBefore bool `json:"any_before,omitempty"`
}

// A Match is a way of holding a real field to an approved one. The default is by value.
type Match string

// The matches.
const (
	// ByPath takes any value at the path or below it.
	ByPath Match = "path"
	// ByLine takes any text within a line for each bare placeholder.
	ByLine Match = "line"
	// Never is for bookkeeping, which only the digest covers.
	Never Match = "never"
)

// A side is the Before or the After of a field.
type side string

const (
	before side = "before"
	after  side = "after"
)

func (s side) of(field plan.Field) any {
	if s == before {
		return plan.Reveal(field.Before)
	}
	return plan.Reveal(field.After)
}

// newFields pairs the fields as they are with the same fields masked.
func newFields(own, shown []plan.Field) Fields {
	fields := Fields{List: make([]Field, len(own))}
	for i, field := range own {
		_, isUnknown := field.Before.(plan.Volatile)
		fields.List[i] = Field{Field: shown[i], Match: matchOf(field), AnyBefore: isUnknown}
	}
	fields.addSeals(own, func(plan.Field, side) bool { return false })
	return fields
}

func matchOf(field plan.Field) Match {
	text, _ := after.of(field).(string)
	switch {
	case field.IsBookkeeping():
		return Never
	case field.IsVolatile() || placeholder.Decoded(text) != "":
		return ByPath
	case field.IsPartlyKnown():
		return ByLine
	}
	return ""
}
