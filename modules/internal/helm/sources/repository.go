package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/moduleutil"
)

func cacheFolder() string {
	return cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), sdk.CachePath("repository"))
}

func (r Repository) cachedIndex() string {
	return filepath.Join(cacheFolder(), r.Name+"-index.yaml")
}

// A login function returns the remote for a stored repository. It is [Finder.access] or [Finder.anonymous].
type login func(stored Repository) remote

func (f Finder) fromRepositoryURL(ctx context.Context, address, name, version string, access login) (archive, error) {
	address = strings.TrimRight(address, "/")
	if strings.HasPrefix(address, ociScheme) {
		return f.fromRegistry(ctx, access(Repository{}), address+"/"+name, version)
	}
	list, err := readRepositories(ctx, f.Task)
	if err != nil {
		return archive{}, err
	}
	stored := Repository{URL: address}
	hasAddress := func(r Repository) bool { return strings.TrimRight(r.URL, "/") == address }
	if i := slices.IndexFunc(list.Repositories, hasAddress); i >= 0 {
		stored = list.Repositories[i]
	}
	r := access(stored)
	return f.fromIndex(ctx, r, r.liveIndex(ctx), name, version)
}

// fromNamedRepository uses the cached index, unless it is to be refreshed or lacks the chart.
func (f Finder) fromNamedRepository(ctx context.Context, repository, name string) (archive, error) {
	stored, err := findRepository(ctx, f.Task, repository)
	if err != nil {
		return archive{}, err
	}
	if stored == nil {
		return archive{}, fmt.Errorf("there is no such folder, and no repository named %s: add it with helm_repository", repository)
	}
	r := f.access(*stored)
	if !f.UpdateRepoCache && !r.isPlanned {
		a, err := f.fromIndex(ctx, r, fromFile(r.cachedIndex()), name, f.ChartVersion)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errNotInIndex) && !errors.Is(err, errNotAnIndex) {
			return a, err
		}
	}
	if f.Task.CheckMode {
		return f.fromIndex(ctx, r, r.liveIndex(ctx), name, f.ChartVersion)
	}
	if err := r.refreshIndex(ctx); err != nil {
		return archive{}, err
	}
	return f.fromIndex(ctx, r, fromFile(r.cachedIndex()), name, f.ChartVersion)
}

func (f Finder) fromIndex(ctx context.Context, r remote, index opener, name, version string) (archive, error) {
	found, err := findInIndex(index, name, strings.TrimSpace(version))
	if err != nil {
		return archive{}, err
	}
	address, err := r.resolve(found.URLs[0])
	if err != nil {
		return archive{}, err
	}
	if strings.HasPrefix(address, ociScheme) {
		if !r.PassCredentials {
			r.Username, r.Password = "", ""
		}
		return f.fromRegistry(ctx, r, address, found.Version)
	}
	return r.chart(ctx, address)
}

// resolve returns the URL of a file that the repository names, with the repository's own query.
func (r remote) resolve(reference string) (string, error) {
	base, baseErr := url.Parse(r.URL)
	file, fileErr := url.Parse(reference)
	if err := cmp.Or(baseErr, fileErr); err != nil || file.IsAbs() {
		return reference, err
	}
	resolved := base.JoinPath("/").ResolveReference(file)
	resolved.RawQuery = cmp.Or(resolved.RawQuery, base.RawQuery)
	return resolved.String(), nil
}

func (r remote) liveIndex(ctx context.Context) opener {
	return func(consume func(io.Reader) error) error {
		address, err := r.resolve("index.yaml")
		if err != nil {
			return err
		}
		return r.get(ctx, address, consume)
	}
}

func (r remote) refreshIndex(ctx context.Context) error {
	return replaceFile(moduleutil.Scratch(ctx, cacheIndex), cacheIndex, r.cachedIndex(), 0o644, func(file *os.File) error {
		err := r.liveIndex(ctx)(func(content io.Reader) error {
			if _, err := file.Seek(0, io.SeekStart); err != nil { // An earlier attempt may have written.
				return err
			}
			size, err := io.Copy(file, bounded(content, maxIndexBytes))
			return cmp.Or(err, file.Truncate(size))
		})
		if err == nil && checkIndex(fromFile(file.Name())) != nil {
			err = fmt.Errorf("%s/index.yaml: %w", r.URL, errNotAnIndex)
		}
		return err
	})
}
