package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/unknown"
)

func TestTheDigestCoversAllThatAPlanHolds(t *testing.T) {
	digest := func(edit func(*Plan)) string {
		p := Plan{Target: Target{Kind: "release", Name: "web"}, Settings: []Field{{Path: "revision", After: Bookkeeping{2}}}, Changes: []Change{
			{Action: Modify, Kind: "Secret", Name: "web", Fields: []Field{
				{Path: "data", Before: "old", After: map[string]any{"password": Sensitive{"one"}}},
				{Path: "token", Before: "old", After: unknown.Value{}},
			}},
			{Action: Add, Kind: "Service", Name: "web"},
		}}
		edit(&p)
		basis, err := BasisOf(p)
		require.NoError(t, err)
		return basis.Digest()
	}
	reviewed := digest(func(*Plan) {})
	for name, edit := range map[string]func(*Plan){
		"target":      func(p *Plan) { p.Target = Target{Kind: "release", Name: "web", Namespace: "other"} },
		"content":     func(p *Plan) { p.Content = 1 },
		"live":        func(p *Plan) { p.Live = 1 },
		"files":       func(p *Plan) { p.Files = 1 },
		"setting":     func(p *Plan) { p.Settings[0].After = Bookkeeping{3} },
		"action":      func(p *Plan) { p.Changes[1].Action = Replace },
		"conditional": func(p *Plan) { p.Changes[1].Conditional = true },
		"one less":    func(p *Plan) { p.Changes = p.Changes[:1] },
		"before":      func(p *Plan) { p.Changes[0].Fields[0].Before = "older" },
		"secret":      func(p *Plan) { p.Changes[0].Fields[0].After = map[string]any{"password": Sensitive{"two"}} },
		"path":        func(p *Plan) { p.Changes[0].Fields[1].Path = "key" },
	} {
		assert.NotEqual(t, reviewed, digest(edit), name)
	}
	for name, edit := range map[string]func(*Plan){
		"order":   func(p *Plan) { p.Changes[0], p.Changes[1] = p.Changes[1], p.Changes[0] },
		"unknown": func(p *Plan) { p.Changes[0].Fields[1].Before = "other" },
	} {
		assert.Equal(t, reviewed, digest(edit), name)
	}
}
