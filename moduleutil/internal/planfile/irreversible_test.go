package planfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/plan"
)

func TestWhatAPlanSaysCannotBeTakenBack(t *testing.T) {
	loss, protection := []plan.Danger{{Risk: plan.Data}}, plan.Danger{Risk: plan.Data, KeepsData: true}
	of := func(change Change) Entry { return Entry{HasOrigin: true, Changes: []Change{change}} }
	unprotected := Change{Action: plan.Modify, Dangers: loss}
	expiring := Change{Action: plan.Modify, IsReversible: true, Dangers: []plan.Danger{{Risk: plan.Data, Stays: "it has expired"}}}
	modify := []Change{{Action: plan.Modify}}
	for want, file := range map[string]File{
		"":                               {Entries: []Entry{of(modify[0]), of(Change{Action: plan.Remove, Dangers: loss, IsReversible: true}), of(unprotected)}},
		"what it does stays done":        {Entries: []Entry{{Changes: []Change{{Action: plan.Add, Runs: true}}}}},
		"its data does not come back":    {Entries: []Entry{of(Change{Action: plan.Remove, Dangers: loss})}},
		"the old one does not come back": {Entries: []Entry{of(Change{Action: plan.Replace})}},
		"the old one does not come back; its data does not come back": {Entries: []Entry{
			of(Change{Action: plan.Replace, Dangers: []plan.Danger{protection}}), of(Change{Action: plan.Replace, Dangers: append(loss, protection)}),
		}},
		"it has expired":              {Entries: []Entry{of(expiring)}},
		"it stays":                    {Entries: []Entry{of(Change{Action: plan.Add, Stays: "it stays"})}},
		"has no undo":                 {Entries: []Entry{{Changes: modify}, {Changes: modify, Course: Course{Aside: true}}}},
		"does not go back whole role": {Entries: []Entry{{HasOrigin: true, Changes: modify, Stays: []string{"role"}}}},
		"is of another collection, and has no undo command": {Others: []Other{
			{Label: Label{Module: "command", Status: NotPreviewed}}, {Label: Label{Status: Unchanged}}, {Label: Label{Status: NotPreviewed, ReadOnly: true}},
		}},
	} {
		file.ListIrreversible()
		var said []string
		for _, item := range file.Irreversible {
			said = append(said, strings.TrimSpace(item.Reason+" "+item.Detail))
		}
		assert.Equal(t, want, strings.Join(said, "; "))
	}
}
