package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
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

// plannedEntries holds those that the earlier tasks of a check run would leave, by the list's path and
// their name. An entry may hold a password.
var plannedEntries = moduleutil.Store[Repository]{Kind: "Helm repository", Secret: true}

func readRepositories(ctx context.Context, task *moduleutil.Task) (list repositoryList, err error) {
	data, err := textfile.Read(repositoriesPath(), maxRepositoriesBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return list, fmt.Errorf("cannot read the list of repositories: %w", err)
	}
	if err := yaml.Unmarshal(data, &list); err != nil {
		return list, yamlfault.Locate(repositoriesPath(), data, err)
	}
	planned, err := plannedEntries.All(ctx, task, nil, repositoriesPath()+"/")
	for _, key := range slices.Sorted(maps.Keys(planned)) {
		if planned[key] != nil {
			planned[key].isPlanned = true
		}
		list = list.with(path.Base(key), planned[key])
	}
	for _, repository := range list.Repositories {
		task.Conceal(repository.Password)
		MaskURLs(task, repository.URL)
	}
	return list, err
}

func (l repositoryList) find(name string) *Repository {
	if i := slices.IndexFunc(l.Repositories, func(r Repository) bool { return r.Name == name }); i >= 0 {
		return new(l.Repositories[i])
	}
	return nil
}

func findRepository(ctx context.Context, task *moduleutil.Task, name string) (*Repository, error) {
	list, err := readRepositories(ctx, task)
	return list.find(name), err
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
