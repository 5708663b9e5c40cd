package planfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

const fixtures = "../../../tests/core/fixtures/"

// migration takes the change named web for one that runs, and any other for a danger.
var migration = Migration{
	Runs: func(_ plan.Report, change plan.Change) bool { return change.Name == "web" },
	Assess: func(target plan.Target, report *plan.Report) {
		if report.Changes[0].Runs {
			report.Dangers = []plan.Danger{{Risk: plan.Data, Reason: "runs", Detail: target.Name}}
		} else {
			report.Changes[0].Dangers = []plan.Danger{{Risk: plan.Access, Reason: "opens"}}
		}
	},
}

func fixture(t *testing.T, format string) map[string]any {
	content, err := Source{Path: fixtures + "plan-format-" + format + ".json"}.Load()
	require.NoError(t, err)
	return content
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "plan.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Each value is hashlib.sha256(json.dumps(json.loads(text), sort_keys=True).encode()).hexdigest().
func TestTheChecksumIsPythons(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:                                    "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a",
		`{"b":[1,true,null,{}],"a":[],"B":"x"}`: "884fe64f67c414973cc8d96909f1b678de9959bb5a4e77f233fda805326734c5",
		`{"n":[1.0,1.50,1E2,0.0001,0.00001,1e15,1e16,1.5e300,-0,-0.0,0.1234567890123456789]}`: "f33f2be3d70ffb843c27b2fccdff70e47289082fa2c0bb77dcd638efa1bbf78a",
		`{"n":[12345678901234567890123,9007199254740993,-1]}`:                                 "3f364e15e7e0f4e999001aacfe6d5359e12da2b5aee23c9552cb09037dc7f308",
		`{"t":"\u007f\u0000\b\f\n\r\t\"\\/<>&\u2028"}`:                                        "784fa80b36a762f4c8973fbb57796440944711113c241df4f0ea1a56018aca7c",
		`{"😀":"ü😀","\uffff":1,"é":2,"z":3}`:                                                   "7a331fe6612e5300224e47d0f4f3ded3fe8de07bc31fbd368922e7a73e4e7a74",
	} {
		var content map[string]any
		require.NoError(t, plain.Unmarshal([]byte(text), &content))
		assert.Equal(t, want, checksum(content), text)
	}
}

func TestWhyAFileApprovesNothing(t *testing.T) {
	edited := func(key string, value any) Source {
		content := fixture(t, "3")
		content[key] = plain.Of(value)
		return Source{Content: content}
	}
	written := func(key string, value any) Source {
		source := edited(key, value)
		source.Content["checksum"] = checksum(source.Content)
		return source
	}
	huge := saved(t, "{   ")
	require.NoError(t, os.Truncate(huge, limitBytes+1))
	const noJSON, foreign, damaged = "is empty or not JSON", "is not a file that a plan run wrote", "was edited or damaged"
	for _, c := range []struct {
		source Source
		want   string
	}{
		{Source{Path: t.TempDir() + "/none.json"}, "none.json cannot be read (no such file or directory)"},
		{Source{Path: t.TempDir()}, "is a directory"},
		{Source{Path: huge}, "is larger than the limit of 64 MiB"},
		{Source{Path: saved(t, "")}, noJSON},
		{Source{Path: saved(t, `{"kind": "gantry`)}, noJSON},
		{Source{Path: saved(t, "{}{}")}, noJSON},
		{Source{Path: saved(t, strings.Repeat("[", 20000))}, noJSON},
		{Source{Path: saved(t, "[]")}, foreign},
		{edited("kind", map[string]any{}), "in gantry_approved " + foreign},
		{Source{Content: fixture(t, "1")}, "plan again"},
		{edited("format", Format+1), "has format 4, and this version of gantry.deploy reads up to 3"},
		{edited("format", nil), "reads up to 3"},
		{edited("format", 2), damaged},
		{edited("entries", []any{}), damaged},
		{edited("checksum", nil), damaged},
		{written("entries", "text"), "is not as gantry.deploy writes it"},
		{written("entries", []Entry{{Task: "web", Refused: "denied"}}), "holds the task 'web', which was refused"},
		{written("complete", false), "is from a run that failed or did not finish"},
	} {
		file, err := migration.Approved(c.source)
		assert.Nil(t, file, c.want)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, "so it approves nothing.")
	}
}

func TestAFileOpensHoweverItWasSaved(t *testing.T) {
	content := fixture(t, "3")
	content["id"] = "ü😀<"
	content["checksum"] = checksum(content)
	want, err := migration.Approved(Source{Content: content})
	require.NoError(t, err)
	indented, err := json.MarshalIndent(content, "", "\t")
	require.NoError(t, err)
	for _, as := range append(append([]encoding.Encoding{unicode.UTF8BOM}, unicode.All...), utf32.All...) {
		for _, space := range []string{"", "\r\n"} {
			text, err := as.NewEncoder().String(space + strings.ReplaceAll(string(indented), "\n", "\r\n") + space)
			require.NoError(t, err)
			file, err := migration.Approved(Source{Path: saved(t, text)})
			require.NoError(t, err, as)
			assert.Equal(t, want, file, as)
		}
	}
	powerShell, err := utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder().Bytes(indented)
	require.NoError(t, err)
	_, err = migration.Approved(Source{Path: saved(t, string(powerShell))})
	assert.NoError(t, err)
}

func TestEachFixtureOpensWhole(t *testing.T) {
	paths, _ := filepath.Glob(fixtures + "plan-format-*.json")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		content, err := Source{Path: path}.Load()
		require.NoError(t, err)
		assert.Equal(t, content["checksum"], checksum(content), path)
		if formatOf(content) == 1 {
			continue
		}
		file, err := migration.Approved(Source{Path: path})
		require.NoError(t, err)
		differences := plan.Compare("", content, plain.Of(file))
		for _, field := range differences {
			if before, _ := field.Before.(string); strings.HasSuffix(field.Path, "].key") {
				assert.Equal(t, unknown.Source{Key: before}.Migrated().Key, field.After)
			} else if field.Before != nil {
				assert.Contains(t, []string{"kind", "format", "checksum"}, field.Path, path)
			}
		}
	}
}

func TestFormat1GetsItsSummaryAndDangers(t *testing.T) {
	file, err := migration.Decode(fixture(t, "1"))
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1}, []int{file.Summary.Actions[plan.Add], file.Summary.Runs})
	assert.True(t, file.Changed)
	var said []string
	for _, d := range file.Dangers {
		said = append(said, fmt.Sprint(d.Risk, " ", d.Step, " ", d.Where.Host, " ", d.Names, " ", d.Reason))
	}
	assert.Equal(t, []string{"data 2 localhost [] runs", "access 1 localhost [net] opens", "access 3 localhost [db] opens"}, said)
}

func TestFormat2KeepsTheDangersThatWereReviewed(t *testing.T) {
	file, err := migration.Decode(fixture(t, "2-mixed"))
	require.NoError(t, err)
	require.Len(t, file.Dangers, 1)
	assert.Contains(t, file.Dangers[0].Reason, "ignores check mode")
	assert.Equal(t, []string{file.Others[0].Task, "localhost"}, []string{file.Dangers[0].Task, file.Dangers[0].Where.Host})
	assert.NotEmpty(t, file.Places)
	assert.True(t, file.Others[0].WhilePlanning)
	assert.Nil(t, file.Others[0].Places)
	assert.True(t, file.Entries[1].Changes[0].Runs)

	file, err = migration.Decode(fixture(t, "3"))
	require.NoError(t, err)
	assert.False(t, file.Entries[1].Changes[0].Runs, "the present format says itself what runs")
}

func TestAPlanMayBeNoOlderThanTheLimit(t *testing.T) {
	made := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	file, now := File{Made: Origin{At: made}}, made.Add(time.Hour)
	for _, limit := range []string{"", "1h", "3600", "24h"} {
		assert.NoError(t, file.CheckAge(limit, now), limit)
	}
	for limit, want := range map[string]string{
		"59m": "made 1h0m0s ago, and gantry_max_age is 59m0s", "0": "gantry_max_age is 0s", "soon": "gantry_max_age must be", "-1h": "gantry_max_age must be",
	} {
		assert.ErrorContains(t, file.CheckAge(limit, now), want)
	}
}
