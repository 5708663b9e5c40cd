package tagging

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestTagsConvergeAndCanBeRestored(t *testing.T) {
	values := rapid.SampledFrom([]string{"", "x", "y"})
	rapid.Check(t, func(t *rapid.T) {
		live := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c", "aws:d"}), values).Draw(t, "live")
		options := Options{
			Tags:      rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), values).Draw(t, "tags"),
			PurgeTags: rapid.Bool().Draw(t, "purge"),
		}
		change := options.Plan(List(live))
		after := change.Over(List(live))
		assert.Empty(t, options.Plan(after).Fields())
		assert.Equal(t, live, Map(change.Undo(after).Over(after)))
		for key := range live {
			if !options.PurgeTags || key == "aws:d" {
				assert.Contains(t, Map(after), key)
			}
		}
	})
}

func TestUndoSparesATagChangedSince(t *testing.T) {
	change := Options{Tags: map[string]string{"a": "ours"}}.Plan(List(map[string]string{"a": "old"}))
	assert.Empty(t, change.Undo(List(map[string]string{"a": "theirs"})).Fields())
}
