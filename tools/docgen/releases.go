package main

import (
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// releases tells which release brought each module, option and result key. It reads the files that
// pin the released interfaces, so nobody writes version_added by hand.
type releases struct {
	// first maps a part, such as "option helm.wait", to the first release that had it.
	first map[string]string
	// next is the version in galaxy.yml, which brings all that is not pinned.
	next string
}

func loadReleases() (releases, error) {
	var galaxy struct{ Version string }
	if err := readFile("galaxy.yml", yaml.Unmarshal, &galaxy); err != nil {
		return releases{}, err
	}
	r := releases{first: map[string]string{}, next: galaxy.Version}
	versionOf := func(path string) string { return strings.TrimSuffix(filepath.Base(path), ".json") }
	paths, _ := filepath.Glob("tests/released/*.json")
	slices.SortFunc(paths, func(a, b string) int { return version.Compare("go"+versionOf(b), "go"+versionOf(a)) })
	for _, path := range paths {
		var parts map[string]any
		if err := readFile(path, json.Unmarshal, &parts); err != nil {
			return releases{}, err
		}
		for part := range parts {
			r.first[part] = versionOf(path)
		}
	}
	return r, nil
}

func readFile(path string, unmarshal func([]byte, any) error, into any) error {
	data, err := os.ReadFile(path)
	if err == nil {
		err = unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (r releases) of(part string) string {
	if release, pinned := r.first[part]; pinned {
		return release
	}
	return r.next
}

// mark sets versionAdded on each entry that came later than what holds it.
func (r releases) mark(entries []entry, holder, since string) {
	for i := range entries {
		part := holder + "." + entries[i].Name
		release := r.of(part)
		if release != since {
			entries[i].versionAdded = release
		}
		r.mark(entries[i].entries, part, release)
	}
}
