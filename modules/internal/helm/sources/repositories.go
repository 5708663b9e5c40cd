package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"gantry.deploy/modules/internal/textfile"
	"gantry.deploy/moduleutil"
)

const (
	maxRepositoriesBytes = 5 << 20
	lockTimeout          = 5 * time.Minute
)

// A Repository is an entry of Helm's repositories.yaml.
type Repository struct {
	Name            string `json:"name"`
	URL             string `json:"url"`
	Username        string `json:"username"`
	Password        string `json:"password"`
	CertFile        string `json:"certFile"`
	KeyFile         string `json:"keyFile"`
	CAFile          string `json:"caFile"`
	Insecure        bool   `json:"insecure_skip_tls_verify"`
	PassCredentials bool   `json:"pass_credentials_all"`
}

type repositoryList struct {
	APIVersion   string       `json:"apiVersion"`
	Generated    time.Time    `json:"generated"`
	Repositories []Repository `json:"repositories"`
}

func repositoriesPath() string {
	return cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
}

func readRepositories(task *moduleutil.Task) (list repositoryList, err error) {
	data, err := textfile.Read(repositoriesPath(), maxRepositoriesBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return list, nil
	}
	if err == nil {
		err = yaml.Unmarshal(data, &list)
	}
	if err != nil {
		return list, fmt.Errorf("cannot read %s: %w", repositoriesPath(), err)
	}
	for _, repository := range list.Repositories {
		task.Conceal(repository.Password)
		MaskURLs(task, repository.URL)
	}
	return list, nil
}

func (l repositoryList) find(name string) *Repository {
	if i := slices.IndexFunc(l.Repositories, func(r Repository) bool { return r.Name == name }); i >= 0 {
		return new(l.Repositories[i])
	}
	return nil
}

func findRepository(task *moduleutil.Task, name string) (*Repository, error) {
	list, err := readRepositories(task)
	return list.find(name), err
}

// EditRepository brings the entry of that name to what want makes of the current one. Nil stands
// for no entry. With refresh, the index is fetched even if the entry stays as it is.
func EditRepository(ctx context.Context, task *moduleutil.Task, name string, refresh bool, want func(current *Repository) (*Repository, error)) error {
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q is not a valid name for a repository: it must not be empty or hold a slash", name)
	}
	if !task.CheckMode {
		unlock, err := lock(ctx, strings.TrimSuffix(repositoriesPath(), filepath.Ext(repositoriesPath()))+".lock")
		if err != nil {
			return err
		}
		defer unlock()
	}
	list, err := readRepositories(task)
	if err != nil {
		return err
	}
	current := list.find(name)
	wanted, err := want(current)
	if err != nil {
		return err
	}
	apply, err := task.Review(planRepository(name, current, wanted))
	if err != nil || task.CheckMode {
		return err
	}
	if wanted != nil && (apply || refresh) {
		if err := (remote{Repository: *wanted}).refreshIndex(ctx); err != nil {
			return fmt.Errorf("cannot use the repository %s: %w", name, err)
		}
	}
	if !apply {
		return nil
	}
	if err := list.with(name, wanted).write(); err != nil {
		return err
	}
	task.MarkChanged()
	if wanted == nil { // What is left of a cache does no harm.
		_ = os.Remove(current.cachedIndex())
		_ = os.Remove(filepath.Join(cacheFolder(), helmpath.CacheChartsFile(name)))
	}
	return nil
}

func (l repositoryList) with(name string, entry *Repository) repositoryList {
	isNamed := func(r Repository) bool { return r.Name == name }
	switch i := slices.IndexFunc(l.Repositories, isNamed); {
	case entry == nil:
		l.Repositories = slices.DeleteFunc(l.Repositories, isNamed)
	case i < 0:
		l.Repositories = append(l.Repositories, *entry)
	default:
		l.Repositories[i] = *entry
	}
	return l
}

func (l repositoryList) write() error {
	data, err := yaml.Marshal(l)
	if err != nil {
		return err
	}
	return writeFile(repositoriesPath(), 0o600, data)
}

func planRepository(name string, current, wanted *Repository) moduleutil.Plan {
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: "Repository", Name: name}
	for _, field := range moduleutil.Compare("", current, wanted) {
		hide := func(value any) any {
			switch {
			case value == nil || value == "":
				return nil
			case field.Path == "password":
				return moduleutil.Masked
			}
			return value
		}
		field.Before, field.After = hide(field.Before), hide(field.After)
		if isSet := func(value any) bool { return value != nil && value != false }; field.Path != "name" && (isSet(field.Before) || isSet(field.After)) {
			change.Fields = append(change.Fields, field)
		}
	}
	plan := moduleutil.Plan{Target: name, Content: wanted, Live: current}
	switch {
	case len(change.Fields) == 0:
		return plan
	case current == nil:
		change.Action = moduleutil.Add
	case wanted == nil:
		change.Action = moduleutil.Remove
	}
	plan.Changes = []moduleutil.Change{change}
	return plan
}

// lock takes the file lock at path, as the helm program does for its list of repositories.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}
