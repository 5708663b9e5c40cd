// Package risk ranks what is dangerous in a plan. It is done once and stored, so that every view of the
// plan and any policy over it agree.
package risk

import (
	"cmp"
	"slices"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/playbook"
)

// A Risk is a kind of harm.
type Risk string

// The risks.
const (
	Data       Risk = "data"
	Access     Risk = "access"
	Outage     Risk = "outage"
	Unverified Risk = "unverified"
)

// All lists the risks, the worst first.
var All = []Risk{Data, Access, Outage, Unverified}

// A Danger is one risk that a task runs with one or more resources of a kind.
type Danger struct {
	Risk Risk `json:"risk"`
	// Step is that of the task, or 0 for the run as a whole.
	Step int `json:"step"`
	// Action, Kind and Names are empty for a danger of the whole task. Without a Kind, each name begins with its own.
	Action string   `json:"action,omitempty"`
	Kind   string   `json:"kind,omitempty"`
	Names  []string `json:"names,omitempty"`
	// Reason says what is at stake. It is Gantry's own text.
	Reason string `json:"reason"`
	// Detail holds values from the plan, and so users' text.
	Detail string `json:"detail,omitempty"`

	// rank orders the dangers of one risk. The lowest is the worst.
	rank int
}

// A finding is what a rule says about one change.
type finding struct {
	risk           Risk
	rank           int
	reason, detail string
	// isGeneral marks one that says nothing of the kind, so that resources of all kinds can share it.
	isGeneral bool
}

// Of returns the dangers of one entry. Resources of one kind that run the same risk share a danger.
func Of(entry playbook.Entry) (dangers []Danger) {
	type group struct {
		finding
		action, kind string
	}
	groups := map[group]int{}
	for _, change := range entry.Changes {
		action := entry.Verb(change)
		for _, found := range slices.Concat(destruction(change, action), access(entry, change), outage(change), definition(change)) {
			key, name := group{found, action, change.Kind}, change.Name
			if found.isGeneral {
				key.kind, name = "", change.Kind+" "+name
			}
			if _, exists := groups[key]; !exists {
				groups[key] = len(dangers)
				dangers = append(dangers, Danger{
					Risk: found.risk, Step: entry.Step, Action: action, Kind: key.kind, Reason: found.reason, Detail: found.detail, rank: found.rank,
				})
			}
			if change.Caution != "" {
				name += " (" + change.Caution + ")"
			}
			dangers[groups[key]].Names = append(dangers[groups[key]].Names, name)
		}
	}
	return append(dangers, majorVersion(entry)...)
}

// majorVersion is the danger of a release whose chart crosses one.
func majorVersion(entry playbook.Entry) []Danger {
	for _, field := range entry.Settings.List {
		before, _ := field.Before.(string)
		after, _ := field.After.(string)
		if field.Path != "chart" || before == "" || after == "" {
			continue
		}
		if upToMajor := pattern(`^.*?-v?\d+\.`); upToMajor.FindString(before) != upToMajor.FindString(after) {
			reason := "moves to another chart or major version, which may need steps that no plan shows"
			return []Danger{{Risk: Unverified, Step: entry.Step, Reason: reason, Detail: before + " to " + after}}
		}
	}
	return nil
}

// OfOther returns the danger of a task of another collection, or nothing if its preview tells all.
func OfOther(other playbook.Other) []Danger {
	danger := Danger{Risk: Unverified, Step: other.Step, Detail: other.Module}
	switch {
	case other.Unplanned:
		danger.Reason = "is under gantry_unplanned, so it may differ from this plan"
	case other.Stopped != "":
		danger.Reason, danger.Detail = "is not previewed, since it was stopped before a write", other.Stopped
	case other.Status == playbook.NotPreviewed && other.ReadOnly:
		danger.Reason, danger.rank = "is not previewed, and says that it changes nothing", 3
	case other.Status == playbook.NotPreviewed:
		danger.Reason = "is not previewed, and may do anything"
	case other.Status == playbook.Ran && !other.ReadOnly:
		danger.Reason = "runs while planning: it has run already, and runs again"
	case other.Status == playbook.Changes && !slices.Contains(fileModules, moduleName(other.Module)):
		danger.Reason, danger.rank = "changes something, and its risk is not judged", 2
		if arguments, _ := other.Arguments.(map[string]any); arguments["state"] == "absent" {
			danger.Risk, danger.Reason, danger.rank = Outage, "removes something, and its risk is not judged", 1
		}
	default:
		return nil
	}
	return []Danger{danger}
}

// Sort puts the worst first.
func Sort(dangers []Danger) {
	slices.SortStableFunc(dangers, func(a, b Danger) int {
		return cmp.Or(cmp.Compare(slices.Index(All, a.Risk), slices.Index(All, b.Risk)), cmp.Compare(a.rank, b.rank))
	})
}

// changed returns the fields of a change that get a value and whose path passes the test.
func changed(change playbook.Change, test func(path string) bool) (fields []plan.Field) {
	for _, field := range change.List {
		if field.After != nil && test(field.Path) {
			fields = append(fields, field.Field)
		}
	}
	return fields
}
