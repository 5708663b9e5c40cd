package yamlfault

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEverySyntaxFaultHasItsLine(t *testing.T) {
	for text, expected := range map[string]string{
		"```yaml\na: 1\n```\n":            "f, line 1: found character that cannot start any token",
		"a: b: c":                         "f, line 1: mapping values are not allowed in this context",
		"a: 1\nb: c: d\n":                 "f, line 2: mapping values are not allowed in this context",
		"a: [1,\n  2]\n\nb: *c\nd: 'e\n'": "f, line 4: unknown anchor; put a value that begins with * in quotes",
		"a: 1\n---\nb: *c\n":              "f, line 3: unknown anchor; put a value that begins with * in quotes",
		"a: 1\nb: \x1b[0m\nc: 3\n":        "f, line 2: control characters are not allowed",
		"a: 1\n":                          "f: of the wrong type",
	} {
		assert.EqualError(t, Locate("f", []byte(text), errors.New("of the wrong type")), expected)
	}
}

// The library has no type for this fault, so the test also notices a version that words it otherwise.
func TestOnlyARepeatedKeyIsReported(t *testing.T) {
	assert.EqualError(t, RepeatedKey("f", []byte("a: 1\n---\na: 1\na: 2\n")), `f, line 4: mapping key "a" already defined at line 3`)
	assert.NoError(t, RepeatedKey("f", []byte("a: 1\n---\na: 2\n")))
	assert.NoError(t, RepeatedKey("f", []byte("- a\n")))
}
