package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestTagsConvergeAndCanBeRestored(t *testing.T) {
	values := rapid.SampledFrom([]string{"", "x", "y"})
	rapid.Check(t, func(t *rapid.T) {
		live := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c", "aws:d"}), values).Draw(t, "live")
		options := Tagging{
			Tags:      rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), values).Draw(t, "tags"),
			PurgeTags: rapid.Bool().Draw(t, "purge"),
		}
		change := options.PlanTags(TagList(live))
		after := change.Over(TagList(live))
		assert.Empty(t, options.PlanTags(after).Fields())
		assert.Equal(t, live, TagMap(change.Undo(after).Over(after)))
		for key := range live {
			if !options.PurgeTags || key == "aws:d" {
				assert.Contains(t, TagMap(after), key)
			}
		}
	})
}

func TestUndoSparesATagChangedSince(t *testing.T) {
	change := Tagging{Tags: map[string]string{"a": "ours"}}.PlanTags(TagList(map[string]string{"a": "old"}))
	assert.Empty(t, change.Undo(TagList(map[string]string{"a": "theirs"})).Fields())
}
