package sdk

import (
	"maps"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sample = map[string]string{
	"Chart.yaml":               "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, alias: store}]}",
	"values.yaml":              "a: 1",
	"values.schema.json":       "{}",
	"config/file":              "text",
	"templates/a.yaml":         `{{ $_ := set .Values "a" 2 }}year: {{ now | date "2006" }}{{ if now.IsZero }} now {{ end }}`,
	"charts/db/Chart.yaml":     "{apiVersion: v2, name: db, version: 1.0.0}",
	"charts/db/values.yaml":    "b: 1",
	"charts/db/templates/_a.t": "",
}

func load(t *testing.T, edits map[string]string) *Chart {
	content := maps.Clone(sample)
	maps.Copy(content, edits)
	c, err := LoadFiles(content)
	require.NoError(t, err)
	return c
}

// Releases in users' clusters hold such digests, and another value would upgrade them all.
func TestDigestIsAsStored(t *testing.T) {
	assert.Equal(t, "f9eecf75274debcc698d6d6655d27d99119de7c7cd5565e28f6f5a456f3788bf", load(t, nil).Digest())
}

func TestDigestFollowsContent(t *testing.T) {
	original := load(t, nil).Digest()
	for name, text := range sample {
		edited := text + "1"
		if path.Base(name) == "Chart.yaml" {
			edited = "{description: edited, " + text[1:]
		}
		assert.NotEqual(t, original, load(t, map[string]string{name: edited}).Digest(), name)
	}
	assert.Equal(t, original, load(t, map[string]string{"values.yaml": "a: 1 # A comment", "Chart.lock": "digest: x"}).Digest())
}
