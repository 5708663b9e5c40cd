package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnExcerptKeepsTheLinesThatChange(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		context       int
		old, now      string
	}{
		"in the middle":   {"a\nb\nc\nd\n", "a\nb\nX\nd\n", 0, "(2 unchanged lines)\nc\n(1 unchanged line)\n", "(2 unchanged lines)\nX\n(1 unchanged line)\n"},
		"added last":      {"a\nb\n", "a\nb\nX\n", 0, "(2 unchanged lines)\n", "(2 unchanged lines)\nX\n"},
		"no last newline": {"a\nb", "a\nb\nX\n", 0, "(2 unchanged lines)\n", "(2 unchanged lines)\nX\n"},
		"at both ends":    {"a\nb\nc\n", "X\nb\nY\n", 0, "a\n(1 unchanged line)\nc\n", "X\n(1 unchanged line)\nY\n"},
		"with context":    {"a\nb\nc\nd\ne", "a\nb\nX\nd\ne", 1, "(1 unchanged line)\nb\nc\nd\n(1 unchanged line)\n", "(1 unchanged line)\nb\nX\nd\n(1 unchanged line)\n"},
		"masked alike":    {"a\nb\n", "a\nb\n", 3, "(2 unchanged lines)\n", "(2 unchanged lines)\n"},
		"a new file":      {"", "a\nb\n", 0, "", "a\nb\n"},
		"one line":        {"a", "b", 0, "a", "b"},
	} {
		assert.Equal(t, Field{Before: c.old, After: c.now}, Field{Before: c.before, After: c.after}.Excerpt(c.context), name)
	}
}
