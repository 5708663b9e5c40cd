package moduleutil

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	join := func(records ...playbook.Record) *Task {
		task := &Task{CheckMode: true}
		task.join(playbook.Run{ID: "run", Records: records})
		return task
	}
	first, made := join(), time.Unix(1, 0).UTC()
	drawn := &drawing{Shapes: []shape{&shapeMemberCircle{Value: new(int32(3))}}, Made: &made, Count: new(int32(0))}
	store.Put(&Forecast{task: first}, "kept", drawn)
	store.Put(&Forecast{task: first}, "deleted", nil)
	store.Put(&Forecast{task: first, place: Target{Region: "far"}}, "elsewhere", drawn)

	states, err := store.All(t.Context(), join(*first.part.End(nil, nil)), nil, "")
	require.NoError(t, err)
	require.Len(t, states, 2)
	assert.Nil(t, states["deleted"])
	assert.True(t, made.Equal(*states["kept"].Made))
	assert.Equal(t, drawn.Shapes, states["kept"].Shapes)
	assert.Equal(t, drawn.Count, states["kept"].Count)
}
