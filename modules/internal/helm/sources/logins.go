package sources

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/utils/ptr"
	orasremote "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A Login holds a user's credentials for an OCI registry.
type Login struct {
	// Repository has the registry as its URL, the credentials and the settings for TLS.
	Repository
	PlainHTTP bool
}

// Host returns the registry's host and port, without any scheme or path.
func (l Login) Host() string {
	_, rest, hasScheme := strings.Cut(l.URL, "://")
	if !hasScheme {
		rest = l.URL
	}
	host, _, _ := strings.Cut(strings.TrimSpace(rest), "/")
	return host
}

// plannedLogins holds those that the earlier tasks of a check run would store, by loginKey.
var plannedLogins = moduleutil.Store[auth.Credential]{Kind: "registry login", Secret: true}

func loginKey(host string) string {
	return LoginsPath() + "/" + credentials.ServerAddressFromRegistry(host)
}

func withPlannedLogins(task *moduleutil.Task, stored auth.CredentialFunc) auth.CredentialFunc {
	return func(ctx context.Context, host string) (auth.Credential, error) {
		planned, isPlanned, err := plannedLogins.Get(ctx, task, nil, loginKey(host))
		if !isPlanned && err == nil {
			return stored(ctx, host)
		}
		login := ptr.Deref(planned, auth.EmptyCredential)
		task.Secret(login.Password)
		return login, err
	}
}

// Set stores the login in the file that the helm program uses. If the user name is empty, it removes the
// stored login.
func (l Login) Set(ctx context.Context, task *moduleutil.Task) error {
	_, err := moduleutil.Converge(ctx, task, nil, storedLogin{
		Login: l, task: task, address: credentials.ServerAddressFromRegistry(l.Host()),
		wanted: auth.Credential{Username: l.Username, Password: l.Password},
	})
	return err
}

// A storedLogin is the [moduleutil.Resource] for one registry's entry in Helm's file of logins.
type storedLogin struct {
	Login
	task    *moduleutil.Task
	address string
	wanted  auth.Credential
}

func openLogins() (credentials.Store, error) {
	return credentials.NewStore(LoginsPath(), credentials.StoreOptions{AllowPlaintextPut: true, DetectDefaultNativeStore: true})
}

// Read returns the stored login. If another one is to be stored, it first tries that one on the registry.
func (l storedLogin) Read(ctx context.Context) (found auth.Credential, err error) {
	registry, err := orasremote.NewRegistry(l.Host())
	if err != nil {
		return found, fmt.Errorf("invalid option host: %w", err)
	}
	store, err := openLogins()
	if err == nil {
		found, err = withPlannedLogins(l.task, store.Get)(ctx, l.address)
	}
	if err != nil {
		return found, fmt.Errorf("cannot read the stored login for %s: %w", l.Host(), err)
	}
	if found != l.wanted && l.wanted != auth.EmptyCredential {
		if err := l.try(ctx, registry); err != nil {
			return found, fmt.Errorf("cannot log in to %s: %w", l.Host(), err)
		}
	}
	return found, nil
}

func (l storedLogin) try(ctx context.Context, registry *orasremote.Registry) (err error) {
	registry.Client, err = (remote{Repository: l.Repository}).registryClient(l.task)
	if err != nil {
		return err
	}
	registry.PlainHTTP = l.PlainHTTP || strings.HasPrefix(l.URL, "http://")
	err = registry.Ping(ctx)
	if l.Insecure && errors.Is(err, http.ErrSchemeMismatch) {
		registry.PlainHTTP = true // As Helm did before it had a flag of its own for that.
		return registry.Ping(ctx)
	}
	return err
}

// Plan leaves the new and the stored password out of what is approved. A registry's token may expire between a
// plan and its apply, and the apply may run on another machine.
func (l storedLogin) Plan(found auth.Credential) (moduleutil.Plan, auth.Credential, error) {
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "registry login", Name: l.Host()}}
	change := moduleutil.Change{Action: moduleutil.Add, Kind: "Login", Name: l.Host(), Fields: []moduleutil.Field{
		{Path: "username", After: l.Username}, {Path: "password", After: moduleutil.KnownAfterApply},
	}}
	switch {
	case found == l.wanted:
		return plan, l.wanted, nil
	case l.wanted == auth.EmptyCredential:
		change.Action, change.Fields = moduleutil.Remove, nil
	case found.Username != "" && found.Username != l.Username:
		change.Action = moduleutil.Modify
	}
	plan.Changes = []moduleutil.Change{change}
	return plan, l.wanted, nil
}

func (l storedLogin) Write(ctx context.Context, found, wanted auth.Credential) (auth.Credential, error) {
	if err := saveLogin(ctx, l.address, wanted); err != nil {
		return found, fmt.Errorf("cannot store the login for %s: %w", l.Host(), err)
	}
	l.task.MarkChanged()
	return wanted, nil
}

// saveLogin reads the file again under a lock, since other forks may be adding other registries.
func saveLogin(ctx context.Context, address string, login auth.Credential) error {
	if err := moduleutil.CheckWrite(ctx, writeLogin); err != nil {
		return err
	}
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

func (l storedLogin) Predict(forecast *moduleutil.Forecast, _, wanted auth.Credential) auth.Credential {
	plannedLogins.Put(forecast, loginKey(l.address), optional.NonZero(wanted))
	return wanted
}

func (storedLogin) Outputs(auth.Credential) map[string]string { return nil }
