package podcopy

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil"
)

func TestAPodCannotNameAFileOutsideItsFolder(t *testing.T) {
	for path, want := range map[string]string{
		"/out/a/b": "a/b", "/out/..a": "..a", "/out/../etc/passwd": "", "/etc/passwd": "", "/outer/a": "", "../a": "", "/out/a/../..": "",
	} {
		all, err := parseListing(path + "\x00file\x00644 1 0 0 abc  -\x00\x00")
		require.NoError(t, err)
		files, _, err := filesBelow("/out", all)
		assert.Equal(t, want == "", err != nil, path)
		assert.Equal(t, want != "", files[want].sum == "abc", path)
	}
}

func TestAListingThatIsCutShortIsRefused(t *testing.T) {
	for _, text := range []string{"", "/a\x00file\x00", "/a\x00folder\x00\x00", "/a\x00file\x00644\x00\x00"} {
		_, err := parseListing(text)
		assert.ErrorIs(t, err, errListing, text)
	}
}

func TestAFileThatArrivesInPartReplacesNothing(t *testing.T) {
	root, err := destination{t.TempDir(), "."}.open()
	require.NoError(t, err)
	require.NoError(t, root.WriteFile("dump", []byte("old"), 0o600))
	err = replace(root, "dump", file{size: 5}, func(into io.Writer) error {
		_, err := io.WriteString(into, "new")
		return err
	})
	require.ErrorContains(t, err, "only 3 of the 5 bytes")
	content, _ := root.ReadFile("dump")
	entries, _ := os.ReadDir(root.Name())
	assert.Equal(t, "old", string(content))
	assert.Len(t, entries, 1)
}

func TestALargeFileThatChangesIsNotSentAsReviewed(t *testing.T) {
	local := filepath.Join(t.TempDir(), "large")
	require.NoError(t, os.WriteFile(local, make([]byte, largestKept+1), 0o600))
	found, err := readSource(&moduleutil.Task{}, local)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(local, []byte(strings.Repeat("x", largestKept+1)), 0o600))
	assert.ErrorContains(t, pack(io.Discard, []listed{{"/large", found.files["."]}}), "has changed")
}

func TestPlannedFilesLieOverTheSource(t *testing.T) {
	for name, c := range map[string]struct {
		planned     moduleutil.PlannedFile
		want        []string
		hasUnknowns bool
	}{
		"added":         {moduleutil.PlannedFile{Path: "/src/new/c", Content: []byte("c")}, []string{".", "a", "a/b", "ab", "new", "new/c"}, false},
		"removed":       {moduleutil.PlannedFile{Path: "/src/a", IsRemoved: true}, []string{".", "ab"}, false},
		"unknown":       {moduleutil.PlannedFile{Path: "/src/a/b", Writer: "build"}, []string{".", "a", "ab"}, true},
		"unknown above": {moduleutil.PlannedFile{Path: "/", Writer: "build"}, nil, true},
	} {
		s := source{files: map[string]file{".": {kind: folder}, "a": {kind: folder}, "a/b": {kind: regular}, "ab": {kind: regular}}}
		s.lay(&moduleutil.Task{}, "/src", c.planned)
		assert.Equal(t, c.want, s.names(), name)
		assert.Equal(t, c.hasUnknowns, s.hasUnknowns, name)
	}
}

func TestALocalPathIsSpelledAlikeOnEachMachine(t *testing.T) {
	project := t.TempDir()
	t.Chdir(project)
	t.Setenv("HOME", "/home/ci")
	t.Setenv("TMPDIR", "/scratch")
	for path, want := range map[string]string{
		"out/a": "out/a", project + "/out/a": "out/a", "/home/ci/a": "~/a", "/srv/a": "/srv/a",
		"/scratch/ansible.k3_x9abc.sql": "$TMPDIR/ansible.XXXXXXXX.sql",
	} {
		assert.Equal(t, want, portable(path, filepath.Clean))
	}
}

func TestTheFactsOfAStoredReceiptAreRead(t *testing.T) {
	const stored = `{"pod":"web","uid":"1","container":"app","files":[` +
		`{"path":"/a","before":"link b","after":"file c","slow":true,"lost":true,"link":"b","mode":420,"uid":2,"gid":3}]}`
	var facts Facts
	require.NoError(t, json.Unmarshal([]byte(stored), &facts))
	assert.Equal(t, Facts{"web", "1", "app", []record{{"/a", "link b", "file c", true, true, "b", 0o644, 2, 3}}}, facts)
}
