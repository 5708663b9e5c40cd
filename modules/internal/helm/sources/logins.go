package sources

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	orasremote "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"gantry.deploy/moduleutil"
)

// A Login is a user's at an OCI registry.
type Login struct {
	// Repository has the registry as its URL, the credentials and the settings for TLS.
	Repository
	PlainHTTP bool
}

// Host returns the registry's host and port, however the task spelled them.
func (l Login) Host() string {
	_, rest, hasScheme := strings.Cut(l.URL, "://")
	if !hasScheme {
		rest = l.URL
	}
	host, _, _ := strings.Cut(strings.TrimSpace(rest), "/")
	return host
}

func plannedLoginKey(host string) string {
	return "helm/" + LoginsPath() + "/login/" + credentials.ServerAddressFromRegistry(host)
}

// withPlannedLogins lets a check run use the logins that its earlier tasks would have stored.
func withPlannedLogins(task *moduleutil.Task, stored auth.CredentialFunc) auth.CredentialFunc {
	return func(ctx context.Context, host string) (auth.Credential, error) {
		planned, isPlanned := task.RecallSecret(plannedLoginKey(host))
		if !isPlanned {
			return stored(ctx, host)
		}
		username, password, _ := strings.Cut(planned, ":")
		task.Secret(password)
		return auth.Credential{Username: username, Password: password}, nil
	}
}

// Set stores the login where the helm program does, or with no user name removes it.
func (l Login) Set(ctx context.Context, task *moduleutil.Task) error {
	registry, err := orasremote.NewRegistry(l.Host())
	if err != nil {
		return fmt.Errorf("invalid option host: %w", err)
	}
	store, err := openLogins()
	if err != nil {
		return err
	}
	address := credentials.ServerAddressFromRegistry(l.Host())
	stored, err := withPlannedLogins(task, store.Get)(ctx, address)
	if err != nil {
		return fmt.Errorf("cannot read the stored login for %s: %w", l.Host(), err)
	}
	wanted := auth.Credential{Username: l.Username, Password: l.Password}
	if stored != wanted && wanted != auth.EmptyCredential {
		if err := l.try(ctx, task, registry); err != nil {
			return fmt.Errorf("cannot log in to %s: %w", l.Host(), err)
		}
	}
	_, err = task.Apply(ctx, planLogin(l.Host(), stored, wanted), func(ctx context.Context) error {
		if err := saveLogin(ctx, address, wanted); err != nil {
			return fmt.Errorf("cannot store the login for %s: %w", l.Host(), err)
		}
		task.MarkChanged()
		return nil
	})
	task.RememberSecret(plannedLoginKey(address), l.Username+":"+l.Password)
	return err
}

func openLogins() (credentials.Store, error) {
	return credentials.NewStore(LoginsPath(), credentials.StoreOptions{AllowPlaintextPut: true, DetectDefaultNativeStore: true})
}

// saveLogin reads the file again under a lock, since other forks may be adding other registries.
func saveLogin(ctx context.Context, address string, login auth.Credential) error {
	unlock, err := lock(ctx, LoginsPath()+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	store, err := openLogins()
	switch {
	case err != nil:
		return err
	case login == auth.EmptyCredential:
		return store.Delete(ctx, address)
	}
	return store.Put(ctx, address, login)
}

func (l Login) try(ctx context.Context, task *moduleutil.Task, registry *orasremote.Registry) (err error) {
	if registry.Client, err = (remote{Repository: l.Repository}).registryClient(task); err != nil {
		return err
	}
	registry.PlainHTTP = l.PlainHTTP || strings.HasPrefix(l.URL, "http://")
	if err = registry.Ping(ctx); l.Insecure && errors.Is(err, http.ErrSchemeMismatch) {
		registry.PlainHTTP = true // As Helm did before it had a flag of its own for that.
		return registry.Ping(ctx)
	}
	return err
}

// planLogin approves any password, and whatever was stored before: a registry's token expires
// between a plan and its apply, which may also run on another machine.
func planLogin(host string, stored, wanted auth.Credential) moduleutil.Plan {
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "registry login", Name: host}, Retry: true}
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: "Login", Name: host, Fields: []moduleutil.Field{
		{Path: "username", After: wanted.Username}, {Path: "password", After: moduleutil.KnownAfterApply},
	}}
	switch {
	case stored == wanted:
		return plan
	case wanted == auth.EmptyCredential:
		change.Action, change.Fields = moduleutil.Remove, nil
	case stored == auth.EmptyCredential:
		change.Action = moduleutil.Add
	}
	plan.Changes = []moduleutil.Change{change}
	return plan
}
