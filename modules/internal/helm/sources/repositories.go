package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/util/textfile"
	"gantry.deploy/modules/internal/util/yamlfault"
	"gantry.deploy/moduleutil"
)

const maxRepositoriesBytes = 5 << 20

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

	// isPlanned marks an entry that an earlier task of a check run would have written.
	isPlanned bool
}

type repositoryList struct {
	APIVersion   string       `json:"apiVersion"`
	Generated    time.Time    `json:"generated"`
	Repositories []Repository `json:"repositories"`
}

func repositoriesPath() string {
	return cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), sdk.ConfigPath("repositories.yaml"))
}

func readRepositories(task *moduleutil.Task) (list repositoryList, err error) {
	data, err := textfile.Read(repositoriesPath(), maxRepositoriesBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return list.withPlanned(task), nil
	}
	if err != nil {
		return list, fmt.Errorf("cannot read the list of repositories: %w", err)
	}
	if err := yaml.Unmarshal(data, &list); err != nil {
		return list, yamlfault.Locate(repositoriesPath(), data, err)
	}
	for _, repository := range list.Repositories {
		task.Conceal(repository.Password)
		MaskURLs(task, repository.URL)
	}
	return list.withPlanned(task), nil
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

// An Edit returns the entry that is wanted in place of the current one. Nil stands for no entry.
type Edit func(current *Repository) (*Repository, error)

// EditRepository edits the entry of that name. With refresh, its index is fetched even if the entry
// stays as it is.
func EditRepository(ctx context.Context, task *moduleutil.Task, name string, refresh bool, want Edit) error {
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q is not a valid name for a repository: it must not be empty or hold a slash", name)
	}
	var list repositoryList
	var current, wanted *Repository
	observe := func() (err error) {
		if list, err = readRepositories(task); err == nil {
			current = list.find(name)
			wanted, err = want(current)
		}
		return err
	}
	if err := observe(); err != nil {
		return err
	}
	if !task.CheckMode && !planRepository(name, current, wanted).Empty() {
		// The same lock as the helm program's.
		unlock, err := lock(ctx, strings.TrimSuffix(repositoriesPath(), filepath.Ext(repositoriesPath()))+".lock")
		if err != nil {
			return err
		}
		defer unlock()
		if err := observe(); err != nil {
			return err
		}
	}
	fetchIndex := func(ctx context.Context) error {
		if wanted == nil {
			return nil
		}
		if err := (remote{Repository: *wanted}).refreshIndex(ctx); err != nil {
			return fmt.Errorf("cannot use the repository %s: %w", name, err)
		}
		return nil
	}
	plan := planRepository(name, current, wanted)
	applied, err := task.Apply(ctx, plan, func(ctx context.Context) error {
		if err := fetchIndex(ctx); err != nil {
			return err
		}
		if err := list.with(name, wanted).write(); err != nil {
			return err
		}
		task.MarkChanged()
		if wanted == nil { // What is left of a cache does no harm.
			_ = os.Remove(current.cachedIndex())
			_ = os.Remove(filepath.Join(cacheFolder(), name+"-charts.txt"))
		}
		return nil
	})
	switch {
	case err != nil || applied:
		return err
	case task.CheckMode && !plan.Empty():
		rememberEntry(task, name, wanted)
	case refresh && !task.CheckMode:
		return fetchIndex(ctx)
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
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "Helm repository", Name: name}, Content: wanted, Live: current}
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: "Repository", Name: name}
	switch change.Fields = moduleutil.Compare("", current.settings(), wanted.settings()); {
	case len(change.Fields) == 0:
		return plan
	case current == nil:
		change.Action = moduleutil.Add
	case wanted == nil:
		change.Action = moduleutil.Remove
	}
	for i, field := range change.Fields {
		if field.Path == "password" {
			change.Fields[i].Before, change.Fields[i].After = sensitive(field.Before), sensitive(field.After)
		}
	}
	plan.Changes = []moduleutil.Change{change}
	return plan
}

// settings returns those that are set.
func (r *Repository) settings() map[string]any {
	if r == nil {
		return nil
	}
	settings := map[string]any{
		"url": r.URL, "username": r.Username, "password": r.Password, "ca_cert": r.CAFile, "cert_file": r.CertFile,
		"key_file": r.KeyFile, "insecure_skip_tls_verify": r.Insecure, "pass_credentials": r.PassCredentials,
	}
	maps.DeleteFunc(settings, func(_ string, value any) bool { return value == "" || value == false })
	return settings
}

func sensitive(value any) any {
	if value == nil {
		return nil
	}
	return moduleutil.Sensitive{Value: value}
}
