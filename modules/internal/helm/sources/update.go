package sources

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/moduleutil"
)

// An Update is what dependency_update has yet to save in a chart's folder. Nil stands for none.
type Update struct {
	finder            Finder
	folder            string
	chart             *sdk.Chart
	outdated, fetched []*sdk.Chart
}

// Apply is [moduleutil.Task.Apply] for a task that loaded the chart. A plan that changes something
// names the archives, which are saved first.
//
// The archives alone are no change, or each run in a fresh checkout would be one. So a task with
// nothing else to do saves them as a cache, unless it is guarded.
func (u *Update) Apply(ctx context.Context, task *moduleutil.Task, plan moduleutil.Plan, write func(context.Context) error) error {
	if u != nil && !plan.Empty() {
		var names []string
		for _, subchart := range u.fetched {
			names = append(names, archivePath(subchart))
		}
		plan.Settings = append(slices.Clone(plan.Settings), moduleutil.Field{Path: "dependency_update", After: names})
	}
	applied, err := task.Apply(ctx, plan, func(ctx context.Context) error {
		u.save(ctx)
		return write(ctx)
	})
	if !applied && err == nil && !task.CheckMode && !task.Guarded() {
		u.save(ctx)
	}
	return err
}

func archivePath(c *sdk.Chart) string { return "charts/" + c.Label() + ".tgz" }

func (u *Update) save(ctx context.Context) {
	if u == nil {
		return
	}
	defer lockFolder(ctx, u.folder)()
	if err := errors.Join(u.saveArchives(), u.saveLock()); err != nil {
		u.finder.Task.Warnf("The dependencies are used, but could not be saved in %s: %v", u.folder, err)
	}
}

// saveArchives leaves alone what is up to date.
func (u *Update) saveArchives() error {
	for _, subchart := range u.fetched {
		if slices.ContainsFunc(u.outdated, func(old *sdk.Chart) bool { return old.Digest() == subchart.Digest() }) {
			continue
		}
		data, err := subchart.Archive()
		if err == nil {
			err = writeFile(filepath.Join(u.folder, archivePath(subchart)), 0o644, data)
		}
		if err != nil {
			return err
		}
	}
	for _, old := range u.outdated {
		if !slices.ContainsFunc(u.fetched, hasLabelOf(old)) {
			_ = os.Remove(filepath.Join(u.folder, archivePath(old))) // One that is a folder is the user's.
		}
	}
	return nil
}

func (u *Update) saveLock() error {
	name, content, err := u.chart.LockFile(func(d sdk.Dependency) string {
		address, _ := u.finder.repositoryURL(d) // It has just been fetched from there.
		return address
	})
	if err != nil || content == nil {
		return err
	}
	return writeFile(filepath.Join(u.folder, name), 0o644, content)
}
