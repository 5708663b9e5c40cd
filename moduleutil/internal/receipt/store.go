package receipt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

const (
	// Kind is the value of the key "kind", which tells a receipt from any other JSON.
	Kind = "gantry.deploy receipt"
	// Format is the version of the format that this release writes.
	Format = 1
)

// Read returns the receipt in a file or in an artifact, or nil if there is no such file.
func Read(source planfile.Source) (*File, error) {
	content, err := source.Load()
	var file File
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
	case content["kind"] != Kind:
		err = errors.New("is not a file that an apply wrote")
	case !plan.Equal(content["format"], plain.Of(Format)):
		err = fmt.Errorf("has format %s, and this version of gantry.deploy reads up to %d", plan.RenderValue(content["format"]), Format)
	default:
		err = planfile.DecodeChecked(content, &file)
	}
	if err != nil {
		return nil, plain.Sentencef("The receipt %s %w, so nothing tells what has been applied. Restore it, or remove it and plan again.",
			source.Where("gantry_receipt"), err)
	}
	return &file, nil
}

// Encode returns the content of plan.receipt.json.
func (f *File) Encode() ([]byte, error) {
	entries := make(planfile.List, len(f.Records))
	for i, record := range f.Records {
		entries[i] = &record.encoded
		if err := record.encoded.Set(record); err != nil {
			return nil, err
		}
	}
	others := *f
	others.Records = []*Record{}
	return planfile.Document{Kind: Kind, Format: Format, Fields: others, Lists: map[string]planfile.List{"entries": entries}}.Encode()
}

// Keep replaces the receipt at a path in one step.
func (f *File) Keep(path string) error {
	content, err := f.Encode()
	if err != nil {
		return err
	}
	return explain(path, planfile.Replace(path, content))
}

// Write is [File.Keep] with the receipt's comment beside it.
func (f *File) Write(path, comment string) error {
	if err := f.Keep(path); err != nil {
		return err
	}
	return explain(path, planfile.Replace(planfile.Beside(path, ".md"), []byte(comment)))
}

func explain(path string, err error) error {
	if err != nil {
		return plain.Sentencef("Cannot write the receipt to %s: %w. GANTRY_RECEIPT names another file.", path, err)
	}
	return nil
}

// Lock waits until no other run on this machine applies or undoes the plan in a file, and calls waiting if it must. The
// lock lasts until the returned file is closed. A plan that cannot be opened is left to its reader to report.
func Lock(planPath string, waiting func()) *os.File {
	file, err := os.Open(planPath)
	if err == nil && errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		waiting()
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	}
	return file
}
