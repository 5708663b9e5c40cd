package judge

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

const queueURL = "(known after apply: stack net, output Queue)"

var (
	net = plan.Target{Account: "1", Region: "r", Kind: "stack", Name: "net"}
	web = plan.Target{Account: "1", Region: "r", Kind: "service", Name: "web"}
)

// A trial is the second task of a playbook, whose first makes a stack with one output.
type trial struct {
	options map[string]any
	plan    plan.Plan
}

func (tr trial) review(t *testing.T, run Run) (*Record, error) {
	var part Part
	masks := &mask.Masker{}
	masks.Add([]string{"first-password", "other-password"}, mask.InProse)
	run.ID, run.Step, run.Held, run.Folder = "run", 2, 2, t.TempDir()
	part.Begin(run, Task{Module: "m", CheckMode: run.Mode == Planning, Masks: masks, Files: &overlay.Overlay{}})
	part.Given(tr.options)
	digest, err := plan.Digest(tr.plan)
	require.NoError(t, err)
	err = part.Review(tr.plan, plan.NewReport(tr.plan, digest()), nil)
	return part.End(err, nil), err
}

// verdict plans one trial, passes its entry through JSON, and applies the other.
func verdict(t *testing.T, planned, applied trial, output string) error {
	source := func(value string) []Record {
		return []Record{{Step: 1, Planned: 1, Target: &net, Values: map[string]string{"output Queue": value}}}
	}
	record, err := planned.review(t, Run{Mode: Planning, Records: source(queueURL)})
	require.NoError(t, err)
	stored, err := plain.Marshal([]*Entry{{Step: 1, Target: net}, record.Entry})
	require.NoError(t, err)
	run := Run{Mode: Applying, Plan: "run", Records: source(output)}
	require.NoError(t, plain.Unmarshal(stored, &run.Approved))
	_, err = applied.review(t, run)
	return err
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
		"derived":             {with(queueURL, plan.Volatile{}), with("q", "cQ=="), "q", ""},
		"derived from other":  {with(queueURL, plan.Volatile{}), with("qq", "cXE="), "q", "options or files are not those"},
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
		entry := Change{Action: approved}
		if approved == mayReplace {
			entry = Change{Action: plan.Replace, Conditional: true}
		}
		var got []plan.Action
		for _, action := range plan.Action("").Values() {
			if (bounds{entry: Entry{Predicted: true}}).covers(entry, plan.Change{Action: action}, false) {
				got = append(got, action)
			}
		}
		assert.Equal(t, covered, got, approved)
	}
	possible := Change{Action: plan.Replace, Conditional: true}
	assert.False(t, bounds{}.covers(possible, plan.Change{Action: plan.Replace}, false), "with no unknown input, nothing explains it")
}

func TestWhatAVersionAloneCannotTell(t *testing.T) {
	planned := func() trial {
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
		"deleted before the plan":   {plan.Version{At: time.Now().Add(-time.Hour)}, -1, ""},
		"created and deleted since": {plan.Version{At: time.Now().Add(time.Hour)}, -1, "created and deleted again"},
		"left by an earlier task":   {plan.Version{ID: "a", Revision: "1"}, 0, ""},
		"written after that task":   {plan.Version{ID: "a", Revision: "2"}, 0, "has been created since"},
		"an unversioned setting":    {plan.Version{ID: "a", Revision: "1"}, 1, "Policy.Effect is now"},
		"stored changes were made":  {plan.Version{ID: "a", Stamp: "run-3"}, -1, ErrDone.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			record, err := planned().review(t, Run{Mode: Planning})
			require.NoError(t, err)
			applied := planned()
			applied.plan.Version = c.found
			if c.edit >= 0 {
				applied.plan.Settings[c.edit].Before = "other"
			}
			_, err = applied.review(t, Run{
				Mode: Applying, Plan: "run", Approved: []Entry{{Step: 1, Target: net}, *record.Entry, {Step: 3, Target: net}},
				Records: []Record{{Step: 1, Planned: 1, Left: plan.Version{ID: "a", Revision: "1"}}},
			})
			assertVerdict(t, c.refusal, err)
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
	record, err := reviewed.review(t, Run{Mode: Planning})
	require.NoError(t, err)
	assert.Len(t, record.Entry.SharedSeals, 2)
	assert.Empty(t, record.Entry.Changes[0].Seals[0].Hash)

	assert.NoError(t, verdict(t, reviewed, secrets(func(c []plan.Change) []plan.Change { return c[2:] }), ""))
	assert.ErrorContains(t, verdict(t, reviewed, secrets(func(c []plan.Change) []plan.Change {
		c[3].Fields[0].Before = plan.Sensitive{Value: "rotated"}
		return c
	}), ""), "a masked value has changed")
}

func TestALongRefusalKeepsItsReasonInSight(t *testing.T) {
	applied := reviewedRelease()
	for n := range 500 {
		applied.plan.Changes = append(applied.plan.Changes, plan.Change{Action: plan.Add, Kind: "ConfigMap", Name: fmt.Sprint("map", n)})
	}
	err := verdict(t, reviewedRelease(), applied, "url")
	require.ErrorContains(t, err, "more lines)\nIf it is intended")
	assert.Less(t, strings.Count(err.Error(), "\n"), refusedLines+5)
}
