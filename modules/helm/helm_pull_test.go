package main

import (
	"maps"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

func TestAnArchiveIsSavedAsItWasPublished(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HELM_REPOSITORY_CONFIG", "repositories.yaml")
	files := map[string]string{
		"/web-1.0.0.tgz.prov": "signed",
		"/index.yaml":         "{apiVersion: v1, entries: {web: [{version: 1.0.0, urls: [web-1.0.0.tgz]}, {version: 2.0.0-rc.1, urls: [web-2.0.0-rc.1.tgz]}]}}",
	}
	for _, version := range []string{"1.0.0", "2.0.0-rc.1"} {
		chart, err := sdk.LoadFiles(map[string]string{"Chart.yaml": "{apiVersion: v2, name: web, version: " + version + "}"})
		require.NoError(t, err)
		archive, err := chart.Archive()
		require.NoError(t, err)
		files["/web-"+version+".tgz"] = string(archive)
	}
	address := kubetest.Serve(t, kubetest.Replies(files))
	closed := httptest.NewServer(nil)
	closed.Close()

	for _, step := range []struct {
		options            args
		checkMode, changed bool
		path, failure      string
	}{
		{checkMode: true, changed: true, path: "out/web-1.0.0.tgz"},
		{options: args{"provenance": true}, changed: true, path: "out/web-1.0.0.tgz"},
		{options: args{"provenance": true}, path: "out/web-1.0.0.tgz"},
		{options: args{"chart_devel": true}, changed: true, path: "out/web-2.0.0-rc.1.tgz"},
		{options: args{"chart_version": "1.0.0", "repo_url": closed.URL}, path: "out/web-1.0.0.tgz"}, // It needs no request.
		{options: args{"verify_chart": true}, failure: "verify_chart is not supported"},
	} {
		given, task := args{"chart_ref": "web", "repo_url": address, "destination": "out"}, &moduleutil.Task{CheckMode: step.checkMode}
		maps.Copy(given, step.options)
		result, err := runPull(t.Context(), task, parse[pullOptions](t, given))
		if step.failure == "" {
			require.NoError(t, err, step.options)
		} else {
			assert.ErrorContains(t, err, step.failure)
		}
		assert.Equal(t, step.changed, task.Changed(), step.options)
		assert.Equal(t, step.path, result.Path, step.options)
		if step.checkMode {
			assert.NoDirExists(t, "out")
		}
	}
	for _, name := range []string{"/web-1.0.0.tgz", "/web-1.0.0.tgz.prov"} {
		saved, err := os.ReadFile("out" + name)
		require.NoError(t, err)
		assert.Equal(t, files[name], string(saved), name)
	}
}
