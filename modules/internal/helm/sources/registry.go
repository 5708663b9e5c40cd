package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	orasremote "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/retry"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

const (
	ociScheme        = "oci://"
	maxManifestBytes = 4 << 20
)

var chartLayerTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// LoginsPath returns the file in which Helm keeps the logins to registries.
func LoginsPath() string {
	return cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), sdk.ConfigPath("registry/config.json"))
}

func (f Finder) fromRegistry(ctx context.Context, r remote, reference, version string) (archive, error) {
	data, err := f.pull(ctx, r, reference, version)
	return archive{content: data}, err
}

// pull returns a chart's archive. It does without Helm's registry client, which takes no context and
// sets aside as much memory as a manifest claims for a layer.
func (f Finder) pull(ctx context.Context, r remote, reference, version string) ([]byte, error) {
	name, digest, _ := strings.Cut(strings.TrimPrefix(reference, ociScheme), "@")
	repository, err := orasremote.NewRepository(asTag(name))
	if err != nil {
		return nil, err
	}
	repository.Client, err = r.registryClient(f.Task)
	if err != nil {
		return nil, err
	}
	repository.PlainHTTP = f.PlainHTTP
	target, err := chooseManifest(ctx, repository, digest, strings.TrimSpace(version))
	if err != nil {
		return nil, err
	}
	layer, err := findChartLayer(ctx, repository, target, true)
	if err != nil {
		return nil, err
	}
	if layer.Size > maxArchiveBytes {
		return nil, fmt.Errorf("its archive of %d bytes is larger than the limit of %d bytes", layer.Size, maxArchiveBytes)
	}
	return content.FetchAll(ctx, repository.Blobs(), layer)
}

// asTag spells a version as Helm does in a tag, which cannot hold a plus sign.
func asTag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// chooseManifest returns the tag or digest that the reference and the version come to.
func chooseManifest(ctx context.Context, repository *orasremote.Repository, digest, version string) (string, error) {
	tag := repository.Reference.Reference
	if tag != "" && version != "" && tag != asTag(version) {
		return "", fmt.Errorf("the reference names the version %s, and chart_version %s", tag, version)
	}
	if _, err := semver.NewVersion(version); err == nil || digest != "" { // As in Helm, 1.2 is a tag and no range.
		tag = cmp.Or(tag, asTag(version))
	}
	switch {
	case digest != "" && tag != "":
		if tagged, err := repository.Resolve(ctx, tag); err == nil && tagged.Digest.String() != digest {
			return "", fmt.Errorf("the version %s has the digest %s, not %s", tag, tagged.Digest, digest)
		}
		return digest, nil
	case digest != "" || tag != "":
		return cmp.Or(digest, tag), nil
	}
	var listings []listing
	if err := repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			number := strings.ReplaceAll(tag, "_", "+")
			if _, err := semver.StrictNewVersion(number); err == nil || number == version {
				listings = append(listings, listing{Version: number, URLs: []string{tag}})
			}
		}
		return nil
	}); err != nil {
		return "", err
	}
	found, err := pick(listings, repository.Reference.Repository, version)
	if err != nil {
		return "", err
	}
	return found.URLs[0], nil
}

// findChartLayer reads a manifest or, where mayBeIndex, the manifests that it lists.
func findChartLayer(ctx context.Context, repository *orasremote.Repository, target string, mayBeIndex bool) (none ocispec.Descriptor, err error) {
	described, body, err := repository.FetchReference(ctx, target)
	if err != nil {
		return none, err
	}
	defer body.Close()
	if described.Size > maxManifestBytes {
		return none, fmt.Errorf("its manifest is larger than the limit of %d bytes", maxManifestBytes)
	}
	data, err := content.ReadAll(body, described)
	if err != nil {
		return none, err
	}
	var manifest struct{ Layers, Manifests []ocispec.Descriptor }
	if err := json.Unmarshal(data, &manifest); err != nil {
		return none, fmt.Errorf("its manifest cannot be read: %w", err)
	}
	for _, layer := range manifest.Layers {
		if slices.Contains(chartLayerTypes, layer.MediaType) {
			return layer, nil
		}
	}
	for i := 0; mayBeIndex && i < len(manifest.Manifests); i++ {
		if layer, err := findChartLayer(ctx, repository, manifest.Manifests[i].Digest.String(), false); !errors.Is(err, errNoChartLayer) {
			return layer, err
		}
	}
	return none, errNoChartLayer
}

var errNoChartLayer = errors.New("it is no Helm chart: its manifest has no layer of that type")

// registryClient logs in as the remote says, or else as helm or docker has stored.
func (r remote) registryClient(task *moduleutil.Task) (*auth.Client, error) {
	httpClient, err := r.client()
	if err != nil {
		return nil, err
	}
	httpClient.Transport = &retry.Transport{Base: httpClient.Transport, Policy: func() retry.Policy { return registryRetries }}
	client := &auth.Client{Client: httpClient, Cache: auth.NewCache()}
	client.SetUserAgent(userAgent)
	if r.Username != "" && r.Password != "" {
		client.Credential = func(context.Context, string) (auth.Credential, error) {
			return auth.Credential{Username: r.Username, Password: r.Password}, nil
		}
		return client, nil
	}
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	var store credentials.Store
	store, err = credentials.NewStore(LoginsPath(), options)
	if err != nil {
		return nil, err
	}
	if docker, err := credentials.NewStoreFromDocker(options); err == nil {
		store = credentials.NewStoreWithFallbacks(store, docker)
	}
	client.Credential = withPlannedLogins(task, credentials.Credential(store))
	return client, nil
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
