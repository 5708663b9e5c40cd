package planfile

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

func textAt(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func page(out io.Writer) { _, _ = io.WriteString(out, "page") }

func TestAWrittenPlanApprovesUntilItIsVoided(t *testing.T) {
	t.Chdir(t.TempDir())
	field := Field{Field: plan.Field{Path: "size", Before: json.Number("1.50"), After: json.Number("12345678901234567890")}}
	file := &File{ID: "ü😀\x7f<", Complete: true, Entries: []Entry{{Settings: Fields{List: []Field{field}}}}, Places: []Place{}}
	for path, stem := range map[string]string{"plan.json": "plan", "new/folder/plan.json": "new/folder/plan", "prod.plan": "prod.plan"} {
		artifact, err := Write(path, file, "comment", page)
		require.NoError(t, err)
		assert.Equal(t, []string{"comment", "page"}, []string{textAt(t, stem+".md"), textAt(t, stem+".html")})
		assert.Regexp(t, `^[ -~\n]+\n$`, textAt(t, path))
		ofFile, err := Artifact([]byte(textAt(t, path)))
		require.NoError(t, err)
		assert.Equal(t, ofFile, plain.Of(artifact))
		read, err := migration.Approved(Source{Path: path})
		require.NoError(t, err)
		assert.Equal(t, file, read)

		require.NoError(t, Void(path))
		_, err = migration.Approved(Source{Path: path})
		assert.ErrorContains(t, err, "did not finish")
		assert.Contains(t, textAt(t, stem+".md"), "has not finished")
		assert.Contains(t, textAt(t, stem+".html"), "has not finished")
	}
	parts, _ := filepath.Glob(".*")
	assert.Empty(t, parts)
}

func TestAPlanIsTheSameWrittenByItemsOrWhole(t *testing.T) {
	file, err := migration.Approved(Source{Content: fixture(t, "3")})
	require.NoError(t, err)
	require.True(t, len(file.Entries) > 1 && len(file.Others) > 0)
	byItems, err := file.document().Encode()
	require.NoError(t, err)
	whole, err := Document{Kind: Kind, Format: Format, Fields: file}.Encode()
	require.NoError(t, err)
	assert.Equal(t, string(whole), string(byItems))
}

func TestAPlanOverTheLimitReplacesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it encodes 64 MiB")
	}
	path := saved(t, "old")
	_, err := Write(path, &File{Entries: []Entry{{Task: strings.Repeat("a", limitBytes)}}}, "comment", page)
	assert.ErrorContains(t, err, "larger than the limit")
	assert.Equal(t, "old", textAt(t, path))
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestVoidSparesAFileThatIsNoPlan(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"play.yml": "- hosts: all", "empty": "", "damaged.json": "{"} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	assert.ErrorContains(t, Void("play.yml"), "play.yml is not a plan")
	assert.Equal(t, "- hosts: all", textAt(t, "play.yml"))
	assert.ErrorContains(t, Void("play.yml/plan.json"), "Cannot write the plan to play.yml/plan.json: not a directory.")
	assert.NoError(t, Void("empty"))
	assert.NoError(t, Void("damaged.json"))
}

func TestAWholePlanNeverStandsBesideTheViewOfAnother(t *testing.T) {
	path := saved(t, "old")
	require.NoError(t, os.Mkdir(Beside(path, ".html"), 0o700))
	_, err := Write(path, &File{Complete: true}, "comment", page)
	assert.ErrorContains(t, err, "Cannot write the plan")
	assert.Equal(t, "old", textAt(t, path))
	assert.ErrorContains(t, Void(path), "Cannot write the plan")
	assert.Contains(t, textAt(t, path), `"complete": false`)
}
