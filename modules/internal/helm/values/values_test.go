package values

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	yamlnodes "go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"gantry.deploy/moduleutil"
)

func TestLossIn(t *testing.T) {
	for _, scalar := range []string{"012345678901", "0755", "1.10", "9007199254740993"} {
		assert.NotEmpty(t, lossIn(scalar), scalar)
	}
	for _, scalar := range []string{"0", "10", "1.0", "0.5", "2010-09-09", "1.10.0", "123456789012", "text"} {
		assert.Empty(t, lossIn(scalar), scalar)
	}
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a: &a [x]\n")
	for c := 'b'; c <= 'z'; c++ {
		bomb.WriteString(string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 9) + "]\n")
	}
	for text, cause := range map[string]string{
		"a: 1\n\tb: 2":    "line 2",
		"a: 1\nb: *c":     "line 2: unknown anchor",
		"a:\n b: {{ c }}": "line 2: a mapping cannot be a key",
		"# List\n- a":     "line 2: a values file must hold a mapping",
		"a: 1\nb: \xe9":   "line 2: not UTF-8",
		"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200): "line 1: nested deeper",
		"a: " + strings.Repeat("[", 1<<20):                          "exceeded max depth",
		bomb.String():                                               "excessive aliasing",
	} {
		_, err := (&inspector{warnf: t.Logf}).parseFile("my.yml", []byte(text))
		assert.ErrorContains(t, err, "my.yml")
		assert.ErrorContains(t, err, cause)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "base: &base {text: Grüße}\ncopy:\n  <<: *base\nlines: |\n  a\n  b\n"
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	for name, content := range map[string]string{
		"a byte order mark": "\ufeff" + text,
		"CRLF":              strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":            string(wide),
		"document markers":  "# Grüße\n---\n" + text + "...\n",
	} {
		parsed, err := (&inspector{warnf: t.Errorf}).parseFile(name, []byte(content))
		require.NoError(t, err, name)
		base := map[string]any{"text": "Grüße"}
		assert.Equal(t, map[string]any{"base": base, "copy": base, "lines": "a\nb\n"}, parsed, name)
	}
}

func TestWhatHelmMisreadsIsWarnedOf(t *testing.T) {
	var warnings []string
	in := &inspector{warnf: func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }}
	parsed, err := in.parseFile("my.yml", []byte("account: 012345678901\ntag: 1.10\nquoted: '1.10'\nday: 2010-09-09\ntag: 1\n---\nlost: 1\n"))
	require.NoError(t, err)
	assert.Equal(t, "2010-09-09", parsed["day"])
	_, err = in.fromArguments(map[string]any{"id": json.Number("9223372036854775807")})
	require.NoError(t, err)

	require.Len(t, warnings, 5)
	for i, want := range []string{"my.yml, line 1: ", "my.yml, line 2: ", "my.yml, line 5: ", "my.yml, line 6: ", "16 digits of the number at values.id"} {
		assert.Contains(t, warnings[i], want)
	}
}

func TestUnquote(t *testing.T) {
	for typed, read := range map[string]string{
		`a="b c"`:         `a=b c`,
		`a."b\.c"=d`:      `a.b\.c=d`,
		`a\\.b=c`:         `a\.b=c`,
		`a\.b=c`:          `a\.b=c`,
		`a=it's`:          `a=it's`,
		`a=say "hi" $(x)`: `a=say "hi" $(x)`,
	} {
		assert.Equal(t, read, unquote(typed))
	}
}

func anyTree(levels int) *rapid.Generator[map[string]any] {
	choices := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{nil, true, "1e3", "007", "no", "text", 1.5, 1e6, []any{"a"}}),
	}
	if levels > 0 {
		choices = append(choices, anyTree(levels-1).AsAny())
	}
	return rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.OneOf(choices...))
}

func TestInlineValuesEqualTheSameInAFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		trees := map[string]map[string]any{"first": anyTree(2).Draw(t, "first"), "second": anyTree(2).Draw(t, "second")}
		read := func(_ context.Context, name string, _ int64) ([]byte, error) { return yamlnodes.Marshal(trees[name]) }
		merge := func(o Options) map[string]any {
			merged, _, err := o.Merge(context.Background(), new(moduleutil.Task), read, moduleutil.StandIns{})
			require.NoError(t, err)
			return merged
		}
		inFiles := merge(Options{ValuesFiles: []string{"first", "second"}})
		require.Equal(t, inFiles, merge(Options{ValuesFiles: []string{"first"}, ReleaseValues: trees["second"]}))
		require.Equal(t, inFiles, merge(Options{ValuesFiles: []string{"first", "second", "second"}}))
	})
}

func FuzzParseFile(f *testing.F) {
	f.Add([]byte("\ufeff---\r\na: &a {b: 010}\r\nc: {<<: *a}\r\n---\r\nd: 1"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := (&inspector{warnf: t.Logf}).parseFile("my.yml", data)
		if err != nil {
			require.ErrorContains(t, err, "my.yml")
			return
		}
		_, err = json.Marshal(parsed)
		require.NoError(t, err)
	})
}
