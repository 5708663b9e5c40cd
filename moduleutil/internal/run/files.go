package run

import (
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
)

// plannedFiles are those that the tasks of a gated check would have written, so that later tasks are planned with them.
type plannedFiles []plannedFile

type plannedFile struct {
	overlay.File
	machine string
	step    int
	// source is the placeholder that the content follows from, if that is unknown.
	source string
	// isFolder marks one that is only made, and hides nothing.
	isFolder bool
}

// planFiles adds the files that one of Gantry's modules would have written.
func (a *attempt) planFiles(files []overlay.File) {
	p, name := a.pass, a.pass.ours[a.step].Name
	for _, file := range files {
		planned := plannedFile{File: file, machine: a.machine, step: a.step}
		if file.Writer != "" {
			planned.Writer, planned.source = plain.Quoted(name), p.Values.Begin(unknown.Origin{Label: "files of task " + name, Settles: true}, file.Path)
		}
		p.files = append(p.files, planned)
	}
}

func (f *plannedFiles) forget(step int) {
	*f = slices.DeleteFunc(*f, func(file plannedFile) bool { return file.step == step })
}

func (f plannedFiles) on(machine string) (files []overlay.File) {
	for _, file := range f {
		if file.machine == machine && !file.isFolder {
			files = append(files, file.File)
		}
	}
	return files
}

// A FileRequest asks what earlier tasks would have left at a path, which a lookup or a task reads.
type FileRequest struct {
	Machine string `json:"machine"`
	Path    string `json:"path"`
	// Subfolder is where Ansible looks for a relative path before the playbook's folder, such as "files".
	Subfolder string `json:"subfolder"`
}

// A FoundFile answers a [FileRequest]. It has either the file's content or the placeholder that it follows from.
type FoundFile struct {
	Content string `json:"content"`
	Unknown string `json:"unknown"`
}

// resolve returns the absolute form of a path on a machine, as far as the gate can tell it.
func (s *Session) resolve(machine, path string) string {
	if machine != secret.Controller {
		return filepath.Clean(path)
	}
	path = options.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.task.Folders["playbook_dir"], path)
}

// findFile returns nil if no earlier task would have changed what is at the path.
func findFile(s *Session, request FileRequest) (*FoundFile, error) {
	for _, path := range []string{filepath.Join(request.Subfolder, request.Path), request.Path} {
		file := s.run.pass.files.last(request.Machine, s.resolve(request.Machine, path), s.task.Folders["playbook_dir"])
		switch {
		case file == nil || file.isFolder:
		case file.source != "":
			return &FoundFile{Unknown: file.source}, nil
		case file.IsTooLarge || file.IsRemoved || file.Path != s.resolve(request.Machine, path):
			return &FoundFile{Unknown: s.originate(unknown.Origin{Label: "files that earlier tasks write", Step: file.step, Settles: true})}, nil
		default:
			return &FoundFile{Content: base64.StdEncoding.EncodeToString(file.Content)}, nil
		}
	}
	if found := unknown.In(request.Path); found != nil {
		return &FoundFile{Unknown: found[0]}, nil
	}
	return nil, nil
}

// last returns the last planned file that bears on a path: at the path, below it, or a folder above it that is removed or
// unknown. A task that writes somewhere in a folder around the project, such as /tmp, is not taken to write the project.
func (f plannedFiles) last(machine, path, project string) *plannedFile {
	for i, file := range slices.Backward(f) {
		isAbove := (file.IsRemoved || file.Writer != "") && overlay.IsIn(path, file.Path)
		isAround := file.Path != project && overlay.IsIn(project, file.Path) && overlay.IsIn(path, project)
		if file.machine == machine && (overlay.IsIn(file.Path, path) || isAbove && !isAround) {
			return &f[i]
		}
	}
	return nil
}

// A Matches answers the event "planned matches", which has the pattern of a lookup fileglob.
type Matches struct {
	// Added and Removed hold what earlier tasks would change in the folder, and Unknown is set if a check cannot tell that.
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Unknown string   `json:"unknown"`
}

func matchFiles(s *Session, pattern Text) (Matches, error) {
	matches, full := Matches{Added: []string{}, Removed: []string{}}, s.resolve(secret.Controller, pattern.Text)
	for _, file := range s.run.pass.files {
		switch isMatch, _ := filepath.Match(full, file.Path); {
		case file.machine != secret.Controller || file.isFolder:
		case file.Writer != "" && (isMatch || overlay.IsIn(full, file.Path)):
			matches.Unknown = file.source
		case file.IsRemoved:
			matches.Removed = append(matches.Removed, file.Path)
			matches.Added = slices.DeleteFunc(matches.Added, func(path string) bool { return overlay.IsIn(path, file.Path) })
		case isMatch && unknown.Begins(pattern.Text): // The real path is absolute.
			matches.Added = append(matches.Added, strings.TrimPrefix(file.Path, s.task.Folders["playbook_dir"]+"/"))
		case isMatch:
			matches.Added = append(matches.Added, file.Path)
		}
	}
	return matches, nil
}
