package playbook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/mask"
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
	part.Begin(run, Task{Module: "m", CheckMode: run.Mode == Planning, Masks: masks})
	part.Given(tr.options)
	digest, err := plan.Digest(tr.plan)
	require.NoError(t, err)
	err = part.Review(tr.plan, plan.NewReport(tr.plan, digest()), nil, t.Logf)
	return part.End(err), err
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
	run := Run{Mode: Applying, Records: source(output)}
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

func TestAPlanWithNoUnknownsMayOnlyShrink(t *testing.T) {
	reviewed := func() trial {
		return trial{map[string]any{"image": "web:2"}, plan.Plan{
			Target: web, Live: "revision 1", Files: "chart",
			Settings: []plan.Field{{Path: "revision", Before: 1, After: plan.Bookkeeping{Value: 2}}},
			Changes: []plan.Change{
				{Action: plan.Modify, Kind: "Deployment", Name: "web", Fields: []plan.Field{
					{Path: "image", Before: "web:1", After: "web:2"},
					{Path: "url", After: "db://first-password"},
					{Path: "key", After: plan.Sensitive{Value: "key"}},
				}},
				{Action: plan.Add, Kind: "Service", Name: "web"},
			},
		}}
	}
	halfDone := func(edit func(*plan.Plan)) func(*trial) {
		return func(tr *trial) {
			tr.plan.Changes, tr.plan.Live = tr.plan.Changes[:1], "revision 2"
			edit(&tr.plan)
		}
	}
	for name, c := range map[string]struct {
		edit    func(*trial)
		refusal string
	}{
		"the same":           {func(*trial) {}, ""},
		"another live state": {func(tr *trial) { tr.plan.Live = "revision 7" }, "has changed since the plan was made"},
		"another account":    {func(tr *trial) { tr.plan.Target = plan.Target{Account: "2", Region: "r", Kind: "service", Name: "web"} }, "no entry"},
		"a retry": {func(tr *trial) {
			tr.plan.Live, tr.plan.Retry, tr.plan.Changes[1].Action = "revision 3", true, plan.Modify
			tr.plan.Settings[0] = plan.Field{Path: "revision", Before: 3, After: plan.Bookkeeping{Value: 4}}
		}, ""},
		"half done":      {halfDone(func(*plan.Plan) {}), ""},
		"other files":    {halfDone(func(p *plan.Plan) { p.Files = "other chart" }), "options or files are not those"},
		"a hotfix":       {halfDone(func(p *plan.Plan) { p.Changes[0].Fields[0].Before = "web:5" }), `image is now "web:5", and was "web:1"`},
		"another secret": {halfDone(func(p *plan.Plan) { p.Changes[0].Fields[1].After = "db://other-password" }), "a masked value"},
		"another key":    {halfDone(func(p *plan.Plan) { p.Changes[0].Fields[2].After = plan.Sensitive{Value: "yek"} }), "a masked value"},
		"another field":  {halfDone(func(p *plan.Plan) { p.Changes[0].Fields[0].Path = "command" }), "command was not planned"},
		"a replacement":  {halfDone(func(p *plan.Plan) { p.Changes[0].Action = plan.Replace }), "was planned as modify"},
		"another object": {halfDone(func(p *plan.Plan) { p.Changes[0].Name = "db" }), "modify Deployment db was not planned"},
		"a new setting":  {halfDone(func(p *plan.Plan) { p.Settings[0] = plan.Field{Path: "hooks", After: "x"} }), "hooks was not planned"},
	} {
		t.Run(name, func(t *testing.T) {
			applied := reviewed()
			c.edit(&applied)
			assertVerdict(t, c.refusal, verdict(t, reviewed(), applied, ""))
		})
	}
}

func TestAPlaceholderMatchesOnlyWhatItsSourceProduced(t *testing.T) {
	with := func(option, after any) trial {
		return trial{map[string]any{"queue": option}, plan.Plan{Target: web, Changes: []plan.Change{
			{Action: plan.Modify, Kind: "Service", Name: "web", Fields: []plan.Field{{Path: "queue", After: after}}},
		}}}
	}
	same := func(value any) trial { return with(value, value) }
	for name, c := range map[string]struct {
		planned, applied trial
		output, refusal  string
	}{
		"whole":               {same(queueURL), same("q"), "q", ""},
		"inside a text":       {same("1:" + queueURL + "/" + queueURL), same("1:1/1"), "1", ""},
		"as a number":         {same(queueURL), same(plain.Of(5432)), "5432", ""},
		"empty":               {same("a" + queueURL), same("a"), "", ""},
		"sorted":              {with([]any{queueURL, "b"}, []any{queueURL, "b"}), with([]any{"c", "b"}, []any{"b", "c"}), "c", ""},
		"split":               {with(queueURL, []any{queueURL}), with("a,b", []any{"a", "b"}), "a,b", ""},
		"derived":             {with(queueURL, plan.Volatile{}), with("q", "cQ=="), "q", ""},
		"derived from other":  {with(queueURL, plan.Volatile{}), with("qq", "cXE="), "q", "options or files are not those"},
		"another value":       {same(queueURL), same("evil"), "q", `came out as "q"`},
		"another text around": {same("a" + queueURL), same("bq"), "q", `queue would become "bq"`},
		"left as it is":       {same(queueURL), same(queueURL), "q", `came out as "q"`},
		"in the plan alone":   {with("latest", queueURL), with("latest", "someone else's"), "q", "queue would become"},
		"one more item":       {with(queueURL, []any{queueURL}), with("a", []any{"a", "b"}), "a", "queue would become"},
		"from no task":        {same("(known after apply: x)"), same("q"), "q", "that no earlier task gave"},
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
			if (bounds{predicted: true}).covers(entry, plan.Change{Action: action}) {
				got = append(got, action)
			}
		}
		assert.Equal(t, covered, got, approved)
	}
	possible := Change{Action: plan.Replace, Conditional: true}
	assert.False(t, bounds{}.covers(possible, plan.Change{Action: plan.Replace}), "with no unknown input, nothing explains it")
}
