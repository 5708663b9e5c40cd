package moduleutil

import (
	"os"
	"path/filepath"
	"slices"

	"gantry.deploy/moduleutil/internal/overlay"
)

// A PlannedFile is what an earlier task of a check would have left at an absolute Path: its Content, nothing if it
// IsRemoved, or what only the apply can tell if it has a Writer or IsTooLarge.
type PlannedFile = overlay.File

// PlannedFiles returns those that bear on a path, in the order of their tasks: the ones at or below it, and the folders above
// it that are removed or unknown. It is for a module that copies files as they are, which the flag path would replace with links.
func (t *Task) PlannedFiles(path string) []PlannedFile {
	absolute, _ := filepath.Abs(path)
	return t.files.Near(absolute)
}

// FindFile looks a relative path up as Ansible's module copy does, if the module runs on the controller: in the folder files of
// the role or the playbook, and beside that. A file that an earlier task would write counts. It returns any other path as it is.
func (t *Task) FindFile(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	candidates := []string{path}
	for _, folder := range t.searchPath {
		candidates = append(candidates, folder+"/files/"+path, folder+"/"+path) // Join would drop a slash at the end.
	}
	for _, candidate := range candidates {
		absolute, _ := filepath.Abs(candidate)
		isWritten := func(file PlannedFile) bool { return !file.IsRemoved && overlay.IsIn(file.Path, absolute) }
		if _, err := os.Lstat(candidate); err == nil || slices.ContainsFunc(t.files.Files, isWritten) {
			return candidate
		}
	}
	return path
}

// UnknownFile records that the task would write a file or a folder whose content only the apply can tell.
func (f *Forecast) UnknownFile(path string) {
	absolute, _ := filepath.Abs(path)
	f.task.written = append(f.task.written, overlay.File{Path: absolute, Writer: f.task.Module})
}
