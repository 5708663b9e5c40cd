package main

import (
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

type args = map[string]any

const exampleChart = "../../examples/charts/web"

func parse[O any](t *testing.T, given args) O {
	options, err := moduleutil.Parse[O](new(moduleutil.Task), given)
	require.NoError(t, err)
	return options
}

// releaseArgs returns the options of a helm task for the example chart, with the given ones over them.
func releaseArgs(given args) args {
	all := args{"name": "web", "namespace": "home", "chart_ref": exampleChart}
	maps.Copy(all, given)
	return all
}

func TestBadOptionsFailBeforeAnyCall(t *testing.T) {
	address := kubetest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was called", r.URL) })
	kubeconfig := "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: '" + address + "'}}]"
	folder := args{"name": "web", "source": args{"type": "directory", "location": exampleChart}}
	for _, c := range []struct {
		options args
		cause   string
	}{
		{args{"server_side": true, "force": true}, "cannot go with server_side: true"},
		{args{"server_side": false, "force_conflicts": true}, "cannot go with server_side: false"},
		{args{"skip_crds": true, "crds": "upgrade"}, "cannot go with crds: upgrade"},
		{args{"namespace": nil}, "release_namespace: is required"},
		{args{"chart_ref": nil}, "chart_ref: is required"},
		{args{"chart_ref": "./nothing"}, "no such file"},
		{args{"name": "a,owner!=helm"}, "release name"},
		{args{"namespace": "../x"}, `namespace "../x"`},
		{args{"host": "tiller.invalid", "port": "44134"}, "is taken for a Tiller"},
		{args{"host": "tiller.invalid", "chart_ref": nil, "chart": folder}, "is taken for a Tiller"},
	} {
		c.options["kubeconfig"] = kubeconfig
		_, err := runHelm(t.Context(), new(moduleutil.Task), parse[helmOptions](t, releaseArgs(c.options)))
		assert.ErrorContains(t, err, c.cause)
	}
}

func TestReuseOptions(t *testing.T) {
	for _, c := range []struct {
		options args
		want    values.Reuse
	}{
		{nil, values.Reset},
		{args{"reuse_values": true}, values.ReuseAll},
		{args{"reset_values": false}, values.ReuseIfNoneGiven},
		{args{"reset_then_reuse_values": true}, values.ResetThenReuse},
		{args{"reuse_values": true, "reset_values": true}, values.Reset},
	} {
		options := parse[helmOptions](t, releaseArgs(c.options))
		assert.Equal(t, c.want, options.reuse(), c.options)
	}
}

func TestARepositoryStoresTheWholePathOfItsAuthority(t *testing.T) {
	t.Chdir(t.TempDir())
	wanted, err := parse[repositoryOptions](t, args{"name": "ours", "url": "https://charts.example", "repo_ca_cert": "ca.crt"}).wanted(nil)
	require.NoError(t, err)
	folder, _ := os.Getwd()
	assert.Equal(t, filepath.Join(folder, "ca.crt"), wanted.CAFile)
}

func TestATillerTaskTakesAnyGitReference(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	git := func(words ...string) string {
		output, err := exec.Command("git", append([]string{"-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, words...)...).Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(output))
	}
	require.NoError(t, os.CopyFS(filepath.Join(folder, "charts/web"), os.DirFS(exampleChart)))
	git("init")
	git("add", ".")
	git("commit", "-m", "First")
	git("tag", "v1")
	first := git("rev-parse", "--short", "HEAD")
	save(t, folder, map[string]string{"charts/web/values.yaml": "greeting: Newer"})
	git("commit", "-am", "Second")

	digests := map[string]bool{}
	for reference, greeting := range map[string]string{"": "Newer", "v1": "Hello", first: "Hello"} {
		source := args{"type": "git", "location": folder, "reference": reference, "subpath": "charts/web"}
		options := parse[helmOptions](t, releaseArgs(args{"chart_ref": nil, "chart": args{"source": source}}))
		finder := sources.Finder{Task: new(moduleutil.Task)}
		require.NoError(t, options.translateTiller(finder.Task, &finder))
		finder.Options = options.Source
		chart, _, err := finder.Chart(t.Context())
		require.NoError(t, err, reference)
		assert.Equal(t, greeting, chart.Defaults()["greeting"], reference)
		digests[chart.Digest()] = true
	}
	assert.Len(t, digests, 2)
}
