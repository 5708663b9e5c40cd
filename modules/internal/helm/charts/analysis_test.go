package charts

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/moduleutil"
)

// render renders a ConfigMap whose data is one expression, beside a Secret made of the value password.
func render(t *testing.T, expression string) (Input, *Rendering) {
	chart, err := sdk.LoadFiles(map[string]string{
		"Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\ndata:\n  key: {{ " + expression + " | quote }}\n",
		"templates/b.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: app\nstringData:\n  key: {{ .Values.login | toJson }}\n",
	})
	require.NoError(t, err)
	given := map[string]any{"login": "MARK&123456", "greeting": "Welcome", "set": map[string]any{"a": 1, "b": 2}}
	in := Input{Chart: chart, Values: given, Capabilities: offline}
	rendering, err := Render(t.Context(), in)
	require.NoError(t, err)
	return in, rendering
}

var dataOfConfigMap = FieldID{"ConfigMap/app", "data.key"}

func TestFindVolatile(t *testing.T) {
	for expression, want := range map[string]bool{
		`randAlphaNum 16`:              true,
		`randInt 0 2`:                  true,
		`randNumeric 1`:                true,
		`now | date "2006"`:            true,
		`uuidv4 | sha256sum`:           true,
		`keys .Values.set`:             true,
		`keys .Values.set | sortAlpha`: false,
		`.Values.greeting`:             false,
		`"now or never"`:               false,
		`randAlphaNum 16 | len`:        false,
	} {
		in, rendering := render(t, expression)
		volatile, err := findVolatile(t.Context(), in, rendering)
		require.NoError(t, err, expression)
		assert.Equal(t, want, slices.Equal(slices.Collect(maps.Keys(volatile)), []FieldID{dataOfConfigMap}), expression)
	}
}

func TestTraceSecrets(t *testing.T) {
	for expression, want := range map[string]bool{
		`.Values.login`:                       true,
		`.Values.login | urlquery`:            true,
		`.Values.login | sha256sum | trunc 8`: true,
		`.Values.login | lower | b32enc`:      true,
		`.Values.greeting`:                    false,
	} {
		in, rendering := render(t, expression)
		traced, err := traceSecrets(t.Context(), new(moduleutil.Task), in, rendering, nil)
		require.NoError(t, err, expression)
		assert.Equal(t, []leaf{{"login", "MARK&123456"}}, traced.leaves, expression)
		_, depends := traced.dependent[dataOfConfigMap]
		assert.Equal(t, want, depends, expression)
	}
}

func TestPerturbKeepsTheForm(t *testing.T) {
	for text, want := range map[string]string{
		"09af-GZ":                 "10ba-HG",
		"db://{{ .Values.a }}/z9": "ec://{{ .Values.a }}/g0",
		"{{ open":                 "{{ pqfo",
		"&#' ":                    "&#' ",
	} {
		assert.Equal(t, want, perturb(text))
	}
}

func TestDiffPairsObjectsWithRandomNames(t *testing.T) {
	job := func(name string) string {
		return sdk.Document("jobs.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {name: "+name+"}}")
	}
	assert.Equal(t, Differences{{"Job/run-a1", "metadata.name"}: {Own: "run-a1", Other: "run-b2", Source: "jobs.yaml"}},
		Diff(job("fixed")+job("run-a1"), job("run-b2")+job("fixed")))
	assert.Equal(t, "run-", sharedWords("run-a1", "run-a2"))
}
