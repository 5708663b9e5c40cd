package apply

import (
	"cmp"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

func TestARemovalTellsWhatGoesWithIt(t *testing.T) {
	crd := parseOne(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.a.example},
spec: {group: a.example, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}]}}`)
	const ofKind, inIt = "every object of its kind", "every object in it"
	for _, c := range []struct {
		removed                  kube.Object
		code                     int
		items, caution, contents string
		isEmpty                  bool
	}{
		{removed: crd, caution: "objects: 0", contents: ofKind, isEmpty: true},
		{removed: crd, items: "{}, {}", caution: "objects: 2", contents: ofKind},
		{removed: crd, code: http.StatusForbidden, caution: "its objects could not be counted", contents: ofKind},
		{removed: kube.New("v1", "Namespace", "", "home"), caution: "no claim, Secret, ConfigMap or pod; other kinds are not counted", contents: inIt},
		{removed: kube.New("v1", "Namespace", "", "home"), items: `{"metadata": {"name": "db"}}, {"metadata": {"name": "kube-root-ca.crt"}}`, contents: inIt,
			caution: "with PersistentVolumeClaim db; Secret db; ConfigMap db; Pod db; other kinds are not counted"},
	} {
		client := kubetest.Connect(t, func(w http.ResponseWriter, _ *http.Request) {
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
		assert.Equal(t, []moduleutil.Field{{Path: "contents", Before: c.contents}}, changes[0].Fields)
	}
}
