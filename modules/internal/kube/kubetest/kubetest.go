// Package kubetest gives unit tests a client whose requests get fixed answers. What depends on the
// behaviour of an API server is tested against a real one, under tests/.
package kubetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Serve starts a server for the length of the test, and returns its URL.
func Serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Connect returns a client whose requests the handler answers. Its field manager is "us".
func Connect(t *testing.T, handler http.HandlerFunc) *kube.Client {
	client, err := kube.Connect(new(moduleutil.Task), kube.Options{Kubeconfig: "{}", Host: Serve(t, handler), RequestTimeout: time.Minute}, "us")
	require.NoError(t, err)
	return client
}

// Replies returns a handler that answers a GET with the body given for its path, or else with 404. It
// answers any other request with the object that was sent, and stores nothing.
func Replies(bodies map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		written, err := kube.FromJSON(sent)
		switch body, isKnown := bodies[r.URL.Path]; {
		case r.Method == http.MethodGet && isKnown:
			_, _ = io.WriteString(w, body)
		case err != nil:
			http.NotFound(w, r)
		default:
			written.Set("1", "metadata", "resourceVersion")
			_, _ = w.Write(written.JSON())
		}
	}
}
