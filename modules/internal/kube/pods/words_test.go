package pods

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACommandIsSplitAsPythonDoes(t *testing.T) {
	for command, want := range map[string][]string{
		" a\tb\n c ":          {"a", "b", "c"},
		`echo #1 a#b`:         {"echo", "#1", "a#b"},
		`a '' "" b`:           {"a", "", "", "b"},
		`a\ b c\"d \'`:        {"a b", `c"d`, "'"},
		`'a\b "c"'d"e'f"`:     {`a\b "c"de'f`},
		`psql -c "\dt \"x\""`: {"psql", "-c", `\dt "x"`},
		`"\\ \$x" é|;`:        {`\ \$x`, "é|;"},
		`a 'b`:                nil,
		`a\`:                  nil,
		" ":                   nil,
	} {
		words, err := split(command)
		assert.Equal(t, want, words, command)
		assert.Equal(t, want == nil, err != nil, command)
	}
}
