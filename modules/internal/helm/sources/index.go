package sources

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
)

const (
	maxIndexBytes = 500 << 20
	// maxIndexLine is for scanning. An index with a longer line is parsed whole.
	maxIndexLine = 1 << 20
)

var (
	errNotInIndex = errors.New("the repository has no")
	errNotAnIndex = errors.New("not the index of a chart repository")
)

// A listing is one version of a chart in an index.
type listing struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls" yaml:"urls"`
}

// An opener opens a file or URL and passes its content to consume. It may be called more than once.
type opener func(consume func(io.Reader) error) error

func fromFile(path string) opener {
	return func(consume func(io.Reader) error) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := consume(file); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
}

// findInIndex returns the listing that Helm would pick. Parsing a large index takes seconds and a
// gigabyte, so it first tries the chart's own lines alone.
func findInIndex(index opener, name, version string) (listing, error) {
	var mustHold string
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err == nil {
		mustHold, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "+")
	}
	var listings []listing
	err := index(func(content io.Reader) error {
		lines, err := scanIndex(bounded(content, maxIndexBytes), name, mustHold)
		if errors.Is(err, bufio.ErrTooLong) {
			return nil
		} else if err != nil {
			return err
		}
		if err := yaml.Unmarshal(lines, &listings); err != nil {
			listings = nil // The lines may need the rest of the index, as an alias does.
		}
		return nil
	})
	if err != nil {
		return listing{}, err
	}
	if found, err := pick(listings, name, version); err == nil {
		return found, nil
	}
	if err := index(func(content io.Reader) (err error) {
		listings, err = parseIndex(bounded(content, maxIndexBytes), name)
		return err
	}); err != nil {
		return listing{}, err
	}
	return pick(listings, name, version)
}

// scanIndex returns those items of the chart's list that hold the text. It returns nothing for an
// index that is not in block style, with one key a line.
func scanIndex(content io.Reader, name, mustHold string) ([]byte, error) {
	scanner := bufio.NewScanner(content)
	scanner.Buffer(make([]byte, 64<<10), maxIndexLine)
	const unknown = -1
	keys := []string{name + ":", `"` + name + `":`, "'" + name + "':"}
	nameIndent, itemIndent, inEntries, inChart := unknown, unknown, false, false
	var kept, item []byte
	keep := func() {
		if bytes.Contains(item, []byte(mustHold)) {
			kept = append(kept, item...)
		}
		item = item[:0]
	}
	for scanner.Scan() {
		line := scanner.Bytes()
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		switch {
		case len(text) == 0 || text[0] == '#':
		case inChart:
			opensItem := text[0] == '-' && (len(text) == 1 || text[1] == ' ')
			if indent < nameIndent || indent == nameIndent && !opensItem {
				keep()
				return kept, nil
			}
			if itemIndent == unknown {
				itemIndent = indent
			}
			if indent == itemIndent {
				keep()
			}
			item = append(append(item, line...), '\n')
		case indent == 0:
			inEntries = string(text) == "entries:"
		case inEntries && (nameIndent == unknown || indent == nameIndent):
			nameIndent = indent
			inChart = slices.ContainsFunc(keys, func(key string) bool { return key == string(text) })
		}
	}
	keep()
	return kept, scanner.Err()
}

func parseIndex(content io.Reader, name string) ([]listing, error) {
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	var index struct {
		APIVersion string               `json:"apiVersion" yaml:"apiVersion"`
		Entries    map[string][]listing `json:"entries" yaml:"entries"`
	}
	if err := json.Unmarshal(data, &index); err != nil {
		if err := yaml.Unmarshal(data, &index); err != nil {
			return nil, fmt.Errorf("%w: %.200s", errNotAnIndex, err.Error())
		}
	}
	if index.APIVersion == "" {
		return nil, errNotAnIndex
	}
	return index.Entries[name], nil
}

// pick prefers the version as it is spelled, and else takes the newest that fits it as a range.
func pick(listings []listing, name, version string) (listing, error) {
	if len(listings) == 0 {
		return listing{}, fmt.Errorf("%w chart %s", errNotInIndex, name)
	}
	if version == "" {
		version = "*"
	}
	wanted, err := semver.NewConstraint(version)
	if err != nil {
		return listing{}, fmt.Errorf("%q is not a version or a range of versions", version)
	}
	var best listing
	var newest *semver.Version
	for _, candidate := range listings {
		number, err := semver.NewVersion(candidate.Version)
		switch {
		case err != nil || len(candidate.URLs) == 0:
		case candidate.Version == version:
			return candidate, nil
		case wanted.Check(number) && (newest == nil || number.GreaterThan(newest)):
			best, newest = candidate, number
		}
	}
	if newest == nil {
		return best, fmt.Errorf("%w version of %s that matches %s", errNotInIndex, name, version)
	}
	return best, nil
}

// checkIndex refuses what is plainly no index, such as a login page, without parsing a large one.
func checkIndex(index opener) error {
	plausible := false
	err := index(func(content io.Reader) error {
		head, err := io.ReadAll(io.LimitReader(content, 4<<10))
		plausible = bytes.HasPrefix(head, []byte("apiVersion: v1\nentries:\n"))
		return err
	})
	if err != nil || plausible {
		return err
	}
	return index(func(content io.Reader) error {
		_, err := parseIndex(content, "")
		return err
	})
}
