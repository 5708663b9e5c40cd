package planfile

// A Course says when a task of any collection runs, and whether it is sure to.
type Course struct {
	// Turn orders the tasks of different hosts. Those of one turn may run in any order.
	Turn int `json:"turn,omitempty"`
	// MayRun is set for a task that only the apply can tell whether to run.
	MayRun Cause `json:"may_run,omitempty"`
	// Aside marks a task that is not expected to run. Later tasks are planned as if it had not, and the plan's summary
	// leaves its changes out.
	Aside bool `json:"aside,omitempty"`
	// Guessed marks a task whose condition holds by a result that an earlier task may change.
	Guessed bool `json:"guessed,omitempty"`
	// Repeats marks a task that runs once for each item of an unknown list.
	Repeats bool `json:"repeats,omitempty"`
}

// A Cause is what decides whether a task runs.
type Cause string

// The causes.
const (
	Condition Cause = "condition"
	Handler   Cause = "handler"
	Loop      Cause = "loop"
	Rescue    Cause = "rescue"
)

// Explain continues a sentence whose subject is a task that may run.
func (c Cause) Explain() string {
	return map[Cause]string{
		Condition: "may run: only the apply can tell its condition",
		Handler:   "may run: only the apply can tell if it is notified",
		Loop:      "may run, once for each item of a list that only the apply can tell",
		Rescue:    "may run: it is in a rescue",
	}[c]
}
