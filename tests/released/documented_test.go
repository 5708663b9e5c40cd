// Package released holds moduleutil to what the manuals of earlier releases showed of it. Their examples
// are the programs beside this file, and the calls that they only listed are here.
package released

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil"
)

func TestTheCallsThatTheManualsListed(t *testing.T) {
	task := &moduleutil.Task{CheckMode: true}
	task.Secret("first-secret")
	task.Conceal("other-secret")
	task.Progressf("waiting for %s", "it")
	task.Warnf("it is %s", "late")
	assert.Equal(t, "******** ********", task.Printable("first-secret other-secret"))

	fields := []moduleutil.Field{{Path: "at", After: moduleutil.KnownAfterApply}, {Path: "key", After: moduleutil.Sensitive{Value: "x"}}}
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "file", Name: "a"}, Settings: fields, Files: "content"}
	plan.Version, plan.Live, plan.Repeats, plan.Restores = moduleutil.Version{ID: "a", Revision: "2", Stamp: task.Stamp()}, 1, true, "1"
	applied, err := task.Apply(t.Context(), plan, func(context.Context) error { return nil })
	assert.True(t, !applied && err == nil)

	assert.Error(t, moduleutil.CheckWrite(t.Context()))
	assert.NoError(t, moduleutil.CheckWrite(moduleutil.Scratch(t.Context())))

	_, _, _ = moduleutil.RegisterUnion[error], moduleutil.RegisterHook[int], moduleutil.Encode
	_ = moduleutil.TextOr[int]{}
	assert.Nil(t, moduleutil.Partial[int]{}.Over(nil))
}

func TestTheCallsThatLaterManualsAdded(t *testing.T) {
	task := &moduleutil.Task{CheckMode: true}
	task.Cache("token", "kept")
	assert.Equal(t, "kept", task.Cached("token"))
	assert.NoError(t, moduleutil.RequireKnown("name", "web"))
	assert.False(t, task.HoldsSecret("plain"))

	_ = moduleutil.Plan{Origin: &moduleutil.Origin{}, Assess: nil, Progress: moduleutil.Unfinished, Changes: []moduleutil.Change{{Stays: "it stays"}}}
	_ = []any{
		moduleutil.Undoable[struct{}, struct{}], task.Leave, task.RetireProcess, task.MarkResultUnknown, task.MarkKeysUnknown,
		task.SecretsIn, task.PlannedUpload, task.PlannedPath, task.PlannedFiles, task.FindFile, moduleutil.AlreadyMade,
		task.Keptf, task.Unrestoredf,
	}
}
