package sources

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/registry/remote/retry"

	"gantry.deploy/modules/internal/util/await"
)

const ociScheme = "oci://"

// fromRegistry pulls a chart with the remote's login, or else one that helm or docker has stored.
func (f Finder) fromRegistry(ctx context.Context, r remote, reference, version string) (*chart.Chart, error) {
	address, err := url.Parse(reference)
	if err != nil {
		return nil, err
	}
	httpClient, err := r.client()
	if err != nil {
		return nil, err
	}
	retrying := &retry.Transport{Base: httpClient.Transport, Policy: func() retry.Policy { return registryRetries }}
	httpClient.Transport = interruptible{ctx, retrying}
	logins := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath(registry.CredentialsFileBasename))
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(httpClient),
		registry.ClientOptEnableCache(true),
		registry.ClientOptBasicAuth(r.Username, r.Password),
		registry.ClientOptCredentialsFile(logins),
	}
	if f.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}
	if address, err = client.ValidateReference(reference, strings.TrimSpace(version), address); err != nil {
		return nil, err
	}
	pulled, err := client.Pull(address.Host + "/" + strings.TrimPrefix(address.Path, "/"))
	if err != nil {
		return nil, err
	}
	return loadArchive(pulled.Chart.Data)
}

var registryRetries = &retry.GenericPolicy{
	Retryable: func(response *http.Response, err error) (bool, error) {
		if err == nil {
			err = statusError{response.StatusCode}
		}
		return isTransient(err), nil
	},
	Backoff:  func(retries int, _ *http.Response) time.Duration { return await.Backoff(retries + 1) },
	MaxWait:  downloadTimeout,
	MaxRetry: await.Attempts - 1,
}

// interruptible ties requests to the task, since the SDK's registry client takes no context.
type interruptible struct {
	task context.Context
	next http.RoundTripper
}

func (i interruptible) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(i.task, cancel)
	return i.next.RoundTrip(request.WithContext(ctx))
}
