package storage

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube/kubetest"
)

func TestAServerThatIsNoClusterDoesNotReadAsAbsent(t *testing.T) {
	for _, c := range []struct {
		code int
		body string
	}{
		{http.StatusOK, "{}"}, {http.StatusOK, "<html>"}, {http.StatusNotFound, ""}, {http.StatusFound, ""},
	} {
		client := kubetest.Connect(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/")
			w.WriteHeader(c.code)
			_, _ = io.WriteString(w, c.body)
		})
		store, err := Open(t.Context(), client.Reader, client.Writer, "web", "home")
		require.NoError(t, err)
		_, _, err = store.Read(t.Context())
		assert.ErrorContains(t, err, "cannot read the history", "%+v", c)
	}
}
