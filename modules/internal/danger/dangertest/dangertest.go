// Package dangertest builds the changes and dangers of table tests.
package dangertest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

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
