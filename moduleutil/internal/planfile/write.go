package planfile

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// Beside returns the path of the comment or the page that is written beside a plan file: the file's path, with extension
// in place of .json.
func Beside(path, extension string) string { return strings.TrimSuffix(path, ".json") + extension }

// Void replaces the plan at a path with one that approves nothing. A plan run begins with that, so that no
// old plan is taken for its result if it never ends.
func Void(path string) error {
	const unfinished = "The run that was to write this plan has not finished.\n"
	if filepath.Ext(path) != ".json" {
		if old, _ := os.ReadFile(path); len(old) > 0 && !bytes.Contains(old, []byte(Kind)) {
			return plain.Sentencef("%s is not a plan, and a plan run would overwrite it. Name another file.", path)
		}
	}
	_, err := Write(path, &File{Entries: []Entry{}}, "## No plan\n\n"+unfinished, "<!doctype html>"+unfinished)
	return err
}

// Write replaces the plan file, its comment and its page, each in one step. It returns the file's content.
func Write(path string, file *File, comment, page string) (json.RawMessage, error) {
	content, err := file.Encode()
	if err != nil {
		return nil, err
	}
	type output struct {
		path    string
		content []byte
	}
	outputs := []output{{Beside(path, ".md"), []byte(comment)}, {Beside(path, ".html"), []byte(page)}, {path, content}}
	if !file.Complete { // A whole plan must never stand beside a view of another.
		slices.Reverse(outputs)
	}
	for _, o := range outputs {
		if err := Replace(o.path, o.content); err != nil {
			return nil, plain.Sentencef("Cannot write the plan to %s: %w.", path, err)
		}
	}
	return content, nil
}

// Encode returns the content of plan.json.
func (f *File) Encode() ([]byte, error) {
	return Document{Kind: Kind, Format: Format, Fields: f}.Encode()
}
