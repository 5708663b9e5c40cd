package plan

// A Risk is a kind of harm that a change can do.
type Risk string

// The risks.
const (
	// Data is the loss of stored data, or of what protects it.
	Data Risk = "data"
	// Access is a right or an exposure that widens.
	Access Risk = "access"
	// Outage is something that stops serving, or loses capacity or a safeguard against that.
	Outage Risk = "outage"
	// Unverified is an effect that the plan could not preview or check.
	Unverified Risk = "unverified"
)

// Values lists the risks, the worst first.
func (Risk) Values() []Risk { return []Risk{Data, Access, Outage, Unverified} }

// A Danger tells a reviewer what is at stake in a change, or in a task as a whole.
type Danger struct {
	Risk Risk `json:"risk"`
	// Rank orders the dangers of one risk. The lowest is the worst.
	Rank int `json:"rank"`
	// Reason says what is at stake, such as "it stops serving". It is a fixed text, and holds no value.
	Reason string `json:"reason"`
	// Detail quotes the values that show it.
	Detail string `json:"detail,omitempty"`
	// IsGeneral marks a reason that would fit any kind of resource. The plan lists it once for all of them.
	IsGeneral bool `json:"general,omitempty"`
	// KeepsData marks a danger to data by which the change itself destroys none, such as a protection that goes.
	KeepsData bool `json:"keeps_data,omitempty"`
	// Stays says what is lost for good even if an undo sets the values back, such as the data that has expired by then.
	Stays string `json:"stays,omitempty"`
}

// An Assessor attaches dangers to a report: to the Dangers of its changes, and to its own. It is given the
// report with its secrets masked, so a danger may quote any value.
type Assessor func(target Target, report *Report)

// Assessed returns a masked report with its dangers attached. assess may be nil.
func (r Report) Assessed(target Target, assess Assessor) Report {
	if assess != nil {
		assess(target, &r)
		return r
	}
	for i, change := range r.Changes {
		r.Changes[i].Dangers = GeneralDangers(change)
	}
	return r
}

// GeneralDangers returns what can be said of a change without knowing its kind of resource.
func GeneralDangers(change Change) []Danger {
	switch {
	case change.Runs:
		return []Danger{{Risk: Unverified, Reason: "it runs, and what it does is not previewed"}}
	case !change.Action.IsDestructive():
		return nil
	case change.Action == Unknown:
		return []Danger{{Risk: Unverified, Rank: 1, Reason: "what happens to it cannot be told before the apply", IsGeneral: true}}
	}
	return []Danger{{Risk: Outage, Rank: 5, Reason: "what depends on it may break", IsGeneral: true}}
}
