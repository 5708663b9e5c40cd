package sources

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/moduleutil"
)

type args = map[string]any

// deployLogin is the header for the user deploy with the password word.
const deployLogin = "Basic ZGVwbG95OndvcmQ="

func find(t *testing.T, given args) (*sdk.Chart, error) {
	task := new(moduleutil.Task)
	options, err := moduleutil.Parse[Options](task, given)
	require.NoError(t, err)
	c, _, err := Finder{Options: options, Task: task}.Chart(t.Context())
	return c, err
}

// assertFinds checks the version of the chart that the options lead to.
func assertFinds(t *testing.T, version string, given args) {
	t.Helper()
	c, err := find(t, given)
	require.NoError(t, err, given)
	assert.Equal(t, version, c.Version(), given)
}

func assertFails(t *testing.T, cause string, given args) {
	t.Helper()
	_, err := find(t, given)
	assert.ErrorContains(t, err, cause, given)
}

func add(t *testing.T, repository Repository) {
	want := func(*Repository) (*Repository, error) { return &repository, nil }
	require.NoError(t, EditRepository(t.Context(), new(moduleutil.Task), repository.Name, false, want))
}

func TestVersionsInARepository(t *testing.T) {
	s := newServer(t, httptest.NewServer)
	for _, version := range []string{"1.2.0", "1.10.0", "2.0.0-rc.1", "1.9.0"} {
		s.publish(t, version)
	}
	for asked, want := range map[string]string{"": "1.10.0", "1.2.0": "1.2.0", "~1.9": "1.9.0", "2.0.0-rc.1": "2.0.0-rc.1"} {
		assertFinds(t, want, args{"chart_ref": "app", "chart_repo_url": s.URL + "/", "chart_version": asked})
	}
	assertFinds(t, "1.9.0", args{"chart_ref": s.URL + "/app-1.9.0.tgz"})
	assertFails(t, "no version of app that matches 3", args{"chart_ref": "app", "chart_repo_url": s.URL, "chart_version": "3"})
	assertFails(t, "no chart other", args{"chart_ref": "other", "chart_repo_url": s.URL})
}

func TestAVersionThatIsPublishedAnewHasAnotherDigest(t *testing.T) {
	s := newServer(t, httptest.NewServer)
	path := s.publish(t, "1.0.0")
	digest := func(template string) string {
		s.files[path] = sending(appArchive(t, "1.0.0", template), "application/gzip")
		c, err := find(t, args{"chart_ref": "app", "chart_repo_url": s.URL, "chart_version": "1.0.0"})
		require.NoError(t, err)
		return c.Digest()
	}
	first := digest("first")
	assert.Equal(t, first, digest("first"))
	assert.NotEqual(t, first, digest("second"))
}

func TestOnlyTheRepositoryInUseIsRefreshed(t *testing.T) {
	ours, other := newServer(t, httptest.NewServer), newServer(t, httptest.NewServer)
	ours.publish(t, "1.0.0")
	add(t, Repository{Name: "ours", URL: ours.URL})
	add(t, Repository{Name: "other", URL: other.URL})
	other.requests = nil

	ours.publish(t, "1.1.0")
	assertFinds(t, "1.0.0", args{"chart_ref": "ours/app"})
	assertFinds(t, "1.1.0", args{"chart_ref": "ours/app", "update_repo_cache": true})
	ours.publish(t, "1.2.0")
	assertFinds(t, "1.2.0", args{"chart_ref": "ours/app", "chart_version": "1.2.0"})
	assert.Empty(t, other.requests)
	assertFails(t, "add it with helm_repository", args{"chart_ref": "none/app"})
}

func TestTLSIsVerified(t *testing.T) {
	s, caFile := newServer(t, httptest.NewTLSServer), filepath.Join(t.TempDir(), "ca.crt")
	s.publish(t, "1.0.0")
	require.NoError(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	assertFails(t, "certificate", args{"chart_ref": "app", "chart_repo_url": s.URL})
	assertFinds(t, "1.0.0", args{"chart_ref": "app", "chart_repo_url": s.URL, "repo_ca_cert": caFile})
	assertFinds(t, "1.0.0", args{"chart_ref": "app", "chart_repo_url": s.URL, "insecure_registry": true})
	add(t, Repository{Name: "ours", URL: s.URL, CAFile: caFile})
	assertFinds(t, "1.0.0", args{"chart_ref": "ours/app"})
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	// The other host is reached first by a redirect, and then by a URL in the index.
	for passCredentials, want := range map[bool][]string{false: {"", ""}, true: {"", deployLogin}} {
		ours, other := newServer(t, httptest.NewServer), newServer(t, httptest.NewServer)
		ours.login = deployLogin
		ours.files[ours.publish(t, "1.0.0")] = http.RedirectHandler(other.URL+other.publish(t, "1.0.0"), http.StatusFound).ServeHTTP
		ours.entries["app"] = append(ours.entries["app"], listing{Version: "2.0.0", URLs: []string{other.URL + other.publish(t, "2.0.0")}})
		for _, version := range []string{"1.0.0", "2.0.0"} {
			assertFinds(t, version, args{
				"chart_ref": "app", "chart_repo_url": ours.URL, "chart_version": version,
				"repo_username": "deploy", "repo_password": "word", "pass_credentials": passCredentials,
			})
		}
		assert.Equal(t, want, other.logins)
	}
}

func TestARegistryLoginDoesNotFollowARedirect(t *testing.T) {
	registry, other := newServer(t, httptest.NewServer), newServer(t, httptest.NewServer)
	reference, layer := registry.push(t, 0)
	registry.login = deployLogin
	other.files[layer] = registry.files[layer]
	registry.files[layer] = http.RedirectHandler(other.URL+layer, http.StatusTemporaryRedirect).ServeHTTP
	assertFinds(t, "1.0.0", args{"chart_ref": reference, "plain_http": true, "repo_username": "deploy", "repo_password": "word"})
	assert.Equal(t, []string{""}, other.logins)
}

func TestALayerOverTheLimitIsNotFetched(t *testing.T) {
	registry := newServer(t, httptest.NewServer)
	reference, layer := registry.push(t, 8<<30)
	assertFails(t, "larger than the limit of", args{"chart_ref": reference, "plain_http": true})
	assert.NotContains(t, registry.requests, layer)
}

func TestADownloadIsRetried(t *testing.T) {
	s := newServer(t, httptest.NewServer)
	for path, codes := range map[string][]int{
		s.publish(t, "1.0.0"): {http.StatusServiceUnavailable, http.StatusServiceUnavailable}, "/index.yaml": {http.StatusTooManyRequests},
	} {
		serve := s.files[path]
		s.files[path] = func(w http.ResponseWriter, r *http.Request) {
			if len(codes) == 0 {
				serve(w, r)
				return
			}
			w.WriteHeader(codes[0])
			codes = codes[1:]
		}
	}
	assertFinds(t, "1.0.0", args{"chart_ref": "app", "chart_repo_url": s.URL})
}

func TestDownloaderPlugin(t *testing.T) {
	s := newServer(t, httptest.NewServer)
	s.publish(t, "1.0.0")
	t.Setenv("HELM_PLUGINS", "")
	t.Setenv("HELM_DATA_HOME", t.TempDir())
	folder := filepath.Join(os.Getenv("HELM_DATA_HOME"), "plugins/bucket")
	require.NoError(t, os.MkdirAll(folder, 0o700))
	for name, content := range map[string][]byte{
		"plugin.yaml":   []byte("name: bucket\ndownloaders: [{command: get, protocols: [bucket]}]"),
		"get":           []byte("#!/bin/sh\ncat \"$HELM_PLUGIN_DIR/${4##*/}\""),
		"index.yaml":    s.index(),
		"app-1.0.0.tgz": appArchive(t, "1.0.0", ""),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o700))
	}
	assertFinds(t, "1.0.0", args{"chart_ref": "app", "chart_repo_url": "bucket://charts"})
	assertFails(t, "no Helm plugin", args{"chart_ref": "other://charts/app.tgz"})
}

func TestAnArchiveCannotNameAFileOutsideItsFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.tgz")
	require.NoError(t, os.WriteFile(path, pack(t, map[string]string{
		"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "app/templates/../../../escaped.yaml": "kind: X",
	}), 0o600))
	assertFails(t, "parent directory", args{"chart_ref": path})
}
