package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

// save writes the files into the folder, and returns it.
func save(t *testing.T, folder string, files map[string]string) string {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return folder
}

func chartOf(t *testing.T, metadata, template string) string {
	return save(t, t.TempDir(), map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0, " + metadata + "}", "templates/a.yaml": template,
		"values.schema.json": `{"properties": {"count": {"type": "integer"}}}`,
	})
}

func valuesFile(t *testing.T, content string) string {
	return filepath.Join(save(t, t.TempDir(), map[string]string{"values.yml": content}), "values.yml")
}

func render(t *testing.T, given args) (string, error) {
	given["release_namespace"] = "home"
	result, err := runTemplate(t.Context(), new(moduleutil.Task), parse[templateOptions](t, given))
	return result.Stdout, err
}

func TestUnfitChartsAndValuesAreRefused(t *testing.T) {
	for cause, given := range map[string]args{
		"library chart":          {"chart_ref": chartOf(t, "type: library", "")},
		"kubeVersion <1.0":       {"chart_ref": chartOf(t, "kubeVersion: <1.0", "")},
		"count":                  {"chart_ref": chartOf(t, "", ""), "values": args{"count": "many"}},
		"more than the limit of": {"chart_ref": chartOf(t, "", `{{ repeat 40000000 "a" }}`)},
		"larger than the limit":  {"chart_ref": exampleChart, "values_files": []any{"/dev/zero"}},
	} {
		_, err := render(t, given)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAValuesFileMayBeAURL(t *testing.T) {
	address := kubetest.Serve(t, kubetest.Replies(map[string]string{"/values.yml": "greeting: Far"}))
	manifest, err := render(t, args{"chart_ref": exampleChart, "values_files": []any{address + "/values.yml"}})
	require.NoError(t, err)
	assert.Contains(t, manifest, `index.html: "Far"`)
}

func TestANumberThatLostDigitsNeverReachesAText(t *testing.T) {
	for _, template := range []string{
		"apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - image: web:{{ .Values.tag }}",
		"apiVersion: v1\nkind: Secret\nstringData:\n  a: {{ .Values.tag | quote }}",
	} {
		chart := chartOf(t, "", template)
		for _, number := range []string{"1.10", "2.0", "0755", "1234e5", "9007199254740993"} {
			file := valuesFile(t, "unused: 1.50\ntag: "+number+"\n")
			_, err := render(t, args{"chart_ref": chart, "values_files": []any{file}})
			assert.ErrorContains(t, err, file+", line 2: ", number)

			manifest, err := render(t, args{"chart_ref": chart, "values_files": []any{file}, "values": args{"tag": number}})
			require.NoError(t, err, number)
			assert.Contains(t, manifest, number)
		}
	}
}

func TestANumberThatStaysANumberMayBeWrittenInAnyWay(t *testing.T) {
	manifest, err := render(t, args{"chart_ref": exampleChart, "values_files": []any{valuesFile(t, "replicaCount: 2.0\n")}})
	require.NoError(t, err)
	assert.Contains(t, manifest, "replicas: 2\n")
}
