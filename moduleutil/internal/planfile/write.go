package planfile

import (
	"bytes"
	"io"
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
	page := func(out io.Writer) { _, _ = io.WriteString(out, "<!doctype html>"+unfinished) }
	_, err := Write(path, &File{Entries: []Entry{}}, "## No plan\n\n"+unfinished, page)
	return err
}

// Write replaces the plan file, its comment and its page, each in one step. It returns the file's [Artifact], whose
// entries are taken from file when it is encoded.
func Write(path string, file *File, comment string, page func(io.Writer)) (artifact map[string]any, err error) {
	failed := func(err error) error { return plain.Sentencef("Cannot write the plan to %s: %w.", path, err) }
	var drafts []*draft
	for _, name := range []string{Beside(path, ".md"), Beside(path, ".html"), path} {
		d, err := newDraft(name)
		if err != nil {
			return nil, failed(err)
		}
		defer d.discard()
		drafts = append(drafts, d)
	}
	packed := newPacker()
	content, err := file.document().write(io.MultiWriter(packed, drafts[2]))
	if err != nil {
		return nil, err
	}
	_, _ = drafts[0].WriteString(comment)
	page(drafts[1])
	if !file.Complete { // A whole plan must never stand beside a view of another.
		slices.Reverse(drafts)
	}
	for _, d := range drafts {
		if err := d.commit(); err != nil {
			return nil, failed(err)
		}
	}
	return packed.artifact(content), nil
}

func (f *File) document() Document {
	fields := *f
	fields.Entries, fields.Others = f.Entries[:0], f.Others[:0]
	return Document{Kind: Kind, Format: Format, Fields: fields, Lists: map[string]List{"entries": ListOf(f.Entries), "other_tasks": ListOf(f.Others)}}
}
