package sources

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/util/parallel"
)

const parallelDownloads = 4

// updateDependencies gives c the newest subcharts that its metadata allows. folder is where c was
// loaded from, or "" for an archive.
func (f Finder) updateDependencies(ctx context.Context, c *sdk.Chart, folder string) (*Update, error) {
	if !f.DependencyUpdate {
		return nil, nil
	}
	if len(c.Dependencies()) == 0 {
		f.Task.Warnf("dependency_update has no effect, since %s declares no dependencies.", c.Name())
		return nil, nil
	}
	// An archive has brought along those that were beside it when it was packed.
	wanted := slices.DeleteFunc(c.Dependencies(), func(d sdk.Dependency) bool {
		return d.Repository == "" || folder == "" && strings.HasPrefix(d.Repository, "file://")
	})
	fetched, err := parallel.Map(ctx, parallelDownloads, wanted, func(ctx context.Context, d sdk.Dependency) (*sdk.Chart, error) {
		subchart, err := f.dependency(ctx, d, folder)
		if err != nil {
			return nil, fmt.Errorf("cannot get the dependency %s: %w", d.Name, err)
		}
		return subchart, nil
	})
	if err != nil {
		return nil, err
	}

	update := &Update{finder: f, folder: folder, chart: c}
	var kept []*sdk.Chart
	for _, present := range c.Subcharts() {
		if slices.ContainsFunc(wanted, func(d sdk.Dependency) bool { return d.Name == present.Name() }) {
			update.outdated = append(update.outdated, present)
		} else {
			kept = append(kept, present)
		}
	}
	for _, subchart := range fetched {
		if !slices.ContainsFunc(update.fetched, hasLabelOf(subchart)) { // Aliases share one.
			update.fetched = append(update.fetched, subchart)
		}
	}
	c.SetSubcharts(append(kept, update.fetched...))
	if folder == "" {
		return nil, nil
	}
	return update, nil
}

func hasLabelOf(c *sdk.Chart) func(*sdk.Chart) bool {
	return func(other *sdk.Chart) bool { return other.Label() == c.Label() }
}

func (f Finder) dependency(ctx context.Context, d sdk.Dependency, folder string) (*sdk.Chart, error) {
	MaskURLs(f.Task, d.Repository)
	if path, isLocal := strings.CutPrefix(d.Repository, "file://"); isLocal {
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		if f.confinedTo != "" && !strings.HasPrefix(filepath.Clean(path), f.confinedTo+"/") {
			return nil, fmt.Errorf("%s leads out of the git repository", d.Repository)
		}
		subchart, err := sdk.Load(path)
		if err == nil && d.Version != "" && !sdk.InRange(d.Version, subchart.Version()) {
			err = fmt.Errorf("%s has version %s, which does not match %s", path, subchart.Version(), d.Version)
		}
		return subchart, err
	}
	address, err := f.repositoryURL(ctx, d)
	if err != nil {
		return nil, err
	}
	access := f.anonymous
	if hostOf(address) == hostOf(f.ChartRepoURL) || hostOf(address) == hostOf(f.ChartRef) {
		access = f.access
	}
	return load(f.fromRepositoryURL(ctx, address, d.Name, d.Version, access))
}

// hostOf returns a URL's scheme and authority.
func hostOf(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + authority
}

// repositoryURL resolves the forms @name and alias:name.
func (f Finder) repositoryURL(ctx context.Context, d sdk.Dependency) (string, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(d.Repository, "@"), "alias:")
	if name == d.Repository {
		return d.Repository, nil
	}
	stored, err := findRepository(ctx, f.Task, name)
	if err != nil {
		return "", err
	}
	if stored == nil {
		return "", fmt.Errorf("there is no repository named %s: add it with helm_repository", name)
	}
	return stored.URL, nil
}
