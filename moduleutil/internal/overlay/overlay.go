// Package overlay lets a task in check mode read the files that earlier tasks would have written.
//
// A chart or a template refers to its neighbours, so the planned files are laid out in a private folder
// that mirrors the file system, with a link to all that stands beside them. Paths are redirected into it.
package overlay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/unknown"
)

// A File holds the path and content of a file that a task in check mode would have written.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content"`
	// IsTooLarge marks a file whose content the launcher did not keep.
	IsTooLarge bool `json:"too_large,omitempty"`
}

// An Overlay redirects reads to planned files, whose paths must be absolute. If two have the same path, the later one is
// used.
type Overlay struct {
	Files []File
	// Placeholders lists the placeholders in the planned files at or below the paths that have been redirected.
	Placeholders []string

	root string
}

// Redirect returns the path to read in place of the given one. It is in the private folder if a planned file is at that
// path, below it, or in or below the folder of the file that it names. Otherwise it is the given path.
func (o *Overlay) Redirect(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil || path == "" || len(o.Files) == 0 {
		return path, err
	}
	reach := filepath.Dir(absolute)
	if live, err := os.Stat(absolute); err == nil && live.IsDir() {
		reach = absolute
	}
	if !slices.ContainsFunc(o.Files, func(f File) bool { return isIn(f.Path, reach) }) {
		return path, nil
	}
	if o.root == "" {
		if err := o.build(); err != nil {
			return path, fmt.Errorf("cannot lay out the files that earlier tasks would write: %w", err)
		}
	}
	for _, file := range o.Files {
		switch {
		case !isIn(file.Path, absolute):
		case file.IsTooLarge:
			return path, fmt.Errorf("an earlier task would write %s, which is too large to plan with", file.Path)
		default:
			o.Placeholders = append(o.Placeholders, unknown.In(string(file.Content))...)
		}
	}
	if _, err := os.Stat(o.root + absolute); err != nil {
		return path, nil //nolint:nilerr // It is no file, but a name such as repository/chart, or the module reports it.
	}
	return o.root + absolute, nil
}

// Restore returns a text in which redirected paths are the real ones again.
func (o *Overlay) Restore(text string) string {
	if o.root == "" {
		return text
	}
	return strings.ReplaceAll(text, o.root, "")
}

// IsUsed reports whether any path may have been redirected.
func (o *Overlay) IsUsed() bool { return o.root != "" }

// Close removes the private folder.
func (o *Overlay) Close() {
	if o.root != "" {
		_ = os.RemoveAll(o.root)
	}
}

func isIn(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// build writes all planned files before it makes any link, so that no write can pass through one.
func (o *Overlay) build() (err error) {
	o.root, err = os.MkdirTemp("", "gantry-planned-")
	if err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, file := range o.Files {
		mode := os.FileMode(0o644)
		if live, err := os.Stat(file.Path); err == nil {
			mode = live.Mode().Perm() | 0o600
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(o.root+file.Path), 0o755), os.WriteFile(o.root+file.Path, file.Content, mode)); err != nil {
			return err
		}
		for folder := filepath.Dir(file.Path); !folders[folder]; folder = filepath.Dir(folder) {
			folders[folder] = true
		}
	}
	for folder := range folders {
		entries, _ := os.ReadDir(folder) // A folder that is itself only planned has nothing else in it.
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if err := os.Symlink(path, o.root+path); err != nil && !errors.Is(err, os.ErrExist) {
				return err
			}
		}
	}
	return nil
}
