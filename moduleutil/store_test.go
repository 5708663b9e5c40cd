package moduleutil

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/wire"
)

type (
	shape             interface{ isShape() }
	shapeMemberCircle struct{ Value *int32 }
)

func (*shapeMemberCircle) isShape() {}

func TestAStoreHandsStatesToLaterTasksAtTheSameSite(t *testing.T) {
	type drawing struct {
		Shapes []shape
		Made   *time.Time
		Count  *int32
	}
	RegisterUnion[shape](&shapeMemberCircle{})
	store := Store[drawing]{Kind: "drawing", HasUnions: true}
	join := func(earlier ...prediction) *Task {
		task, key := &Task{CheckMode: true}, wire.NewKey(1)
		index, answer := wire.Index{Names: map[string][]string{}}, wire.Answer{Predictions: map[string][]wire.Prediction{}}
		for _, predicted := range earlier {
			index.Names["drawing"] = append(index.Names["drawing"], predicted.target.Name)
			answer.Predictions[predicted.target.Name] = []wire.Prediction{predicted.masked(&task.masks)}
		}
		slices.Sort(index.Names["drawing"])
		task.join(wire.Briefing{Key: key, IsFollowed: true, Index: &index}, func(string) (string, error) { return key.Seal(answer), nil })
		return task
	}
	first, made := join(), time.Unix(1, 0).UTC()
	drawn := &drawing{Shapes: []shape{&shapeMemberCircle{Value: new(int32(3))}}, Made: &made, Count: new(int32(0))}
	store.Put(&Forecast{task: first}, "kept", drawn)
	store.Put(&Forecast{task: first}, "deleted", nil)
	store.Put(&Forecast{task: first, place: Target{Region: "far"}}, "elsewhere", drawn)

	states, err := store.All(t.Context(), join(first.predictions...), nil, "")
	require.NoError(t, err)
	require.Len(t, states, 2)
	assert.Nil(t, states["deleted"])
	assert.True(t, made.Equal(*states["kept"].Made))
	assert.Equal(t, drawn.Shapes, states["kept"].Shapes)
	assert.Equal(t, drawn.Count, states["kept"].Count)
}
