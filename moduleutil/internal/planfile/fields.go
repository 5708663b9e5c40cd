package planfile

import "gantry.deploy/moduleutil/internal/plan"

// Fields are the approved fields of a change, or the approved settings of a task, with secrets masked.
type Fields struct {
	List []Field `json:"fields"`
	// Seals pin the values that are masked.
	Seals []Seal `json:"seals,omitempty"`
}

// Shown returns the fields as a report has them.
func (f Fields) Shown() (fields []plan.Field) {
	for _, field := range f.List {
		fields = append(fields, field.Field)
	}
	return fields
}

// A Field is one approved field, with the rule by which the real run's field is compared with it.
type Field struct {
	plan.Field
	Match Match `json:"match,omitempty"`
	// AnyBefore marks a Before that was not known, so that any is accepted.
	AnyBefore bool `json:"any_before,omitempty"`
}

// A Match is a rule for comparing a real field's After with the approved one.
type Match string

// The matches.
const (
	// ByValue takes only the approved value.
	ByValue Match = ""
	// ByPath takes any value at the path or below it.
	ByPath Match = "path"
	// ByLine takes any text within a line for each bare placeholder.
	ByLine Match = "line"
	// Never means that the value is not compared. It is for a [plan.Bookkeeping], which only the digest covers.
	Never Match = "never"
)

// A Side is the Before or the After of a field.
type Side string

// The sides.
const (
	Before Side = "before"
	After  Side = "after"
)

// Of returns the field's value on that side.
func (s Side) Of(field plan.Field) any {
	if s == Before {
		return field.Before
	}
	return field.After
}

// A Seal is a slow hash of the masked values that some fields have on one side. It lets the apply compare
// values that the plan file does not show.
type Seal struct {
	Side  Side     `json:"side"`
	Paths []string `json:"paths"`
	// Hash is empty where the entry's shared seal covers the values.
	Hash string `json:"hash,omitempty"`
}
