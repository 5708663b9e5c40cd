package judge

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

const queueURL = "(known after apply: stack net, output Queue)"

var (
	planned = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

	net = plan.Target{Account: "1", Region: "r", Kind: "stack", Name: "net"}
	web = plan.Target{Account: "1", Region: "r", Kind: "service", Name: "web"}
)

// quickHash takes the place of the slow one.
func quickHash(data, salt []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(slices.Concat(salt, data)))
}

// A trial is one task: its options and its plan.
type trial struct {
	options map[string]any
	plan    plan.Plan
}

// proposal returns the trial as the gate gets it.
func (tr trial) proposal(t *testing.T) (p Proposal) {
	masks := &mask.Masker{}
	masks.Add([]string{"first-password", "other-password"}, mask.InProse)
	sent := Propose(tr.plan, plan.NewReport(tr.plan, "").Masked(masks))
	sent.Module, sent.Target, sent.Options.Value = "m", tr.plan.Target.(plan.Target), tr.options
	content, err := plain.Marshal([]any{sent.Version.Pinned(), sent.Live, sent.Files, sent.Settings, sent.Changes, sent.Options})
	require.NoError(t, err)
	sent.Digest = quickHash(content, nil)
	throughJSON(t, sent, &p)
	return p
}

func throughJSON(t *testing.T, from, into any) {
	data, err := plain.Marshal(from)
	require.NoError(t, err)
	require.NoError(t, plain.Unmarshal(data, into))
}

// afterStack returns the history of a pass whose first task has made a stack with one output.
func afterStack(output string) History {
	h := History{Records: []Record{{Step: 1, Used: 1, Target: net}}, Values: &unknown.Table{}, Hash: NewHasher("run", quickHash)}
	h.Values.Record(unknown.Source{Step: 1, Key: "output Queue"}, output)
	return h
}

// entry plans the trial at a step after that task, and returns its entry as a plan file gives it back.
func (tr trial) entry(t *testing.T, step int) (entry planfile.Entry) {
	h, p := afterStack(queueURL), tr.proposal(t)
	unknowns, err := h.UnknownsOf("", p)
	require.NoError(t, err)
	throughJSON(t, NewEntry(planfile.Entry{Step: step, Made: planned, Unknowns: unknowns}, p, h.Hash), &entry)
	return entry
}

// under returns the history of an apply of those entries, after the stack's.
func under(output string, entries ...planfile.Entry) History {
	h := afterStack(output)
	h.Plan = Approve(&planfile.File{ID: "run", Entries: append([]planfile.Entry{{Step: 1, Target: net}}, entries...)})
	return h
}

// verdict plans one trial and applies the other. It returns the reason why that may not proceed.
func verdict(t *testing.T, planned, applied trial, output string) error {
	return reasonOf(under(output, planned.entry(t, 2)).Decide("", "", applied.proposal(t)))
}

func reasonOf(v Verdict) error {
	if v.Ruling == Proceed || v.Ruling == Refuse {
		return v.Reason
	}
	return errors.New(string(v.Ruling))
}

func assertVerdict(t *testing.T, refusal string, err error) {
	if refusal == "" {
		assert.NoError(t, err)
	} else {
		assert.ErrorContains(t, err, refusal)
	}
}

func reviewedRelease() trial {
	return trial{map[string]any{"image": "web:2"}, plan.Plan{
		Target: web, Version: plan.Version{ID: "a", Revision: "revision 1"}, Live: "count 2", Files: "chart",
		Settings: []plan.Field{{Path: "revision", Before: 1, After: plan.Bookkeeping{Value: 2}}},
		Changes: []plan.Change{
			{Action: plan.Modify, Kind: "Deployment", Name: "web", Version: &plan.Version{ID: "uid"}, Fields: []plan.Field{
				{Path: "image", Before: "web:1", After: "web:2"},
				{Path: "url", After: "db://first-password"},
				{Path: "key", Before: plan.Sensitive{Value: "old"}, After: plan.Sensitive{Value: "key"}},
				{Path: "file", After: plan.PartlyKnown("db: prod\nat: (known after apply) UTC")},
			}},
			{Action: plan.Add, Kind: "Service", Name: "web"},
		},
	}}
}

func TestAnApprovalHoldsForOneState(t *testing.T) {
	ours := plan.Version{ID: "a", Revision: "revision 2", Stamp: "run-2"}
	for name, c := range map[string]struct {
		found   plan.Version
		live    string
		refusal string
	}{
		"as planned":        {plan.Version{ID: "a", Revision: "revision 1"}, "count 2", ""},
		"written by us":     {ours, "count 0", ""},
		"other values":      {plan.Version{ID: "a", Revision: "revision 1"}, "count 3", "has changed since the plan was made"},
		"rolled back":       {plan.Version{ID: "a", Revision: "revision 3"}, "count 2", "it is at revision 3, and the plan is for revision 1"},
		"by another plan":   {plan.Version{ID: "a", Revision: "revision 2", Stamp: "nur-2"}, "count 2", "it is at revision 2"},
		"made again":        {plan.Version{ID: "b", Revision: "revision 1"}, "count 2", "deleted and created again"},
		"deleted meanwhile": {plan.Version{}, "count 2", "has been deleted since"},
	} {
		t.Run(name, func(t *testing.T) {
			applied := reviewedRelease()
			applied.plan.Version, applied.plan.Live = c.found, c.live
			assertVerdict(t, c.refusal, verdict(t, reviewedRelease(), applied, ""))
			applied.plan.Changes = applied.plan.Changes[:1]
			assertVerdict(t, c.refusal, verdict(t, reviewedRelease(), applied, ""))
		})
	}
}

func TestAPlanThatWroteLastIsStillHeldToItsChanges(t *testing.T) {
	field := func(at int, edit func(*plan.Field)) func(*plan.Plan) {
		return func(p *plan.Plan) { edit(&p.Changes[0].Fields[at]) }
	}
	file := func(text string) func(*plan.Plan) { return field(3, func(f *plan.Field) { f.After = text }) }
	for name, c := range map[string]struct {
		edit    func(*plan.Plan)
		refusal string
	}{
		"a second attempt": {func(p *plan.Plan) {
			p.Changes[1].Action, p.Settings[0] = plan.Modify, plan.Field{Path: "revision", Before: 2, After: plan.Bookkeeping{Value: 3}}
		}, ""},
		"another account":  {func(p *plan.Plan) { p.Target = plan.Target{Account: "2", Region: "r", Kind: "service", Name: "web"} }, "no entry"},
		"no account":       {func(p *plan.Plan) { p.Target = plan.Target{Endpoint: "x", Region: "r", Kind: "service", Name: "web"} }, "no entry"},
		"other files":      {func(p *plan.Plan) { p.Files = "other chart" }, "options or files are not those"},
		"a hotfix":         {field(0, func(f *plan.Field) { f.Before = "web:5" }), `image is now "web:5", and was "web:1"`},
		"another secret":   {field(1, func(f *plan.Field) { f.After = "db://other-password" }), "a masked value is not"},
		"another key":      {field(2, func(f *plan.Field) { f.After = plan.Sensitive{Value: "yek"} }), "a masked value is not"},
		"a rotated key":    {field(2, func(f *plan.Field) { f.Before = plan.Sensitive{Value: "new"} }), "a masked value has changed"},
		"another field":    {field(0, func(f *plan.Field) { f.Path = "command" }), "command was not planned"},
		"any time":         {file("db: prod\nat: noon UTC"), ""},
		"another line":     {file("db: staging\nat: noon UTC"), "file would become"},
		"one more line":    {file("db: prod\nat: noon\ndb: staging UTC"), "file would become"},
		"an object remade": {func(p *plan.Plan) { p.Changes[0].Version.ID = "other" }, "Deployment web has been deleted and created again"},
		"a replacement":    {func(p *plan.Plan) { p.Changes[0].Action = plan.Replace }, "was planned as modify"},
		"another object":   {func(p *plan.Plan) { p.Changes[0].Name = "db" }, "modify Deployment db was not planned"},
		"a new setting":    {func(p *plan.Plan) { p.Settings[0] = plan.Field{Path: "hooks", After: "x"} }, "hooks was not planned"},
	} {
		t.Run(name, func(t *testing.T) {
			applied := reviewedRelease()
			applied.plan.Version = plan.Version{ID: "a", Revision: "revision 2", Stamp: "run-2"}
			c.edit(&applied.plan)
			assertVerdict(t, c.refusal, verdict(t, reviewedRelease(), applied, ""))
		})
	}
}

func TestAClusterIsKnownByWhatItIs(t *testing.T) {
	at := func(address, id, ca string) trial {
		tr := reviewedRelease()
		tr.plan.Target = plan.Target{Cluster: address, ClusterID: id, ClusterCA: ca, Kind: "release", Name: "web"}
		return tr
	}
	assert.NoError(t, verdict(t, at("here", "prod", "ca"), at("there", "prod", "proxy"), ""))
	assert.NoError(t, verdict(t, at("here", "prod", "ca"), at("here", "", "ca"), ""))
	assert.ErrorContains(t, verdict(t, at("here", "staging", "ca"), at("here", "prod", "ca"), ""), "only for release web on here (cluster staging)")
	assert.ErrorContains(t, verdict(t, at("here", "", "staging"), at("here", "", "prod"), ""), "no entry")
}

func TestAPlaceholderMatchesOnlyWhatItsSourceProduced(t *testing.T) {
	with := func(option, after any) trial {
		return trial{map[string]any{"queue": option}, plan.Plan{Target: web, Changes: []plan.Change{
			{Action: plan.Modify, Kind: "Service", Name: "web", Fields: []plan.Field{{Path: "queue", After: after}}},
		}}}
	}
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	same := func(value any) trial { return with(value, value) }
	for name, c := range map[string]struct {
		planned, applied trial
		output, refusal  string
	}{
		"whole":               {same(queueURL), same("q"), "q", ""},
		"inside a text":       {same("1:" + queueURL + "/" + queueURL), same("1:1/1"), "1", ""},
		"as a number":         {same(queueURL), with("5432", plain.Of(5432)), "5432", ""},
		"empty":               {same("a" + queueURL), same("a"), "", ""},
		"sorted":              {with([]any{queueURL, "b"}, []any{queueURL, "b"}), with([]any{"c", "b"}, []any{"b", "c"}), "c", ""},
		"split":               {with(queueURL, []any{queueURL}), with("a,b", []any{"a", "b"}), "a,b", ""},
		"split by a filter":   {same([]any{"x", queueURL, "y"}), same([]any{"x", "a", "b", "y"}), "a,b", ""},
		"in a set":            {with(plain.Set{queueURL, "b"}, nil), with(plain.Set{"b", "c"}, nil), "c", ""},
		"in another order":    {with([]any{queueURL, "b"}, nil), with([]any{"b", "c"}, nil), "c", "options or files are not those"},
		"derived":             {with(queueURL, unknown.Value{}), with("q", "cQ=="), "q", ""},
		"derived from other":  {with(queueURL, unknown.Value{}), with("qq", "cXE="), "q", "options or files are not those"},
		"another value":       {same(queueURL), same("evil"), "q", `came out as "q"`},
		"another text around": {same("a" + queueURL), same("bq"), "q", `queue would become "bq"`},
		"left as it is":       {same(queueURL), same(queueURL), "q", `came out as "q"`},
		"in the plan alone":   {with("latest", queueURL), with("latest", "someone else's"), "q", "queue would become"},
		"one more item":       {with(queueURL, []any{queueURL}), with("a", []any{"a", "b"}), "a", "queue would become"},
		"in base64":           {same(encoded("db://" + queueURL)), same(encoded("db://q")), "q", ""},
		"other in base64":     {same(encoded("db://" + queueURL)), same(encoded("my://q")), "q", "options or files are not those"},
	} {
		t.Run(name, func(t *testing.T) { assertVerdict(t, c.refusal, verdict(t, c.planned, c.applied, c.output)) })
	}
}

func TestAWorstCaseCoversOnlyWhatIsLessDestructive(t *testing.T) {
	const mayReplace = plan.Action("may replace")
	for approved, covered := range map[plan.Action][]plan.Action{
		plan.Add:     {plan.Add},
		plan.Import:  {plan.Import},
		plan.Modify:  {plan.Modify},
		plan.Remove:  {plan.Remove},
		plan.Replace: {plan.Replace, plan.Unknown, plan.Modify, plan.Add},
		plan.Unknown: {plan.Replace, plan.Unknown, plan.Modify, plan.Add},
		mayReplace:   {plan.Replace, plan.Unknown, plan.Modify, plan.Add},
	} {
		entry := planfile.Change{Action: approved}
		if approved == mayReplace {
			entry = planfile.Change{Action: plan.Replace, Conditional: true}
		}
		var got []plan.Action
		for _, action := range plan.Action("").Values() {
			if (bounds{entry: &planfile.Entry{Predicted: true}}).covers(entry, Change{Action: action}, false) {
				got = append(got, action)
			}
		}
		assert.Equal(t, covered, got, approved)
	}
	possible := planfile.Change{Action: plan.Replace, Conditional: true}
	assert.False(t, bounds{entry: &planfile.Entry{}}.covers(possible, Change{Action: plan.Replace}, false), "with no unknown input, nothing explains it")
}

func TestWhatAVersionAloneCannotTell(t *testing.T) {
	stack := func() trial {
		return trial{plan: plan.Plan{
			Target: net, Deferred: true, Unversioned: []string{"Policy"},
			Settings: []plan.Field{{Path: "Size", Before: "1", After: "2"}, {Path: "Policy.Effect", Before: "Allow", After: "Deny"}},
		}}
	}
	for name, c := range map[string]struct {
		found   plan.Version
		edit    int
		refusal string
	}{
		"deleted before the plan":   {plan.Version{At: planned.Add(-time.Hour)}, -1, ""},
		"created and deleted since": {plan.Version{At: planned.Add(time.Hour)}, -1, "created and deleted again"},
		"left by an earlier task":   {plan.Version{ID: "a", Revision: "1"}, 0, ""},
		"written after that task":   {plan.Version{ID: "a", Revision: "2"}, 0, "has been created since"},
		"an unversioned setting":    {plan.Version{ID: "a", Revision: "1"}, 1, "Policy.Effect is now"},
		"stored changes were made":  {plan.Version{ID: "a", Stamp: "run-3"}, -1, string(Skip)},
	} {
		t.Run(name, func(t *testing.T) {
			applied := stack()
			applied.plan.Version = c.found
			if c.edit >= 0 {
				applied.plan.Settings[c.edit].Before = "other"
			}
			h := under("", stack().entry(t, 2), planfile.Entry{Step: 3, Target: net})
			h.Records[0].Left = plan.Version{ID: "a", Revision: "1"}
			assertVerdict(t, c.refusal, reasonOf(h.Decide("", "", applied.proposal(t))))
		})
	}
}

func TestManySecretsShareOneSeal(t *testing.T) {
	secrets := func(edit func([]plan.Change) []plan.Change) trial {
		var changes []plan.Change
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			changes = append(changes, plan.Change{Action: plan.Modify, Kind: "Secret", Name: name, Version: &plan.Version{ID: name}, Fields: []plan.Field{
				{Path: "data", Before: plan.Sensitive{Value: "old"}, After: plan.Sensitive{Value: "new"}},
			}})
		}
		return trial{nil, plan.Plan{Target: web, Changes: edit(changes)}}
	}
	reviewed := secrets(slices.Clone)
	entry := reviewed.entry(t, 2)
	assert.Len(t, entry.SharedSeals, 2)
	assert.Empty(t, entry.Changes[0].Seals[0].Hash)

	assert.NoError(t, verdict(t, reviewed, secrets(func(c []plan.Change) []plan.Change { return c[2:] }), ""))
	assert.ErrorContains(t, verdict(t, reviewed, secrets(func(c []plan.Change) []plan.Change {
		c[3].Fields[0].Before = plan.Sensitive{Value: "rotated"}
		return c
	}), ""), "a masked value has changed")
}

func TestAPlaceholderWithoutASourceFailsThePlan(t *testing.T) {
	for _, option := range []string{"(known after apply: stack other, output Queue)", strings.ToUpper(queueURL), queueURL[:20]} {
		_, err := afterStack(queueURL).UnknownsOf("", trial{map[string]any{"queue": option}, plan.Plan{Target: web}}.proposal(t))
		assert.ErrorIs(t, err, errMangled, option)
	}
}

func TestALateSecretIsMaskedAndStillHeld(t *testing.T) {
	with := func(token string) trial {
		return trial{plan: plan.Plan{Target: web, Changes: []plan.Change{
			{Action: plan.Modify, Kind: "Service", Name: "web", Fields: []plan.Field{{Path: "env", After: token}}},
		}}}
	}
	entry, masks := with("learnt-later").entry(t, 2), &mask.Masker{}
	entry.Changes[0].Dangers = []plan.Danger{{Detail: `env: "learnt-later"`}}
	masks.Learn([]mask.Secret{{Value: "learnt-later"}})
	Remask(&entry, masks, NewHasher("run", quickHash))

	assert.NotContains(t, fmt.Sprint(entry), "learnt-later")
	entry.Digest = "" // The seal alone must tell.
	assert.NoError(t, reasonOf(under("", entry).Decide("", "", with("learnt-later").proposal(t))))
	assert.ErrorContains(t, reasonOf(under("", entry).Decide("", "", with("other").proposal(t))), "a masked value is not")
}
