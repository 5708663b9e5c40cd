package releases

import (
	"context"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/values"
)

// The reasons to upgrade, as a plan shows them.
const (
	chartDiffers        = "the chart's content differs"
	valuesDiffer        = "the values differ"
	postRendererDiffers = "the post-renderer's effect differs"
	renderingDiffers    = "the chart renders differently, through a subchart, a post-renderer, the values' types or the cluster"
	cannotBeJudged      = "adopting the release: Helm stores no subcharts, and these render differently each time, " +
		"so whether they changed cannot be told this once"
)

// reasonToUpgrade returns "" if the last revision was made from what the task gives. Where that
// revision has a mark, it needs neither the cluster nor a rendering.
func (d *deployment) reasonToUpgrade(ctx context.Context) (string, error) {
	m := d.last.mark()
	switch {
	case d.last.Info.Status != release.StatusDeployed:
		return fmt.Sprintf("revision %d is %s", d.last.Version, d.last.Info.Status), nil
	case m != nil && m.Chart != d.made.Chart:
		return chartDiffers, nil
	case (m == nil || m.Values != d.made.Values) && !values.Equal(d.input.Values, d.last.values()):
		return valuesDiffer, nil
	case d.how.Overwrite:
		return "force is set", nil
	case m == nil || m.Values != d.made.Values || m.PostRendered && m.Rendered == "":
		return d.judgeByRendering(ctx, m != nil)
	case m.PostRendered:
		return d.judgePostRenderer(ctx, m.Rendered)
	}
	return d.judgePostRenderer(ctx, d.last.Manifest)
}

// judgePostRenderer gives the post-renderer what the last revision's had, so that templates play no part.
func (d *deployment) judgePostRenderer(ctx context.Context, rendered string) (string, error) {
	if d.PostRenderer != "" {
		d.conceal(d.last)
	}
	output, err := charts.PostRender(ctx, d.PostRenderer, rendered)
	if err != nil || output == d.last.Manifest {
		return "", err
	}
	now := outlineOf(output, "")
	differences := now.differences(outlineOf(d.last.Manifest, ""))
	if len(differences) > 0 && d.PostRenderer != "" {
		if output, err = charts.PostRender(ctx, d.PostRenderer, rendered); err != nil {
			return "", err
		}
		differences.drop(now.differences(outlineOf(output, "")))
	}
	if len(differences) > 0 {
		return postRendererDiffers, nil
	}
	return "", nil
}

// judgeByRendering renders the last revision again, and compares.
func (d *deployment) judgeByRendering(ctx context.Context, subchartsKnown bool) (string, error) {
	revision, isInstall := d.last.renderedAs()
	rendering, err := d.render(ctx, d.input, revision, isInstall)
	if err != nil { // The chart may refuse to be what the last revision was, and yet upgrade.
		rendering, err = d.renderNext(ctx, d.input)
	}
	manifest, err := d.finish(ctx, rendering, err)
	if err != nil {
		return "", err
	}
	if !subchartsKnown && !isSameChart(d.last.chart(), rendering.Chart, d.input.Values) {
		return chartDiffers, nil
	}
	hooks, storedHooks := charts.HookManifest(rendering.Hooks), charts.HookManifest(d.last.Hooks)
	if manifest == d.last.Manifest && hooks == storedHooks {
		return "", nil
	}
	return d.judgeDifferences(ctx, outlineOf(manifest, hooks), outlineOf(d.last.Manifest, storedHooks), subchartsKnown)
}

// judgeDifferences renders under other circumstances, and excuses the fields that follow them.
func (d *deployment) judgeDifferences(ctx context.Context, now, stored outline, subchartsKnown bool) (string, error) {
	// The later ones are plain repeats, since a template that picks from a few choices often picks the same.
	const probes = 12
	unexcused, neverMatched := now.differences(stored), now.differences(stored)
	for probe := 0; probe < probes && len(unexcused) > 0; probe++ {
		in := d.input
		revision, isInstall := d.last.renderedAs()
		switch probe {
		case 0:
			in.Later = true
		case 1:
			in.Cluster = nil
		case 2:
			revision, isInstall = revision+1, !isInstall
		}
		rendering, err := d.render(ctx, in, revision, isInstall)
		if err != nil { // It excuses nothing.
			continue
		}
		manifest, err := charts.PostRender(ctx, d.PostRenderer, rendering.Manifest)
		if err != nil {
			return "", err
		}
		other := outlineOf(manifest, charts.HookManifest(rendering.Hooks))
		unexcused.drop(now.differences(other))
		neverMatched.keep(other.differences(stored))
	}
	switch {
	case len(unexcused) > 0:
		return renderingDiffers, nil
	case !subchartsKnown && now.inSubchart(neverMatched):
		return cannotBeJudged, nil
	}
	return "", nil
}

// renderedAs returns what the templates were most likely told of the revision.
func (rec *record) renderedAs() (revision int, isInstall bool) {
	revision = rec.Version
	if restored := rec.rolledBackTo(); restored != 0 {
		revision = restored
	}
	if revision == 1 || strings.HasPrefix(rec.Info.Description, install.name) {
		return 1, true
	}
	return revision, false
}

// isSameChart compares what Helm stores of a chart. Defaults count as far as they take effect,
// since `helm upgrade --reuse-values` stores the user's values among them.
func isSameChart(stored, rendered *chart.Chart, given map[string]any) bool {
	effective := func(c *chart.Chart) map[string]any {
		merged, _ := chartutil.CoalesceValues(&chart.Chart{Metadata: c.Metadata, Values: c.Values}, given)
		return merged
	}
	return charts.OwnDigest(stored) == charts.OwnDigest(rendered) && values.Equal(effective(stored), effective(rendered))
}

// postRendererEffect returns what the post-renderer changes, for a plan's digest. What it makes of
// random or timed input is left out.
func (d *deployment) postRendererEffect(ctx context.Context, rendering *charts.Rendering, manifest string) (map[string]any, error) {
	if d.PostRenderer == "" {
		return nil, nil
	}
	later := d.input
	later.Later = true
	other, err := d.renderNext(ctx, later)
	if err != nil {
		other = rendering
	}
	otherManifest, err := charts.PostRender(ctx, d.PostRenderer, other.Manifest)
	if err != nil {
		return nil, err
	}
	now := outlineOf(manifest, "")
	changed := now.differences(outlineOf(rendering.Manifest, ""))
	changed.drop(now.differences(outlineOf(otherManifest, "")))
	effect := map[string]any{}
	for at, value := range changed {
		effect[at.object+" "+at.path] = value
	}
	return effect, nil
}
