// Package overlay lets a task in check mode read the files that earlier tasks would have written.
//
// A chart or a template refers to its neighbours, so the planned files are laid out in a private folder
// that mirrors the file system, with a link to all that stands beside them. Paths are redirected into it.
package overlay

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/unknown"
)

// A File holds what a task in check mode would have left at a path.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content"`
	// IsTooLarge marks a file whose content the launcher did not keep.
	IsTooLarge bool `json:"too_large,omitempty"`
	// IsRemoved tells that nothing is left at the path, or below it.
	IsRemoved bool `json:"removed,omitempty"`
	// Writer is set if what is at the path or below it is known only after apply. It names the task that writes there.
	Writer string `json:"writer,omitempty"`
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
	if err := o.checkKnown(path, absolute); err != nil {
		return path, err
	}
	reach := filepath.Dir(absolute)
	if live, err := os.Stat(absolute); err == nil && live.IsDir() {
		reach = absolute
	}
	if !slices.ContainsFunc(o.Files, func(f File) bool {
		return f.Writer == "" && (IsIn(f.Path, reach) || f.IsRemoved && IsIn(absolute, f.Path))
	}) {
		return path, nil
	}
	if o.root == "" {
		if err := o.build(); err != nil {
			return path, fmt.Errorf("cannot lay out the files that earlier tasks would write: %w", err)
		}
	}
	for _, file := range o.Files {
		switch {
		case !IsIn(file.Path, absolute):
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

// checkKnown fails if an earlier task would put something unknown at the path or below it.
func (o *Overlay) checkKnown(path, absolute string) error {
	project, _ := os.Getwd()
	_, missing := os.Stat(absolute)
	for _, file := range slices.Backward(o.Files) {
		switch isAbove := IsIn(absolute, file.Path); {
		case file.Writer == "" && isAbove:
			return nil
		case file.Writer == "" || !isAbove && !IsIn(file.Path, absolute):
		case file.isAround(project) && IsIn(absolute, project):
		case missing == nil || filepath.IsAbs(path) || strings.HasPrefix(path, "."): // Any other may be a name such as repository/chart.
			return fmt.Errorf("the content of %s is %s, since the task %s would write it", path, unknown.Bare, file.Writer)
		}
	}
	return nil
}

// isAround reports whether the file is a folder that holds the project, such as /tmp. A task that writes somewhere in it is not
// taken to write the project.
func (f File) isAround(project string) bool { return f.Path != project && IsIn(project, f.Path) }

// Near returns the planned files at or below an absolute path, and the folders above it that are removed or unknown.
func (o *Overlay) Near(path string) []File {
	project, _ := os.Getwd()
	return slices.DeleteFunc(slices.Clone(o.Files), func(file File) bool {
		hides := (file.IsRemoved || file.Writer != "") && IsIn(path, file.Path) && (!file.isAround(project) || !IsIn(path, project))
		return !hides && !IsIn(file.Path, path)
	})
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

// IsIn reports whether a path is that of the folder, or lies below it.
func IsIn(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// build writes all planned files before it makes any link, so that no write can pass through one.
func (o *Overlay) build() (err error) {
	o.root, err = os.MkdirTemp("", "gantry-planned-")
	if err != nil {
		return err
	}
	folders := map[string]bool{}
	var removed []string
	for _, file := range o.Files {
		if file.IsRemoved {
			removed = append(removed, file.Path)
			if err := os.RemoveAll(o.root + file.Path); err != nil {
				return err
			}
		}
		if file.Writer != "" {
			continue
		}
		for folder := filepath.Dir(file.Path); !folders[folder]; folder = filepath.Dir(folder) {
			folders[folder] = true
		}
		if file.IsRemoved {
			continue
		}
		mode := os.FileMode(0o644)
		if live, err := os.Stat(file.Path); err == nil {
			mode = live.Mode().Perm() | 0o600
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(o.root+file.Path), 0o755), os.WriteFile(o.root+file.Path, file.Content, mode)); err != nil {
			return err
		}
	}
	return o.link(slices.Sorted(maps.Keys(folders)), removed)
}

// link puts into each of the mirrored folders a link to all that the real one keeps.
func (o *Overlay) link(folders, removed []string) error {
	isRemoved := func(path string) bool {
		return slices.ContainsFunc(removed, func(gone string) bool { return IsIn(path, gone) })
	}
	folders = slices.DeleteFunc(folders, isRemoved)
	for _, folder := range folders {
		if err := os.MkdirAll(o.root+folder, 0o755); err != nil {
			return err
		}
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // A folder that is itself only planned has nothing else in it.
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if isRemoved(path) {
				continue
			}
			if err := os.Symlink(path, o.root+path); err != nil && !errors.Is(err, os.ErrExist) {
				return err
			}
		}
	}
	return nil
}
