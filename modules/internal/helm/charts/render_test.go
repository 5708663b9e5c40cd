package charts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube/kubetest"
)

func TestLookupOfAKindThatItsGroupNoLongerServesFindsNothing(t *testing.T) {
	for _, name := range []string{"", "x"} {
		in := inputOf(t, nil, configMap(map[string]string{"found": `lookup "policy/v1" "PodSecurityPolicy" "" "` + name + `" | toJson`}))
		in.Cluster = NewCluster(kubetest.Connect(t, kubetest.Replies(map[string]string{"/apis/policy/v1": `{"resources": []}`})).Reader)
		rendering, err := Render(t.Context(), in)
		require.NoError(t, err)
		assert.Contains(t, rendering.Manifest, `found: "{}"`)
	}
}

func TestCapabilitiesAreAskedForOnlyIfTheChartReadsThem(t *testing.T) {
	const hidden = `(index . (print "Capa" "bilities"))`
	for expression, isRead := range map[string]bool{
		`.Release.Name`:                     false,
		`(deepCopy .).Values | toYaml`:      false,
		`.Capabilities.KubeVersion.Version`: true,
		hidden + `.KubeVersion.Version`:     true,
		`print ` + hidden:                   true,
		`toJson .`:                          true,
		`toYaml (deepCopy .)`:               true,
		`toYamlPretty .`:                    true,
		`toToml .`:                          true,
	} {
		in, isAsked := inputOf(t, nil, configMap(map[string]string{"seen": expression})), false
		in.Capabilities = func() (sdk.Capabilities, error) {
			isAsked = true
			return offline()
		}
		rendering, err := Render(t.Context(), in)
		require.NoError(t, err, expression)
		assert.Equal(t, isRead, isAsked, expression)
		assert.Equal(t, isRead, strings.Contains(rendering.Manifest, "v1.34.0"), expression)
	}
}

func TestAPostRendererThatFailsOrNeverEnds(t *testing.T) {
	for script, cause := range map[string]string{
		"true":                        "printed no manifest",
		"echo out of ink >&2; exit 3": "out of ink",
		"yes":                         "printed more than the limit of",
		"yes >&2":                     "printed more than the limit of",
		"yes | cat":                   "printed more than the limit of",
	} {
		renderer := filepath.Join(t.TempDir(), "render")
		require.NoError(t, os.WriteFile(renderer, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
		_, err := PostRender(t.Context(), renderer, "kind: ConfigMap")
		assert.ErrorContains(t, err, cause, script)
	}
}
