package judge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/unknown"
)

func TestAChangeThatHasBeenMade(t *testing.T) {
	var (
		known  = []plan.Field{{Path: "a.b", Before: 1, After: 2}}
		masked = []plan.Field{{Path: "a.b", Before: "first-password", After: "other-password"}}
		open   = []plan.Field{{Path: "a", Before: unknown.Value{}, After: unknown.Value{}}, known[0]}
		partly = []plan.Field{known[0], {Path: "c", After: unknown.Value{}}}
	)
	for name, c := range map[string]struct {
		approved       []plan.Field
		found          any
		id, writer     string
		isTraced, want bool
	}{
		"not yet":                       {known, 1, "uid", "us at 1", false, false},
		"by its values":                 {known, 2, "uid", "them at 3", false, true},
		"in another resource":           {known, 2, "other", "us at 2", false, false},
		"by masked values":              {masked, "other-password", "uid", "us at 2", false, true},
		"not by other masked values":    {masked, "first-password", "uid", "us at 1", false, false},
		"beside defaults":               {open, 2, "uid", "us at 2", false, true},
		"not by some of its values":     {partly, 2, "uid", "us at 2", false, false},
		"a list that was emptied":       {[]plan.Field{{Path: "a.b", Before: []int{1}, After: []int{}}}, nil, "uid", "us at 2", false, true},
		"not an empty mapping to add":   {[]plan.Field{{Path: "a.b", After: map[string]any{}}}, nil, "uid", "us at 1", false, false},
		"by its trace":                  {partly, 2, "uid", "us at 2", true, true},
		"as a webhook has rewritten it": {known, 3, "uid", "us at 2", true, true},
		"and overwritten":               {known, 3, "uid", "them at 3", true, false},
		"and taken back":                {known, 1, "uid", "us at 2", true, false},
	} {
		approved := configMap(plan.Change{Action: plan.Modify, Version: &plan.Version{ID: "uid"}, Fields: c.approved})
		live := configMap(plan.Change{
			Action: plan.Modify, Version: &plan.Version{ID: c.id}, Writers: []string{c.writer}, Found: []plan.Field{{Path: "a.b", Before: c.found}},
		})
		h, key := under("", approved.entry(t, 2)), live.plan.Changes[0].Key
		if c.isTraced {
			trace := receipt.Resource{Key: key, After: plan.Version{ID: "uid"}, Writers: []string{"us at 2"}}
			h.Receipt = &receipt.File{Records: []*receipt.Record{{Step: 2, Order: 1, Target: web, Resources: []receipt.Resource{trace}}}}
		}
		assert.Equal(t, c.want, len(AlreadyMade(h, "", "", live.proposal(t))) == 1, name)
	}
}
