package service

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/taskdef"
)

// recalled returns what an undo reads from an origin as JSON.
func recalled(t require.TestingT, stored []byte) (Origin, record, *origin.Reader) {
	var read struct {
		Facts  Origin
		Values map[string]json.RawMessage
	}
	require.NoError(t, json.Unmarshal(stored, &read))
	values := &origin.Reader{Value: func(name string, into any) (bool, error) {
		if read.Values[name] == nil {
			return false, nil
		}
		decoder := json.NewDecoder(bytes.NewReader(read.Values[name]))
		decoder.UseNumber()
		return true, decoder.Decode(into)
	}}
	written := recall("shop/web", read.Facts, values)
	require.NoError(t, values.Err)
	return read.Facts, written, values
}

func TestAnOriginKeepsEverySetting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := observed(makeSettings(ecstest.Random(t))).current, makeSettings(ecstest.Full)
		stored, err := json.Marshal(record{before: before, after: after, names: restorable(after)}.keep(Origin{}, origin.Values{}))
		require.NoError(t, err)
		_, written, _ := recalled(t, stored)
		assert.Empty(t, model.Diff(before, written.before))
		assert.Empty(t, model.Diff(after, written.after))
		assert.Equal(t, model.Given(before), model.Given(written.before), "an empty list must stay one")
	})
}

// Receipts hold this form, so the literal is never edited.
func TestAStoredOriginIsUndone(t *testing.T) {
	facts, written, values := recalled(t, []byte(`{
		"facts": {
			"action": "modify", "deployment": "ecs-svc/1", "task_definition": "arn:aws:ecs:us-east-1:1:task-definition/web:1",
			"settings": ["EnableExecuteCommand", "PlacementConstraints"], "tags": ["password", "release"], "scales": true,
			"registration": {"family": "web", "base": 1, "new": true}
		},
		"values": {
			"enable_execute_command": {"before": {"EnableExecuteCommand": false}, "after": {"EnableExecuteCommand": true}},
			"placement_constraints": {"before": {"PlacementConstraints": []}, "after": {"PlacementConstraints": [{"Type": "distinctInstance"}]}},
			"tag release": {"before": {"release": "1"}, "after": {"release": "2"}},
			"autoscaling": {
				"before": {"Autoscaling": {"MinCapacity": 0, "MaxCapacity": 3, "Policies": {"cpu": {"TargetValue": 60}}}},
				"after": {"Autoscaling": {"MinCapacity": 0, "MaxCapacity": 8, "Policies": {}}}
			}
		}
	}`))
	assert.Equal(t, &taskdef.Origin{Family: "web", Base: 1, IsNew: true}, facts.Registration)
	assert.Equal(t, []string{"ecs-svc/1", "arn:aws:ecs:us-east-1:1:task-definition/web:1"}, []string{facts.Deployment, facts.TaskDefinition})
	assert.Equal(t, []string{"tag password"}, values.Withheld)

	seen := observed(written.after)
	seen.Service.Tags, seen.scaling = written.tags.Over(nil), written.scaling.After
	back, changedSince := written.planUndo(seen)
	assert.Empty(t, changedSince)
	assert.Equal(t, []string{"EnableExecuteCommand", "PlacementConstraints"}, model.Given(back.update))
	assert.Equal(t, []any{false, 0}, []any{*back.update.EnableExecuteCommand, len(back.update.PlacementConstraints)})
	assert.Equal(t, map[string]string{"release": "1"}, back.tags.After)
	assert.Equal(t, []any{int32(3), 60.0}, []any{*back.scaling.After.MaxCapacity, *back.scaling.After.Policies["cpu"].TargetValue})
}
