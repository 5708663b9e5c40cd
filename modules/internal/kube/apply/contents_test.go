package apply

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// serve returns a client whose requests the handler answers.
func serve(t *testing.T, handler http.HandlerFunc) *kube.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := kube.Connect(new(moduleutil.Task), kube.Options{Kubeconfig: "{}", Host: server.URL, RequestTimeout: time.Minute}, "us")
	require.NoError(t, err)
	return client
}

func TestARemovalTellsWhatGoesWithIt(t *testing.T) {
	crd := parseOne(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.a.example},
spec: {group: a.example, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}]}}`)
	for _, c := range []struct {
		removed        kube.Object
		code           int
		items, caution string
		isEmpty        bool
	}{
		{removed: crd, caution: "objects: 0", isEmpty: true},
		{removed: crd, items: "{}, {}", caution: "objects: 2"},
		{removed: crd, code: http.StatusForbidden, caution: "its objects could not be counted"},
		{removed: kube.New("v1", "Namespace", "", "home"), caution: "claims: 0, pods: 0"},
	} {
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(cmp.Or(c.code, http.StatusOK))
			_, _ = io.WriteString(w, `{"resources": [{"kind": "PersistentVolumeClaim"}], "items": [`+c.items+`]}`)
		})
		client.Discovery.Expect(crd)
		set := &Set{client: client, Transitions: []*Transition{{Previous: c.removed, Live: c.removed}}}
		require.NoError(t, set.countContents(t.Context()))
		changes, err := set.Changes("")
		require.NoError(t, err)
		assert.Equal(t, c.caution, changes[0].Caution)
		assert.Equal(t, c.isEmpty, changes[0].IsEmpty, c.caution)
		assert.Equal(t, []moduleutil.Field{{Path: "contents", Before: containers[c.removed.GroupKind()]}}, changes[0].Fields)
	}
}
