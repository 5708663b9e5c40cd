package sources

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"gantry.deploy/moduleutil"
)

// An Edit returns the repository entry that should replace the current one. A nil entry means that there is
// none.
type Edit func(current *Repository) (*Repository, error)

// An entry is the [moduleutil.Resource] for one repository in Helm's repositories.yaml.
type entry struct {
	task *moduleutil.Task
	name string
	want Edit
}

// EditRepository applies want to the repository of that name. With refresh, it fetches the index even if the
// entry does not change.
func EditRepository(ctx context.Context, task *moduleutil.Task, name string, refresh bool, want Edit) error {
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q is not a valid name for a repository: it must not be empty or hold a slash", name)
	}
	outcome, err := moduleutil.Converge(ctx, task, nil, entry{task, name, want})
	if err == nil && refresh && !outcome.Applied && !task.CheckMode {
		return fetchIndex(ctx, outcome.Found)
	}
	return err
}

func (e entry) Read(ctx context.Context) (*Repository, error) {
	return findRepository(ctx, e.task, e.name)
}

func (e entry) Plan(found *Repository) (moduleutil.Plan, *Repository, error) {
	wanted, err := e.want(found)
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "Helm repository", Name: e.name}, Content: wanted, Live: found.settings()}
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: "Repository", Name: e.name}
	change.Fields = moduleutil.Compare("", found.settings(), wanted.settings())
	switch {
	case len(change.Fields) == 0:
		return plan, wanted, err
	case found == nil:
		change.Action = moduleutil.Add
	case wanted == nil:
		change.Action = moduleutil.Remove
	}
	for i, field := range change.Fields {
		if field.Path == "password" {
			change.Fields[i] = field.Hidden()
		}
	}
	plan.Changes = []moduleutil.Change{change}
	return plan, wanted, err
}

// Write stores the entry. It first reads the list again under the helm program's lock, since other forks
// may be editing it.
func (e entry) Write(ctx context.Context, found, wanted *Repository) (*Repository, error) {
	if err := fetchIndex(ctx, wanted); err != nil {
		return found, err
	}
	unlock, err := lock(ctx, strings.TrimSuffix(repositoriesPath(), filepath.Ext(repositoriesPath()))+".lock")
	if err != nil {
		return found, err
	}
	defer unlock()
	list, err := readRepositories(ctx, e.task)
	switch current := list.find(e.name); {
	case err != nil || maps.Equal(current.settings(), wanted.settings()):
		return current, err
	case !maps.Equal(current.settings(), found.settings()):
		return current, fmt.Errorf("another run changed the repository %s at the same time; run the task again", e.name)
	}
	data, err := yaml.Marshal(list.with(e.name, wanted))
	if err == nil {
		err = writeFile(ctx, writeRepositories, repositoriesPath(), 0o600, data)
	}
	if err != nil {
		return found, err
	}
	e.task.MarkChanged()
	if wanted == nil { // What is left of a cache does no harm.
		_ = removeFile(ctx, cacheIndex, found.cachedIndex())
		_ = removeFile(ctx, cacheIndex, filepath.Join(cacheFolder(), e.name+"-charts.txt"))
	}
	return wanted, nil
}

func (e entry) Predict(forecast *moduleutil.Forecast, _, wanted *Repository) *Repository {
	plannedEntries.Put(forecast, repositoriesPath()+"/"+e.name, wanted)
	return wanted
}

func (entry) Outputs(*Repository) map[string]string { return nil }

func fetchIndex(ctx context.Context, r *Repository) error {
	if r == nil {
		return nil
	}
	if err := (remote{Repository: *r}).refreshIndex(ctx); err != nil {
		return fmt.Errorf("cannot use the repository %s: %w", r.Name, err)
	}
	return nil
}

// settings returns those that are set, by the names that a plan gives them.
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
