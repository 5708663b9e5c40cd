package moduleutil

import "gantry.deploy/moduleutil/internal/plan"

// A Danger tells a reviewer what is at stake in a change: a [Risk], a fixed Reason, and a Detail that
// quotes values. Of two with the same risk, the one with the lower Rank is listed first.
type Danger = plan.Danger

// A Risk is a kind of harm that a change can do.
type Risk = plan.Risk

// The risks, the worst first: lost data, wider rights or exposure, an outage, and an effect that the plan
// could not preview.
const (
	Data       = plan.Data
	Access     = plan.Access
	Outage     = plan.Outage
	Unverified = plan.Unverified
)

// A Report is a [Plan] in the form that is shown to users: its Settings and Changes, with secrets masked and values
// converted to plain JSON data.
type Report = plan.Report

// An Assessor is a function that finds the dangers in a plan, and is set as the [Plan]'s Assess. It adds them to the
// Dangers of each of the report's changes, or to those of the report if they concern the whole task. Without an
// Assessor, each change gets its [GeneralDangers].
type Assessor = plan.Assessor

// GeneralDangers returns what can be said of a change without knowing its kind of resource: that a removal
// or a replacement may break what depends on it, or that a run or an unknown action cannot be previewed.
func GeneralDangers(change Change) []Danger { return plan.GeneralDangers(change) }

// RenderValue returns a field's value as a plan prints it, on one line.
func RenderValue(value any) string { return plan.RenderValue(value) }

// NameAt returns the last name in a field's path, such as "image" for containers[web].image.
func NameAt(path string) string { return plan.NameAt(path) }
