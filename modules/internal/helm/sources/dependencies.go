package sources

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/util/parallel"
)

const parallelDownloads = 4

// updateDependencies gives c the newest subcharts that its metadata allows. folder is where c was
// loaded from, or "" for an archive.
func (f Finder) updateDependencies(ctx context.Context, c *chart.Chart, folder string) error {
	if !f.DependencyUpdate {
		return nil
	}
	if len(c.Metadata.Dependencies) == 0 {
		f.Task.Warnf("dependency_update has no effect, since %s declares no dependencies.", c.Name())
		return nil
	}
	// An archive has brought along those that were beside it when it was packed.
	wanted := slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(d *chart.Dependency) bool {
		return d.Repository == "" || folder == "" && strings.HasPrefix(d.Repository, "file://")
	})
	fetch := func(ctx context.Context, d *chart.Dependency) (*chart.Chart, error) {
		subchart, err := f.dependency(ctx, d, folder)
		if err != nil {
			return nil, fmt.Errorf("cannot get the dependency %s: %w", d.Name, err)
		}
		return subchart, nil
	}
	fetched, err := parallel.Map(ctx, parallelDownloads, wanted, fetch)
	if err != nil {
		return err
	}

	var subcharts, outdated []*chart.Chart
	for _, present := range c.Dependencies() {
		if slices.ContainsFunc(wanted, func(d *chart.Dependency) bool { return d.Name == present.Name() }) {
			outdated = append(outdated, present)
		} else {
			subcharts = append(subcharts, present)
		}
	}
	for _, subchart := range fetched {
		if !slices.ContainsFunc(subcharts, hasLabelOf(subchart)) { // Aliases share one.
			subcharts = append(subcharts, subchart)
		}
	}
	c.SetDependencies(subcharts...)
	if folder == "" || f.Task.CheckMode {
		return nil
	}
	if err := errors.Join(saveSubcharts(folder, outdated, fetched), f.saveLock(folder, c)); err != nil {
		f.Task.Warnf("The dependencies are used, but could not be saved in %s: %v", folder, err)
	}
	return nil
}

func hasLabelOf(c *chart.Chart) func(*chart.Chart) bool {
	return func(other *chart.Chart) bool { return charts.Label(other.Metadata) == charts.Label(c.Metadata) }
}

func (f Finder) dependency(ctx context.Context, d *chart.Dependency, folder string) (*chart.Chart, error) {
	MaskURLs(f.Task, d.Repository)
	if path, isLocal := strings.CutPrefix(d.Repository, "file://"); isLocal {
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		if f.confinedTo != "" && !strings.HasPrefix(filepath.Clean(path), f.confinedTo+"/") {
			return nil, fmt.Errorf("%s leads out of the git repository", d.Repository)
		}
		subchart, err := loader.LoadDir(path)
		if err == nil && d.Version != "" && !chartutil.IsCompatibleRange(d.Version, subchart.Metadata.Version) {
			err = fmt.Errorf("%s has version %s, which does not match %s", path, subchart.Metadata.Version, d.Version)
		}
		return subchart, err
	}
	address, err := f.repositoryURL(d)
	if err != nil {
		return nil, err
	}
	access := f.anonymous
	if hostOf(address) == hostOf(f.ChartRepoURL) || hostOf(address) == hostOf(f.ChartRef) {
		access = f.access
	}
	return f.fromRepositoryURL(ctx, address, d.Name, d.Version, access)
}

// hostOf returns a URL's scheme and authority.
func hostOf(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + authority
}

// repositoryURL resolves the forms @name and alias:name.
func (f Finder) repositoryURL(d *chart.Dependency) (string, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(d.Repository, "@"), "alias:")
	if name == d.Repository {
		return d.Repository, nil
	}
	stored, err := findRepository(f.Task, name)
	if err != nil {
		return "", err
	}
	if stored == nil {
		return "", fmt.Errorf("there is no repository named %s: add it with helm_repository", name)
	}
	return stored.URL, nil
}

// saveSubcharts leaves alone what is up to date, so that a converged task writes nothing.
func saveSubcharts(folder string, outdated, fetched []*chart.Chart) error {
	archive := func(c *chart.Chart) string { return filepath.Join(folder, "charts", charts.Label(c.Metadata)+".tgz") }
	for _, subchart := range fetched {
		if slices.ContainsFunc(outdated, func(old *chart.Chart) bool { return charts.Digest(old) == charts.Digest(subchart) }) {
			continue
		}
		data, err := pack(subchart)
		if err == nil {
			err = writeFile(archive(subchart), 0o644, data)
		}
		if err != nil {
			return err
		}
	}
	for _, old := range outdated {
		if !slices.ContainsFunc(fetched, hasLabelOf(old)) {
			_ = os.Remove(archive(old)) // One that is a folder is the user's.
		}
	}
	return nil
}

func pack(c *chart.Chart) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "chart")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path, err := chartutil.Save(c, scratch)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// saveLock writes the lock file with the digest that `helm dependency build` checks.
func (f Finder) saveLock(folder string, c *chart.Chart) error {
	var declared, locked []*chart.Dependency
	for _, d := range c.Metadata.Dependencies {
		resolved := *d
		resolved.Repository, _ = f.repositoryURL(d) // It has just been fetched from there.
		pinned := &chart.Dependency{Name: d.Name, Repository: resolved.Repository, Version: d.Version}
		for _, subchart := range c.Dependencies() {
			if d.Repository != "" && subchart.Name() == d.Name && chartutil.IsCompatibleRange(d.Version, subchart.Metadata.Version) {
				pinned.Version = subchart.Metadata.Version
			}
		}
		declared, locked = append(declared, &resolved), append(locked, pinned)
	}
	basis, err := json.Marshal([][]*chart.Dependency{declared, locked})
	if err != nil {
		return err
	}
	lock := chart.Lock{Generated: time.Now(), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(basis)), Dependencies: locked}
	if c.Lock != nil && c.Lock.Digest == lock.Digest {
		return nil
	}
	data, err := yaml.Marshal(lock)
	if err != nil {
		return err
	}
	name := "Chart.lock"
	if c.Metadata.APIVersion == chart.APIVersionV1 {
		name = "requirements.lock"
	}
	return writeFile(filepath.Join(folder, name), 0o644, data)
}
