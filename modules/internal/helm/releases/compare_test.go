package releases

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

const (
	unchanged    = ""
	firstInstall = "there is no revision"
)

// A trial is a release of which only the last record is kept. It shows why a task would upgrade it.
type trial struct {
	t       *testing.T
	release *Release
	last    *storage.Record
}

func newTrial(t *testing.T) *trial {
	client := kubetest.Connect(t, kubetest.Replies(nil))
	store, err := storage.Open(t.Context(), client.Reader, client.Writer, "web", "home")
	require.NoError(t, err)
	return &trial{t: t, release: &Release{
		task: client.Task(), client: client, store: store, name: "web", namespace: "home",
		capabilities: func() (sdk.Capabilities, error) { return sdk.OfflineCapabilities("1.34.0") },
	}}
}

// deploy returns the reason to upgrade. If there is one, the next revision becomes the last.
func (tr *trial) deploy(spec Spec) (reason string) {
	spec.Reuse, spec.Drift = cmp.Or(spec.Reuse, values.Reset), IgnoreDrift
	ctx, d := tr.t.Context(), tr.release.newDeployment(spec, Options{})
	found := Survey{State: State{Release: tr.release, last: tr.last}}
	in, err := d.input(ctx, &found)
	require.NoError(tr.t, err)
	reason = firstInstall
	if tr.last != nil {
		reason, err = d.reasonToUpgrade(ctx, tr.last, in)
		require.NoError(tr.t, err)
	}
	if reason != unchanged {
		next, err := d.readCandidate(ctx, found.State, in, reason, func() error { return nil })
		require.NoError(tr.t, err)
		require.NoError(tr.t, tr.release.store.Save(moduleutil.Scratch(ctx, http.MethodPost), next.record, storage.Deployed, next.description))
		tr.last = next.record
	}
	return reason
}

// assertDeploys checks the reason to upgrade, and that the same task then has none.
func (tr *trial) assertDeploys(spec Spec, reason string) {
	tr.t.Helper()
	assert.Equal(tr.t, reason, tr.deploy(spec))
	assert.Equal(tr.t, unchanged, tr.deploy(spec))
}

// printed returns the key a of the last revision's ConfigMap, which Helm sorts after any Secret.
func (tr *trial) printed() any {
	objects, err := kube.Parse(tr.last.Manifest)
	require.NoError(tr.t, err)
	return objects[len(objects)-1].At("data", "a")
}

// merged returns the values of the options. Each values file is given as its content.
func (tr *trial) merged(options values.Options) map[string]any {
	read := func(_ context.Context, content string, _ int64) ([]byte, error) { return []byte(content), nil }
	merged, _, err := options.Merge(tr.t.Context(), tr.release.task, read, nil)
	require.NoError(tr.t, err)
	return merged
}

func (tr *trial) chart(files map[string]string) *sdk.Chart {
	files["Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}"
	c, err := sdk.LoadFiles(files)
	require.NoError(tr.t, err)
	return c
}

// printing returns the template of a ConfigMap whose key a has the value of the expression.
func printing(expression string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  a: {{ " + expression + " | quote }}\n"
}

// restless is a template that renders differently for every reason that is no change.
var restless = printing(`"red"`) + `  random: {{ randAlphaNum 16 | quote }}
  coin: {{ randInt 0 1000 | quote }}
  time: {{ now | date "15:04:05.000" | quote }}
  revision: {{ .Release.Revision | quote }}
  install: {{ .Release.IsInstall | quote }}
  found: {{ lookup "v1" "ConfigMap" .Release.Namespace "web" | empty | quote }}
---
{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {key: {{ uuidv4 | quote }} } }
`

func set(assignment string) []values.Assignment {
	return []values.Assignment{{Value: assignment, ValueType: "raw"}}
}

func TestAnEditedSubchartIsAChange(t *testing.T) {
	tr := newTrial(t)
	for _, step := range [][2]string{{"1", firstInstall}, {"2", chartDiffers}} {
		tr.assertDeploys(Spec{Chart: tr.chart(map[string]string{
			"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/templates/a.yaml": printing(step[0]),
		})}, step[1])
		assert.Equal(t, step[0], tr.printed())
	}
}

func TestValuesCountAsMerged(t *testing.T) {
	tr := newTrial(t)
	chart := tr.chart(map[string]string{"templates/a.yaml": printing(".Values.greeting")})
	files := []string{"service: {enabled: true, type: NodePort}\ngreeting: One", "service: {enabled: false}"}
	for _, step := range []struct {
		options values.Options
		reason  string
	}{
		{values.Options{ValuesFiles: files}, firstInstall},
		{values.Options{ReleaseValues: map[string]any{"greeting": "One", "service": map[string]any{"enabled": false, "type": "NodePort"}}}, unchanged},
		{values.Options{ValuesFiles: files, SetValues: set("greeting=Two")}, valuesDiffer},
		{values.Options{ValuesFiles: files}, valuesDiffer},
	} {
		tr.assertDeploys(Spec{Chart: chart, Values: tr.merged(step.options)}, step.reason)
	}
}

func TestValuesThatJSONCannotTellApart(t *testing.T) {
	tr := newTrial(t)
	chart := tr.chart(map[string]string{"templates/a.yaml": printing(".Values.a"), "values.yaml": "a: default"})
	for _, step := range []struct {
		options  values.Options
		reason   string
		rendered any
	}{
		{values.Options{ReleaseValues: map[string]any{"a": "1e3"}}, firstInstall, "1e3"},
		{values.Options{ReleaseValues: map[string]any{"a": json.Number("1000000")}}, valuesDiffer, "1e+06"},
		{values.Options{SetValues: set("a=1000000")}, renderingDiffers, "1000000"},
		{values.Options{SetValues: set("a=9007199254740993")}, valuesDiffer, "9007199254740993"},
		{values.Options{SetValues: set("a=9007199254740992")}, valuesDiffer, "9007199254740992"},
		{values.Options{}, valuesDiffer, "default"},
		{values.Options{ReleaseValues: map[string]any{"a": nil}}, valuesDiffer, nil},
	} {
		tr.assertDeploys(Spec{Chart: chart, Values: tr.merged(step.options)}, step.reason)
		assert.Equal(t, step.rendered, tr.printed())
	}
}

func TestReusedValues(t *testing.T) {
	tr := newTrial(t)
	chart := tr.chart(map[string]string{"templates/a.yaml": printing(".Values.greeting")})
	first, more := map[string]any{"greeting": "Hi"}, map[string]any{"size": "L"}
	both := map[string]any{"greeting": "Hi", "size": "L"}
	for _, step := range []struct {
		reuse         values.Reuse
		given, stored map[string]any
		reason        string
	}{
		{values.Reset, first, first, firstInstall},
		{values.ReuseAll, nil, first, unchanged},
		{values.ReuseIfNoneGiven, nil, first, unchanged},
		{values.ReuseAll, more, both, valuesDiffer},
		{values.ResetThenReuse, more, both, unchanged},
		{values.Reset, more, more, valuesDiffer},
	} {
		tr.assertDeploys(Spec{Chart: chart, Values: tr.merged(values.Options{ReleaseValues: step.given}), Reuse: step.reuse}, step.reason)
		assert.Equal(t, step.stored, tr.last.Values(), step.reuse)
	}
}

func TestOldDefaultsAreKeptOnlyWhileValuesAreReused(t *testing.T) {
	tr := newTrial(t)
	for _, step := range []struct {
		defaults         string
		reuse            values.Reuse
		reason, rendered string
	}{
		{"a: old", values.Reset, firstInstall, "old"},
		{"a: new", values.ReuseAll, chartDiffers, "old"},
		{"a: new", values.Reset, renderingDiffers, "new"},
	} {
		chart := tr.chart(map[string]string{"templates/a.yaml": printing(".Values.a"), "values.yaml": step.defaults})
		tr.assertDeploys(Spec{Chart: chart, Values: map[string]any{}, Reuse: step.reuse}, step.reason)
		assert.Equal(t, step.rendered, tr.printed())
	}
}

func TestARevisionOfTheHelmProgramIsJudgedByRendering(t *testing.T) {
	for name, c := range map[string]struct {
		path, template, reason string
	}{
		"from another day":       {"templates/a.yaml", printing(`now | date "2006-01-02"`), unchanged},
		"with a random chart":    {"templates/a.yaml", restless, unchanged},
		"with a random subchart": {"charts/db/templates/a.yaml", restless, cannotBeJudged},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t)
			spec := Spec{Chart: tr.chart(map[string]string{"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", c.path: c.template})}
			tr.deploy(spec)
			tr.last.RawMark = nil
			tr.last.Manifest = strings.ReplaceAll(tr.last.Manifest, time.Now().Format(time.DateOnly), "2020-02-02")
			tr.assertDeploys(spec, c.reason)
		})
	}
}

func TestAMarkOfAnotherRevisionOrFormatProvesNothing(t *testing.T) {
	for edit, reason := range map[string]string{`{}`: unchanged, `{"revision": 7}`: renderingDiffers, `{"format": 2}`: renderingDiffers} {
		tr := newTrial(t)
		spec := Spec{Chart: tr.chart(map[string]string{"templates/a.yaml": printing(`"Hello"`)})}
		tr.deploy(spec)
		var mark map[string]any
		require.NoError(t, json.Unmarshal(tr.last.RawMark, &mark))
		assert.Equal(t, []string{"chart", "format", "revision", "values"}, slices.Sorted(maps.Keys(mark)))

		require.NoError(t, json.Unmarshal([]byte(edit), &mark))
		tr.last.RawMark, _ = json.Marshal(mark)
		tr.last.Manifest = strings.ReplaceAll(tr.last.Manifest, "Hello", "Edited")
		assert.Equal(t, reason, tr.deploy(spec), edit)
	}
}

func TestAPostRendererCountsByItsEffect(t *testing.T) {
	tr, renderer := newTrial(t), filepath.Join(t.TempDir(), "post render")
	chart := tr.chart(map[string]string{"templates/a.yaml": restless})
	for _, step := range []struct{ script, reason, colour string }{
		{"sed s/red/green/", firstInstall, "green"},
		{"sed 's/re[d]/green/; /^#/d'", unchanged, "green"},
		{"sed s/red/blue/", postRendererDiffers, "blue"},
		{"", postRendererDiffers, "red"},
		{"cat", unchanged, "red"},
	} {
		spec := Spec{Chart: chart}
		if step.script != "" {
			spec.PostRenderer = renderer
			require.NoError(t, os.WriteFile(renderer, []byte("#!/bin/sh\n"+step.script+"\n"), 0o700))
		}
		tr.assertDeploys(spec, step.reason)
		assert.Equal(t, step.colour, tr.printed(), step.script)
	}
}
