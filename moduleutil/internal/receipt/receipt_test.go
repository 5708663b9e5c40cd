package receipt

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
)

// fixture is the receipt of a failed apply of examples/deploy.yml, and of an undo that failed, as format 1 was first written.
const fixture = "../../../tests/core/fixtures/receipt-format-1.json"

func stored(t *testing.T) string {
	content, err := os.ReadFile(fixture)
	require.NoError(t, err)
	return string(content)
}

func saved(t *testing.T, text string) planfile.Source {
	path := filepath.Join(t.TempDir(), "plan.receipt.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return planfile.Source{Path: path}
}

func TestAReceiptOfFormat1OpensWholeHoweverItWasKept(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(stored(t))
	require.NoError(t, err)
	artifact, err := planfile.Artifact([]byte(stored(t)))
	require.NoError(t, err)
	for name, source := range map[string]planfile.Source{
		"as written":        {Path: fixture},
		"by Windows":        saved(t, "\ufeff"+strings.ReplaceAll(stored(t), "\n", "\r\n")),
		"by PowerShell":     saved(t, wide),
		"as AWX's artifact": {Content: artifact, Path: "unread"},
	} {
		file, err := Read(source)
		require.NoError(t, err, name)
		again, err := file.Encode()
		require.NoError(t, err)
		assert.Equal(t, stored(t), string(again), name)
	}
}

func TestEachWriteOfAReceiptHasWhatChangedSinceTheLast(t *testing.T) {
	file, err := Read(planfile.Source{Path: fixture})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "plan.receipt.json")
	for _, change := range []func(){
		func() {},
		func() { file.Records[1].Note = "Größe <1> \"quoted\"\n" },
		func() { file.Records[0].Origin.Values["parameter VisibilityTimeout"] = []byte("1.5e30") },
		func() { file.Records[0].Undo.Unrestored[0] = "masked" },
		func() { file.Records = append(file.Records[1:], &Record{Task: "new"}) },
		func() { file.Records = []*Record{} },
	} {
		change()
		require.NoError(t, file.Keep(path))
		again, err := Read(planfile.Source{Path: path})
		require.NoError(t, err)
		assert.Equal(t, plain.Of(file), plain.Of(again))
	}
}

func TestAReceiptThatCannotBeTrustedIsAnErrorAndAMissingOneIsNone(t *testing.T) {
	for want, text := range map[string]string{
		"was edited or damaged":           strings.Replace(stored(t), `"finished": true`, `"finished": false`, 1),
		"has format 2, and this version":  strings.Replace(stored(t), `"format": 1`, `"format": 2`, 1),
		"is empty or not JSON":            stored(t)[:100],
		"is not a file that an apply wro": `{"kind": "gantry.deploy plan"}`,
	} {
		_, err := Read(saved(t, text))
		assert.ErrorContains(t, err, want)
	}
	file, err := Read(planfile.Source{Path: filepath.Join(t.TempDir(), "none.json")})
	require.NoError(t, err)
	assert.Nil(t, file)
}

func TestAnOriginStoresNoSecretOfTheRun(t *testing.T) {
	masks := &mask.Masker{}
	masks.Add([]string{"s3cret-word"}, mask.Everywhere)
	values := map[string]json.RawMessage{"plain": []byte(`"kept"`), "url": []byte(`{"a":"x://u:s3cret-word@h"}`), "Map s3cret-word": []byte("1")}
	origin := &Origin{Facts: []byte(`["s3cret-word"]`), Values: map[string]json.RawMessage{}}
	for name, value := range values {
		origin.Values[name] = value
	}
	origin.Withhold(masks)
	text, err := plain.Marshal(origin)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "s3cret")
	assert.Contains(t, string(text), "kept")
	facts, known := origin.Known()
	assert.JSONEq(t, `["s3cret-word"]`, string(facts))
	assert.Equal(t, values, known)
}
