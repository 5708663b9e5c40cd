// Package dangertest builds the changes and dangers of table tests.
package dangertest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

// Change returns a change to a resource named web. Each three of the values make a field: its path, its Before and its
// After.
func Change(action moduleutil.Action, kind string, values ...any) moduleutil.Change {
	change := moduleutil.Change{Action: action, Kind: kind, Name: "web"}
	for field := range slices.Chunk(values, 3) {
		change.Fields = append(change.Fields, moduleutil.Field{Path: field[0].(string), Before: field[1], After: field[2]})
	}
	return change
}

// Data returns one danger of lost data.
func Data(rank int, reason, detail string) []moduleutil.Danger {
	return []moduleutil.Danger{{Risk: moduleutil.Data, Rank: rank, Reason: reason, Detail: detail}}
}

// Access returns one danger of wider access.
func Access(rank int, reason, detail string) []moduleutil.Danger {
	return []moduleutil.Danger{{Risk: moduleutil.Access, Rank: rank, Reason: reason, Detail: detail}}
}

// Outage returns one danger of an outage.
func Outage(rank int, reason, detail string) []moduleutil.Danger {
	return []moduleutil.Danger{{Risk: moduleutil.Outage, Rank: rank, Reason: reason, Detail: detail}}
}

// General returns the dangers that an action has for any kind of resource.
func General(action moduleutil.Action) []moduleutil.Danger {
	return moduleutil.GeneralDangers(moduleutil.Change{Action: action})
}

// OfRun returns the dangers of anything that runs.
func OfRun() []moduleutil.Danger { return moduleutil.GeneralDangers(moduleutil.Change{Runs: true}) }

// A Weakening is a field of some kind with a value that is safe, one that is less so, and what is then at stake.
type Weakening struct {
	Kind, Path string
	Safe, Weak any
	Want       moduleutil.Danger
}

// RunWeakenings checks that each is a danger, and that the way back is not.
func RunWeakenings(t *testing.T, assess moduleutil.Assessor, table []Weakening) {
	dangersOf := func(change moduleutil.Change) []moduleutil.Danger {
		report := moduleutil.Report{Changes: []moduleutil.Change{change}}
		assess(moduleutil.Target{}, &report)
		return report.Changes[0].Dangers
	}
	for _, w := range table {
		t.Run(w.Kind+" "+w.Path, func(t *testing.T) {
			if found := dangersOf(Change(moduleutil.Modify, w.Kind, w.Path, w.Safe, w.Weak)); assert.Len(t, found, 1) {
				assert.Contains(t, found[0].Detail, moduleutil.RenderValue(w.Safe)+" → "+moduleutil.RenderValue(w.Weak))
				found[0].Detail = ""
				assert.Equal(t, w.Want, found[0])
			}
			assert.Empty(t, dangersOf(Change(moduleutil.Add, w.Kind, w.Path, nil, w.Weak)), "a new resource has nothing to lose")
			// These are as bad in either direction.
			if !slices.Contains([]moduleutil.Danger{danger.OtherRole, danger.MajorVersion}, w.Want) {
				assert.Empty(t, dangersOf(Change(moduleutil.Modify, w.Kind, w.Path, w.Weak, w.Safe)))
			}
		})
	}
}

// Quoting returns one danger with a detail.
func Quoting(found moduleutil.Danger, detail string) []moduleutil.Danger {
	found.Detail = detail
	return []moduleutil.Danger{found}
}

// A Case is a change and the dangers that it should have.
type Case struct {
	Change moduleutil.Change
	Want   []moduleutil.Danger
}

// Run assesses the change of each case in the namespace shop, in one plan with the other changes.
func Run(t *testing.T, assess moduleutil.Assessor, cases map[string]Case, others ...moduleutil.Change) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			report := moduleutil.Report{Changes: append([]moduleutil.Change{c.Change}, others...)}
			assess(moduleutil.Target{Namespace: "shop"}, &report)
			assert.ElementsMatch(t, c.Want, report.Changes[0].Dangers)
		})
	}
}
