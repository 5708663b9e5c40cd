package run

import (
	"path/filepath"
	"slices"

	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/overlay"
)

// plannedFiles are those that the tasks of a gated check would have written, so that later tasks are planned with them.
type plannedFiles []plannedFile

type plannedFile struct {
	overlay.File
	machine string
}

func (f *plannedFiles) add(machine string, files []overlay.File) {
	for _, file := range files {
		*f = append(*f, plannedFile{file, machine})
	}
}

func (f plannedFiles) on(machine string) (files []overlay.File) {
	for _, file := range f {
		if file.machine == machine {
			files = append(files, file.File)
		}
	}
	return files
}

// A FileRequest asks for the content that earlier tasks would have written to a file, which a lookup reads or a task
// edits.
type FileRequest struct {
	Machine string `json:"machine"`
	Path    string `json:"path"`
	// Folder is where a relative path begins, if that is known.
	Folder string `json:"folder"`
}

// find returns the last planned content at a path, or nil if no task would have written there.
func (f plannedFiles) find(request FileRequest) (*overlay.File, error) {
	resolved := func(path string) string {
		if request.Folder != "" {
			path = options.ExpandHome(path)
		}
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(request.Folder, path)
	}
	for _, file := range slices.Backward(f.on(request.Machine)) {
		if resolved(file.Path) == resolved(request.Path) {
			file.Content = append([]byte{}, file.Content...) // An empty file is no null.
			return &file, nil
		}
	}
	return nil, nil
}
