package rollback

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/kube"
)

func TestThePreviousRevision(t *testing.T) {
	for name, c := range map[string]struct {
		current, want string
		images        map[int64]string
	}{
		"one step":                 {"c", "b", map[int64]string{1: "a", 2: "b", 3: "c"}},
		"past a gap":               {"c", "b", map[int64]string{9: "a", 10: "b", 12: "c"}},
		"a new one, not yet seen":  {"c", "b", map[int64]string{1: "a", 2: "b"}},
		"an old one, not yet seen": {"a", "b", map[int64]string{1: "a", 2: "b"}},
		"no history":               {"a", "a", map[int64]string{1: "a"}},
	} {
		var revisions []revision
		for number, image := range c.images {
			revisions = append(revisions, revision{number, map[string]any{"image": image}, "release " + image})
		}
		o := kube.Object{}
		o.Set(c.current, "spec", "template", "image")
		o.Set(map[string]any{changeCause: "release " + c.current, "owner": "shop"}, "metadata", "annotations")
		assert.Equal(t, c.want != c.current, restore(o, revisions), name)
		assert.Equal(t, c.want, o.Text("spec", "template", "image"), name)
		assert.Equal(t, map[string]string{changeCause: "release " + c.want, "owner": "shop"}, o.Texts("metadata", "annotations"), name)
	}
}
