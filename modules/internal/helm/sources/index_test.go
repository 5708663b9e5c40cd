package sources

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	helmyaml "sigs.k8s.io/yaml"
)

func fromText(text []byte, opened *int) opener {
	return func(consume func(io.Reader) error) error {
		*opened++
		return consume(bytes.NewReader(text))
	}
}

func TestScanningFindsWhatParsingFinds(t *testing.T) {
	names := rapid.SampledFrom([]string{"web", "web-app", "urls", "123"})
	versions := rapid.SampledFrom([]string{"1.0.0", "v1.0.0", "1.0.0+b", "1.10.0", "11.0.0", "2.0.0-rc.1"})
	entry := rapid.Custom(func(t *rapid.T) map[string]any {
		return map[string]any{
			"version":      versions.Draw(t, "version"),
			"urls":         []string{rapid.StringMatching(`[a-z]{4}`).Draw(t, "url")},
			"description":  rapid.SampledFrom([]string{"", "web:\n- version: 1.0.0\n\n# entries:\n"}).Draw(t, "description"),
			"dependencies": []any{map[string]any{"version": "1.0.0"}},
		}
	})
	encoders := []func(any) ([]byte, error){helmyaml.Marshal, yaml.Marshal, json.Marshal}
	rapid.Check(t, func(t *rapid.T) {
		entries := rapid.MapOf(names, rapid.SliceOfN(entry, 0, 4)).Draw(t, "entries")
		index := map[string]any{"apiVersion": "v1", "entries": entries, "generated": "now"}
		encoder := rapid.IntRange(0, 2).Draw(t, "encoder")
		text, err := encoders[encoder](index)
		require.NoError(t, err)
		name, version := names.Draw(t, "name"), rapid.OneOf(versions, rapid.SampledFrom([]string{"", "^1", "1.0"})).Draw(t, "asked")

		all, err := parseIndex(bytes.NewReader(text), name)
		require.NoError(t, err)
		want, wantErr := pick(all, name, version)
		var opened int
		got, gotErr := findInIndex(fromText(text, &opened), name, version)
		require.Equal(t, want, got)
		require.Equal(t, wantErr, gotErr)
		if wantErr == nil && encoder < 2 {
			require.Equal(t, 1, opened, "the whole index was parsed")
		}
	})
}

func TestUnusualIndexes(t *testing.T) {
	for name, text := range map[string]string{
		"CRLF":      "apiVersion: v1\r\nentries:\r\n  web:\r\n  - version: 1.0.0\r\n    urls: [a.tgz]\r\n",
		"an anchor": "apiVersion: v1\nentries:\n  a:\n  - urls: &u [a.tgz]\n  web:\n  - version: 1.0.0\n    urls: *u\n",
		"a long line": "apiVersion: v1\nentries:\n  web:\n  - version: 1.0.0\n    icon: " +
			strings.Repeat("x", maxIndexLine) + "\n    urls: [a.tgz]\n",
	} {
		found, err := findInIndex(fromText([]byte(text), new(int)), "web", "1.0.0")
		require.NoError(t, err, name)
		assert.Equal(t, []string{"a.tgz"}, found.URLs, name)
	}
}

func TestResolveKeepsPathAndQuery(t *testing.T) {
	for base, want := range map[string]string{
		"https://charts.example":               "https://charts.example/a.tgz",
		"https://charts.example/a%2Fb?sig=one": "https://charts.example/a%2Fb/a.tgz?sig=one",
	} {
		got, err := remote{Repository: Repository{URL: base}}.resolve("a.tgz")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestGitLoginLeavesTheCommandLine(t *testing.T) {
	address, environment := Git{URL: "https://me:word@git.example/a.git"}.credentials()
	assert.Equal(t, "https://git.example/a.git", address)
	assert.Contains(t, environment, "GIT_CONFIG_VALUE_0=Authorization: Basic bWU6d29yZA==")
}

func FuzzFindInIndex(f *testing.F) {
	f.Add([]byte("apiVersion: v1\nentries:\n  web:\n  - version: 1.0.0\n    urls: [a.tgz]\n"), "1.0.0")
	f.Fuzz(func(t *testing.T, text []byte, version string) {
		if found, err := findInIndex(fromText(text, new(int)), "web", version); err == nil {
			require.NotEmpty(t, found.URLs)
		}
	})
}
