package sources

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/moduleutil"
)

// An Update holds the subcharts that dependency_update has fetched, until they are saved in the chart's
// folder. A nil Update saves nothing.
type Update struct {
	finder            Finder
	folder            string
	chart             *sdk.Chart
	outdated, fetched []*sdk.Chart
}

// Describe adds the archives' names to a plan that has other changes. The archives alone do not count as a
// change, or every run in a fresh checkout would report one.
func (u *Update) Describe(plan *moduleutil.Plan) {
	if u == nil {
		return
	}
	var names []string
	for _, subchart := range u.fetched {
		names = append(names, archivePath(subchart))
	}
	plan.Settings = append(plan.Settings, moduleutil.Field{Path: "dependency_update", After: names})
}

// Save writes the archives and the lock file. The task does not depend on them, so a failure is a warning.
func (u *Update) Save(ctx context.Context) {
	if u == nil {
		return
	}
	defer lockFolder(ctx, u.folder)()
	if err := errors.Join(u.saveArchives(ctx), u.saveLock(ctx)); err != nil {
		u.finder.Task.Warnf("The dependencies are used, but could not be saved in %s: %v", u.folder, err)
	}
}

// Cache calls [Update.Save] if the task changed nothing, is not in check mode and has no guard.
func (u *Update) Cache(ctx context.Context, task *moduleutil.Task) {
	if !task.Changed() && !task.CheckMode && !task.Guarded() {
		u.Save(moduleutil.Scratch(ctx, cacheDependencies))
	}
}

func archivePath(c *sdk.Chart) string { return "charts/" + c.Label() + ".tgz" }

// saveArchives leaves alone what is up to date.
func (u *Update) saveArchives(ctx context.Context) error {
	for _, subchart := range u.fetched {
		if slices.ContainsFunc(u.outdated, func(old *sdk.Chart) bool { return old.Digest() == subchart.Digest() }) {
			continue
		}
		data, err := subchart.Archive()
		if err == nil {
			err = writeFile(ctx, cacheDependencies, filepath.Join(u.folder, archivePath(subchart)), 0o644, data)
		}
		if err != nil {
			return err
		}
	}
	for _, old := range u.outdated {
		if !slices.ContainsFunc(u.fetched, hasLabelOf(old)) {
			_ = removeFile(ctx, cacheDependencies, filepath.Join(u.folder, archivePath(old))) // One that is a folder is the user's.
		}
	}
	return nil
}

func (u *Update) saveLock(ctx context.Context) error {
	name, content, err := u.chart.LockFile(func(d sdk.Dependency) string {
		address, _ := u.finder.repositoryURL(ctx, d) // It has just been fetched from there.
		return address
	})
	if err != nil || content == nil {
		return err
	}
	return writeFile(ctx, cacheDependencies, filepath.Join(u.folder, name), 0o644, content)
}
