package sources

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A server is a chart repository and an OCI registry.
type server struct {
	*httptest.Server

	mu      sync.Mutex
	files   map[string]http.HandlerFunc
	entries map[string][]listing
	// login is the Authorization header that requests need, or empty.
	login string
	// requests holds the path of each request, and logins its Authorization header.
	requests, logins []string
}

// newServer also gives the test its own list of repositories, cache, logins and plugins.
func newServer(t *testing.T, start func(http.Handler) *httptest.Server) *server {
	folder := t.TempDir()
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REPOSITORY_CACHE", "HELM_REGISTRY_CONFIG", "HELM_PLUGINS", "DOCKER_CONFIG"} {
		t.Setenv(name, filepath.Join(folder, name))
	}
	s := &server{files: map[string]http.HandlerFunc{}, entries: map[string][]listing{}}
	s.Server = start(s)
	t.Cleanup(s.Close)
	s.files["/index.yaml"] = func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(s.index()) }
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests, s.logins = append(s.requests, r.URL.Path), append(s.logins, r.Header.Get("Authorization"))
	switch {
	case s.login != "" && r.Header.Get("Authorization") != s.login:
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
	case s.files[r.URL.Path] == nil:
		http.NotFound(w, r)
	default:
		s.files[r.URL.Path](w, r)
	}
}

func (s *server) index() []byte {
	index, _ := json.Marshal(map[string]any{"apiVersion": "v1", "entries": s.entries})
	return index
}

// publish adds a version of the chart app to the index, and returns the path of its archive.
func (s *server) publish(t *testing.T, version string) string {
	path := "/app-" + version + ".tgz"
	s.files[path] = sending(appArchive(t, version, ""), "application/gzip")
	s.entries["app"] = append(s.entries["app"], listing{Version: version, URLs: []string{path[1:]}})
	return path
}

// push adds the chart app as the tag 1.0.0, and returns its reference and the path of its layer. The
// manifest claims that the layer is larger than it is by extraBytes.
func (s *server) push(t *testing.T, extraBytes int) (reference, layerPath string) {
	layer := appArchive(t, "1.0.0", "")
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(layer))
	manifest := fmt.Appendf(nil, `{"layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`, chartLayerTypes[0], digest, len(layer)+extraBytes)
	s.files["/v2/app/manifests/1.0.0"] = sending(manifest, "application/vnd.oci.image.manifest.v1+json")
	layerPath = "/v2/app/blobs/" + digest
	s.files[layerPath] = sending(layer, chartLayerTypes[0])
	return ociScheme + s.Listener.Addr().String() + "/app:1.0.0", layerPath
}

func sending(content []byte, mediaType string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		_, _ = w.Write(content)
	}
}

func appArchive(t *testing.T, version, template string) []byte {
	return pack(t, map[string]string{"app/Chart.yaml": "{apiVersion: v2, name: app, version: " + version + "}", "app/templates/a.yaml": template})
}

func pack(t *testing.T, files map[string]string) []byte {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for name, content := range files {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := io.WriteString(archive, content)
		require.NoError(t, err)
	}
	require.NoError(t, errors.Join(archive.Close(), zipper.Close()))
	return packed.Bytes()
}
