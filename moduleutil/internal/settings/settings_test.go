package settings

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/planfile"
)

type env = map[string]string

// variables takes a name and a value for each.
func variables(pairs ...any) (list []Variable) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, Variable{Name: pairs[i].(string), Value: pairs[i+1]})
	}
	return list
}

func enterFolder(t *testing.T) string {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(folder)
	return folder
}

func TestTheSourcesMakeOneSetOfSettings(t *testing.T) {
	folder, content := enterFolder(t), map[string]any{"id": "a"}
	t.Setenv("HOME", "/home/ann")
	usual := folder + "/plan.json"
	beside := planfile.Source{Path: folder + "/plan.receipt.json"}
	plans, applies := Settings{PlanOut: usual}, Settings{Approved: &planfile.Source{Path: usual}, Receipt: beside}
	given := Settings{Approved: &planfile.Source{Content: content}, Receipt: beside}
	both := env{"GANTRY_PLAN_OUT": "/p", "GANTRY_APPROVED": "/p"}
	for name, c := range map[string]struct {
		from Sources
		want Settings
	}{
		"nothing":         {},
		"the environment": {Sources{Environment: env{"GANTRY_PLAN_OUT": "plan.json", "GANTRY_STAGED": "yes"}}, Settings{PlanOut: usual, Staged: true}},
		"variables": {
			Sources{Variables: variables(Approved, "plan.json", MaxAge, json.Number("3600"))}, Settings{Approved: applies.Approved, MaxAge: "3600", Receipt: beside},
		},
		"the home folder":  {Sources{Variables: variables(PlanOut, "~/p.json")}, Settings{PlanOut: "/home/ann/p.json"}},
		"a plan's content": {Sources{Variables: variables(Approved, content, Approved, content)}, given},
		"two spellings that agree": {
			Sources{Environment: env{"GANTRY_PLAN_OUT": usual, "GANTRY_STAGED": "0"}, Variables: variables(PlanOut, "./plan.json", Staged, false)}, plans,
		},
		"empty ones":            {Sources{Environment: env{"GANTRY_PLAN_OUT": "", "GANTRY_STAGED": ""}, Variables: variables(MaxAge, nil)}, Settings{}},
		"readable for one host": {Sources{Variables: append(variables(PlanOut, usual), Variable{Name: PlanOut, Error: "undefined"})}, plans},
		"another variable":      {Sources{Variables: []Variable{{Name: "gantry_plan", Error: "undefined"}}}, Settings{}},
		"the playbook plan":     {Sources{Playbook: "plan"}, plans},
		"the playbook apply":    {Sources{Playbook: "apply"}, applies},
		"plan, with both set":   {Sources{Playbook: "plan", Environment: both}, Settings{PlanOut: "/p"}},
		"apply, with both set":  {Sources{Playbook: "apply", Environment: both}, Settings{Approved: &planfile.Source{Path: "/p"}, Receipt: planfile.Source{Path: "/p.receipt.json"}}},
		"apply, with content":   {Sources{Playbook: "apply", Variables: variables(Approved, content)}, given},
		"the playbook undo":     {Sources{Playbook: "undo"}, Settings{Approved: applies.Approved, Receipt: beside, Undo: true}},
		"an atomic plan":        {Sources{Playbook: "plan", Variables: variables(Atomic, "yes", Receipt, content)}, Settings{PlanOut: usual, Atomic: true}},
		"a receipt elsewhere": {
			Sources{Playbook: "apply", Environment: env{"GANTRY_RECEIPT": "/r.json"}}, Settings{Approved: applies.Approved, Receipt: planfile.Source{Path: "/r.json"}},
		},
		"a receipt's content": {
			Sources{Playbook: "apply", Variables: variables(Receipt, content)},
			Settings{Approved: applies.Approved, Receipt: planfile.Source{Path: beside.Path, Content: content}},
		},
		"a nested run's own":    {Sources{Playbook: "plan", Environment: env{OuterPlan: "/outer.json"}}, plans},
		"a nested, ungated run": {Sources{Environment: env{OuterPlan: usual}}, Settings{}},
	} {
		found, err := Find(c.from)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, found, name)
	}
}

func TestARelativePathLeadsWhereTheShellsWould(t *testing.T) {
	folder := enterFolder(t)
	require.NoError(t, os.MkdirAll("release/playbooks", 0o700))
	require.NoError(t, os.Symlink("release/playbooks", "current"))
	t.Chdir(folder + "/current")
	found, err := Find(Sources{Variables: variables(Approved, "../plan.json")})
	require.NoError(t, err)
	assert.Equal(t, folder+"/release/plan.json", found.Path())
}

func TestASlipFailsTheRun(t *testing.T) {
	usual := enterFolder(t) + "/plan.json"
	const empty, nested = "is set but empty", "started by a task of another"
	for _, c := range []struct {
		from Sources
		want string
	}{
		{Sources{Environment: env{"GANTRY_APPROVED": ""}}, empty},
		{Sources{Variables: variables(Approved, nil)}, empty},
		{Sources{Variables: variables(Approved, false)}, empty},
		{Sources{Variables: variables(Approved, []any{})}, empty},
		{Sources{Variables: variables(Approved, map[string]any{})}, empty},
		{Sources{Variables: variables(Staged, "maybe")}, "is 'maybe'. It must be true or false"},
		{Sources{Variables: []Variable{{Name: Approved, Error: "'x' is undefined"}}}, "gantry_approved is set but cannot be read, so nothing was run: 'x' is"},
		{Sources{Environment: env{"GANTRY_PLAN_OUT": "/p"}, Variables: []Variable{{Name: PlanOut, Error: "no"}}}, "gantry_plan_out is set but cannot be read"},
		{Sources{Environment: env{"GANTRY_APPROVED": "/a"}, Variables: variables(Approved, "/b")}, "disagree: /a and /b"},
		{Sources{Variables: variables(Approved, map[string]any{"id": "a"}, Approved, map[string]any{"id": "b"})}, "disagree: a mapping and a mapping"},
		{Sources{Variables: variables(Staged, true, Staged, "no")}, "disagree: true and false"},
		{Sources{Variables: variables(MaxAge, "1h", MaxAge, "2h")}, "disagree: 1h and 2h"},
		{Sources{Variables: variables(PlanOut, "/p", Approved, "/p")}, "A run plans or applies"},
		{Sources{Playbook: "apply", Environment: env{"GANTRY_PLAN_OUT": "/p"}}, "another plan than the one that gantry.deploy.apply would use"},
		{Sources{Playbook: "plan", Variables: variables(Approved, map[string]any{"id": "a"})}, "another plan than the one that gantry.deploy.plan would use"},
		{Sources{Environment: env{OuterPlan: usual, "GANTRY_PLAN_OUT": "plan.json"}}, nested},
		{Sources{Environment: env{OuterPlan: usual}, Playbook: "apply"}, nested},
		{Sources{Keyword: []string{"PATH", "GANTRY_APPROVED"}}, "where it gates nothing"},
		{Sources{Keyword: []string{"GANTRY_PLANOUT"}}, "Set GANTRY_PLAN_OUT where"},
		{Sources{Environment: env{"GANTRY_PLAN": "p"}}, "Did you mean GANTRY_PLAN_OUT?"},
		{Sources{Environment: env{"GANTRY_APPROVE": "p"}}, "Did you mean GANTRY_APPROVED?"},
		{Sources{Environment: env{"gantry_approved": "p"}}, "Did you mean GANTRY_APPROVED?"},
		{Sources{Variables: variables("GANTRY_APPROVED", "p")}, "Did you mean gantry_approved?"},
		{Sources{Variables: variables("gantry_maxage", "1h")}, "Did you mean gantry_max_age?"},
	} {
		_, err := Find(c.from)
		assert.ErrorContains(t, err, c.want, "%+v", c.from)
	}
}

func TestOnlyANearMissIsTakenForASetting(t *testing.T) {
	for setting, names := range map[string][]string{
		Approved: {"gantry_aproved", "gantry_apporved", "gantry_approve", "gantryApproved", "gantry-approved", "gantry.approved", "gantry__approved"},
		PlanOut:  {"gantry_planout", "gantry_plan_ouy", "Gantry_Plan-Out"},
		MaxAge:   {"gantry_maxage", "gantry_max_ages"},
		"": {
			"gantry", "gantry_plan", "gantry_stage", "gantry_staged", "gantry_unplanned", "gantry_approvers", "gantry_approved_by",
			"gantry_plan_output_dir", "gantry_max_size", "approved", "my_gantry_approved", OuterPlan,
		},
	} {
		for _, name := range names {
			assert.Equal(t, setting, meant(name), name)
		}
	}
}
