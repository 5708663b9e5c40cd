package charts

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gantry.deploy/moduleutil"
)

// WriteFiles saves documents under folder, a file for each source, and returns a line for each
// file. origin is what they were rendered from, for the plan's digest.
func WriteFiles(task *moduleutil.Task, folder string, documents []Document, origin any) (listing string, err error) {
	files := map[string]string{}
	for _, d := range documents {
		if !filepath.IsLocal(d.Source) {
			return "", fmt.Errorf("the chart's file %s would be written outside output_dir", d.Source)
		}
		files[d.Source] += d.Text
	}
	existing := map[string][]byte{}
	plan := moduleutil.Plan{Target: "output_dir", Content: []any{origin, slices.Sorted(maps.Keys(files))}, Live: existing}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		listing += "wrote " + filepath.Join(folder, name) + "\n"
		// The plan shows no content, which may hold Secrets.
		switch existing[name], err = os.ReadFile(filepath.Join(folder, name)); {
		case errors.Is(err, fs.ErrNotExist):
			plan.Changes = append(plan.Changes, moduleutil.Change{Action: moduleutil.Add, Kind: "File", Name: name})
		case err != nil:
			return "", err
		case string(existing[name]) != files[name]:
			plan.Changes = append(plan.Changes, moduleutil.Change{Action: moduleutil.Modify, Kind: "File", Name: name})
		}
	}
	if apply, err := task.Review(plan); !apply {
		return listing, err
	}
	for _, change := range plan.Changes {
		path := filepath.Join(folder, change.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, []byte(files[change.Name]), 0o666); err != nil {
			return "", err
		}
		task.MarkChanged()
	}
	return listing, nil
}
