package sources

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gantry.deploy/moduleutil"
)

// Files holds the content of files by their paths within a folder.
type Files map[string][]byte

// A Folder is the [moduleutil.Resource] that writes files to a folder on the target. Its plan names the files
// but does not show their content, which may hold Secrets.
type Folder struct {
	Task *moduleutil.Task
	// Origin is the plan to which [Folder.Plan] adds the changes. It holds the Target, and in Files and Content the
	// inputs that the files were made from.
	Origin moduleutil.Plan
	Path   string
	Wanted Files
	// Replaced, if set, names a subfolder from which every file that is not in Wanted is removed.
	Replaced string
	// Update is saved before the files.
	Update *Update
}

// Converge writes the files that differ.
func (f Folder) Converge(ctx context.Context) error {
	_, err := moduleutil.Converge(ctx, f.Task, nil, f)
	return err
}

// Read returns the current content of the wanted files, and of the files in the Replaced subfolder.
func (f Folder) Read(context.Context) (Files, error) {
	names := slices.Collect(maps.Keys(f.Wanted))
	if at := slices.IndexFunc(names, func(name string) bool { return !filepath.IsLocal(name) }); at >= 0 {
		return nil, fmt.Errorf("the chart's file %s would be written outside %s", names[at], f.Path)
	}
	if f.Replaced != "" {
		if err := fs.WalkDir(os.DirFS(f.Path), f.Replaced, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	found := Files{}
	for _, name := range names {
		if content, err := os.ReadFile(filepath.Join(f.Path, name)); err == nil {
			found[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}

// Plan lists the files to add, change and remove.
func (f Folder) Plan(found Files) (moduleutil.Plan, []moduleutil.Change, error) {
	plan := f.Origin
	list := func(action moduleutil.Action, name string) {
		plan.Changes = append(plan.Changes, moduleutil.Change{Action: action, Kind: "File", Name: name})
	}
	for name, content := range f.Wanted {
		if old, exists := found[name]; !exists {
			list(moduleutil.Add, name)
		} else if !bytes.Equal(old, content) {
			list(moduleutil.Modify, name)
		}
	}
	for name := range found {
		if _, isWanted := f.Wanted[name]; !isWanted {
			list(moduleutil.Remove, name)
		}
	}
	slices.SortFunc(plan.Changes, func(a, b moduleutil.Change) int { return cmp.Compare(a.Name, b.Name) })
	plan.Live = found
	if !plan.Empty() {
		f.Update.Describe(&plan)
	}
	return plan, plan.Changes, nil
}

// Write makes the changes. A file that is rewritten keeps its mode.
func (f Folder) Write(ctx context.Context, found Files, changes []moduleutil.Change) (_ Files, err error) {
	f.Update.Save(ctx)
	for _, change := range changes {
		path, mode := filepath.Join(f.Path, change.Name), fs.FileMode(0o666)
		if info, err := os.Stat(path); err == nil {
			mode = info.Mode()
		}
		if change.Action == moduleutil.Remove {
			err = removeFile(ctx, writeChart, path)
		} else {
			err = writeFile(ctx, writeChart, path, mode, f.Wanted[change.Name])
		}
		if err != nil {
			return found, err
		}
		f.Task.MarkChanged()
	}
	return f.Wanted, nil
}

// Predict records the wanted files for the later tasks of a check run.
func (f Folder) Predict(forecast *moduleutil.Forecast, _ Files, _ []moduleutil.Change) Files {
	for name, content := range f.Wanted {
		forecast.File(filepath.Join(f.Path, name), content)
	}
	return f.Wanted
}

// Outputs returns nil, since a folder has no values that are known only after apply.
func (Folder) Outputs(Files) map[string]string { return nil }
