package charts

import (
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

// Files is a folder that is to have a file for each source of some documents.
type Files struct {
	// Plan shows no content, which may hold Secrets.
	Plan moduleutil.Plan
	// Listing has a line for each file, as `helm template` prints it.
	Listing string

	folder  string
	content map[string]string
}

// PlanFiles compares the documents with what the folder has.
func PlanFiles(folder string, documents []Document) (*Files, error) {
	f := &Files{folder: folder, content: map[string]string{}}
	for _, d := range documents {
		if !filepath.IsLocal(d.Source) {
			return nil, fmt.Errorf("the chart's file %s would be written outside output_dir", d.Source)
		}
		f.content[d.Source] += d.Text
	}
	existing := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(f.content)) {
		f.Listing += "wrote " + filepath.Join(folder, name) + "\n"
		var err error
		switch existing[name], err = os.ReadFile(filepath.Join(folder, name)); {
		case errors.Is(err, fs.ErrNotExist):
			f.Plan.Changes = append(f.Plan.Changes, moduleutil.Change{Action: moduleutil.Add, Kind: "File", Name: name})
		case err != nil:
			return nil, err
		case string(existing[name]) != f.content[name]:
			f.Plan.Changes = append(f.Plan.Changes, moduleutil.Change{Action: moduleutil.Modify, Kind: "File", Name: name})
		}
	}
	f.Plan.Live = existing
	return f, nil
}

// Write saves the files that the plan lists.
func (f *Files) Write(ctx context.Context, task *moduleutil.Task) error {
	if err := moduleutil.CheckWrite(ctx); err != nil {
		return err
	}
	for _, change := range f.Plan.Changes {
		path := filepath.Join(f.folder, change.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(f.content[change.Name]), 0o666); err != nil {
			return err
		}
		task.MarkChanged()
	}
	return nil
}
