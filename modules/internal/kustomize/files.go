package kustomize

import (
	"cmp"
	"os"
	"path/filepath"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"gantry.deploy/moduleutil"
)

// plannedFiles is the disk as the earlier tasks of a check would leave it, with a stand-in for each placeholder.
type plannedFiles struct {
	filesys.FileSystem
	task     *moduleutil.Task
	standIns moduleutil.StandIns
	// suffix is added to each stand-in.
	suffix string
	// failure is the error for the first file whose content only the apply can tell.
	failure error
}

func (p *plannedFiles) locate(path string) string {
	actual, err := p.task.PlannedPath(path)
	p.failure = cmp.Or(p.failure, err)
	return actual
}

func (p *plannedFiles) ReadFile(path string) ([]byte, error) {
	actual := path
	if !p.IsDir(path) { // Kustomize tries each base as a file first, and may not need all that lies in it.
		actual = p.locate(path)
	}
	content, err := p.FileSystem.ReadFile(actual)
	if err != nil || actual == path {
		return content, err
	}
	text := p.standIns.Insert(string(content))
	return []byte(p.standIns.Replacer(func(standIn string) string { return standIn + p.suffix })(text)), nil
}

// restore puts the placeholders back in a text.
func (p *plannedFiles) restore(text string) string {
	inserted := moduleutil.StandIns{}
	for standIn, placeholder := range p.standIns {
		inserted[standIn+p.suffix] = placeholder
	}
	return inserted.Restore(text)
}

// CleanedAbs splits a path into its folder and file. One that is only planned keeps the place that it will have, since
// kustomize refuses a file outside of the kustomization's folder.
func (p *plannedFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	folder, file, missing := p.FileSystem.CleanedAbs(path)
	if missing == nil {
		return folder, file, nil
	}
	planned, err := os.Stat(p.locate(path))
	if err != nil {
		return "", "", missing
	}
	absolute, _ := filepath.Abs(path) // Locating it has done the same.
	folder, _, err = p.CleanedAbs(filepath.Dir(absolute))
	if planned.IsDir() {
		return filesys.ConfirmedDir(folder.Join(filepath.Base(absolute))), "", err
	}
	return folder, filepath.Base(absolute), err
}
