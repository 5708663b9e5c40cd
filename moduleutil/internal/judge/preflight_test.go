package judge

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// playbook returns three tasks of other collections, as a check run sees them.
func playbook() []Seen {
	task := func(step int, name, module string, status planfile.Status, arguments map[string]any) Seen {
		label := planfile.Label{Step: step, Host: "localhost", Task: name, Module: "ansible.builtin." + module, Status: status}
		return Seen{Label: label, Arguments: arguments, Folders: map[string]string{"playbook_dir": "/ci"}}
	}
	tasks := []Seen{
		task(2, "write", "copy", planfile.Changes, map[string]any{"dest": "/ci/values", "password": "hunter2-hunter2"}),
		task(3, "folder", "file", planfile.Unchanged, map[string]any{"path": "/srv"}),
		task(4, "reload", "command", planfile.NotPreviewed, map[string]any{"_raw_params": "reload", "token": "a"}),
	}
	tasks[0].Reads, tasks[0].Overwrites = map[string]any{"src": "one"}, map[string]any{"/ci/values": "old"}
	tasks[2].Conditional = true
	tasks[2].Places = map[PlaceKind]plan.Target{Account: {Account: "1"}}
	return tasks
}

func approving(t *testing.T, tasks []Seen) (History, *mask.Masker) {
	h, masks := under(""), &mask.Masker{}
	for _, seen := range tasks {
		var other planfile.Other
		seen.Discover(masks)
		throughJSON(t, h.NewOther(seen, masks), &other)
		h.Plan.Others = append(h.Plan.Others, other)
	}
	h.Plan, h.IsCheck = Approve(h.Plan.File), true
	return h, masks
}

func TestAReplayIsHeldToThePlan(t *testing.T) {
	failure := []planfile.Failure{{Host: "web1", Task: "deploy", Message: "no"}}
	for name, c := range map[string]struct {
		edit    func(*Replay)
		refusal string
	}{
		"the same":       {func(*Replay) {}, ""},
		"renamed":        {func(r *Replay) { r.Others[0].Task = "other" }, ""},
		"written as cmd": {func(r *Replay) { r.Others[2].Arguments = map[string]any{"cmd": "reload", "token": "b"} }, ""},
		"another checkout": {func(r *Replay) {
			r.Others[0].Folders["playbook_dir"], r.Others[0].Arguments["dest"] = "/x", "/x/values"
			r.Others[0].Overwrites = map[string]any{"/x/values": "old"}
		}, ""},
		"another command":     {func(r *Replay) { r.Others[2].Arguments["_raw_params"] = "halt" }, `cmd is "halt", and "reload" was approved`},
		"another secret":      {func(r *Replay) { r.Others[0].Arguments["password"] = "hunter3-hunter3" }, "the masked argument password is not"},
		"other content":       {func(r *Replay) { r.Others[0].Reads["src"] = "two" }, "its src has other content than was planned"},
		"a hotfix":            {func(r *Replay) { r.Others[0].Overwrites["/ci/values"] = "fixed" }, "it would overwrite /ci/values"},
		"a file that is gone": {func(r *Replay) { clear(r.Others[0].Overwrites) }, ""},
		"another order":       {func(r *Replay) { r.Others[0].Step = 5 }, `approved to run before task "reload"`},
		"another account":     {func(r *Replay) { r.Others[2].Places[Account] = plan.Target{Account: "2"} }, "it would reach the account 2"},
		"now a change":        {func(r *Replay) { r.Others[1].Status = planfile.Changes }, "planned as unchanged"},
		"now while planning":  {func(r *Replay) { r.Others[2].WhilePlanning = true }, "was not approved to run while planning"},
		"twice":               {func(r *Replay) { r.Others = append(r.Others, r.Others[2]) }, "is not in the approved plan"},
		"unplanned":           {func(r *Replay) { r.Others = append(r.Others, Seen{Label: planfile.Label{Unplanned: true}}) }, ""},
		"skipped":             {func(r *Replay) { r.Others = r.Others[:2] }, `Task "reload": it is in the approved plan, and this run would skip it`},
		"skipped, unchanged":  {func(r *Replay) { r.Others = slices.Delete(r.Others, 1, 2) }, ""},
		"skipped by --limit":  {func(r *Replay) { r.Others, r.Hosts = nil, []string{"web1"} }, ""},
		"skipped on a rerun":  {func(r *Replay) { r.Others, r.Others[0].Status = r.Others[:2], planfile.Unchanged }, ""},
		"a rerun with --tags": {func(r *Replay) {
			r.Others, r.Others[0].Status, r.Selection = r.Others[:2], planfile.Unchanged, "--tags=a"
		}, "would skip it"},
		"a failure":          {func(r *Replay) { r.Others, r.Failed, r.Succeeded = nil, failure, false }, `Task "deploy" on web1: no`},
		"an ignored failure": {func(r *Replay) { r.Failed = failure }, ""},
		"an ignored refusal": {func(r *Replay) { r.Failed, r.Refused = failure, [][2]string{{"web1", "deploy"}} }, `Task "deploy" on web1: no`},
		"a hidden refusal":   {func(r *Replay) { r.Refused = [][2]string{{"web1", "deploy"}} }, "fails in check mode"},
	} {
		t.Run(name, func(t *testing.T) {
			h, masks := approving(t, playbook())
			replay := Replay{Others: playbook(), Succeeded: true}
			c.edit(&replay)
			h.IsRerun = slices.ContainsFunc(replay.Others, h.Plan.HasSettled)
			refusals := h.Preflight(replay, masks)
			assert.Len(t, refusals, min(1, len(c.refusal)))
			assert.Contains(t, strings.Join(refusals, ""), c.refusal)
		})
	}
}

func TestAnApplyMaySkipWhatThePlanRunHasDone(t *testing.T) {
	for name, c := range map[string]struct {
		status    planfile.Status
		selection string
		isRefused bool
	}{
		"by its condition":                 {status: planfile.Ran},
		"by --skip-tags":                   {status: planfile.Ran, selection: "--skip-tags=a", isRefused: true},
		"but not a write that was stopped": {status: planfile.NotPreviewed, isRefused: true},
	} {
		tasks := playbook()
		tasks[2].WhilePlanning, tasks[2].Status = true, c.status
		h, masks := approving(t, tasks)
		refusals := h.Preflight(Replay{Others: tasks[:2], Succeeded: true, Selection: c.selection}, masks)
		assert.Equal(t, c.isRefused, refusals != nil, name)
	}
}

func TestATaskThatRunsWhilePlanningNeedsAnEntryOfItsOwn(t *testing.T) {
	tasks := playbook()
	tasks[2].WhilePlanning = true
	h, masks := approving(t, tasks)
	entry, err := h.Admit(tasks[2], nil, masks)
	assert.Equal(t, []any{4, nil}, []any{entry.Step, err})
	_, err = h.Admit(tasks[2], map[int]bool{4: true}, masks)
	assert.ErrorContains(t, err, "is not in the approved plan")
}

func TestTheRecapNamesWhatDiffered(t *testing.T) {
	h, masks := approving(t, playbook())
	h.Plan.Entries[0].Host, h.Plan.Entries[0].Task = "localhost", "network"
	ran := playbook()
	assert.Zero(t, h.Recap(ran, masks))

	ran[1].Status, h.Records = planfile.Changes, nil
	assert.Equal(t, Recap{Warnings: []string{
		`Approved and left unused, so not applied by this run: stack net (task "network").`,
		`These changed something, and the plan did not say that they would: task "folder".`,
	}}, h.Recap(ran, masks))
	h.Records = []Record{{Settled: 1}}
	assert.Equal(t, []string{`Approved and left unused, with nothing left to change: stack net (task "network").`}, h.Recap(nil, masks).Notes)
}
