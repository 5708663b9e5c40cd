package releases

import (
	"context"
	"strings"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
)

// reasonToUpgrade returns "" if the last revision was made from what the task gives.
func (d *deployment) reasonToUpgrade(ctx context.Context) (string, error) {
	switch verdict := d.decide(); {
	case d.last.IsPlanned() && verdict.reason == "": // Its manifest is not whole, so only the marks can be compared.
		if mark := d.last.Mark(); mark == nil || mark.PostRendered != d.mark.PostRendered {
			return renderingDiffers, nil
		}
		return "", nil
	case verdict.byRendering:
		return d.judgeByRendering(ctx)
	case verdict.byPostRenderer:
		return d.judgePostRenderer(ctx)
	default:
		return verdict.reason, nil
	}
}

// judgePostRenderer gives the post-renderer what the last revision's had, so that templates play no part.
func (d *deployment) judgePostRenderer(ctx context.Context) (string, error) {
	rendered := d.last.Manifest
	if mark := d.last.Mark(); mark.PostRendered {
		rendered = mark.Rendered
	}
	postRender := func() (string, error) {
		output, err := charts.PostRender(ctx, d.spec.PostRenderer, rendered)
		if err != nil {
			charts.ConcealUntraced(d.task, rendered, d.input.Values)
		}
		return output, err
	}
	output, err := postRender()
	if err != nil {
		return "", err
	}
	differences := charts.Diff(output, d.last.Manifest)
	if len(differences) > 0 && d.spec.PostRenderer != "" {
		again, err := postRender()
		if err != nil {
			return "", err
		}
		differences.Drop(charts.Diff(output, again))
	}
	if len(differences) > 0 {
		return postRendererDiffers, nil
	}
	return "", nil
}

// judgeByRendering renders the last revision again, and compares.
func (d *deployment) judgeByRendering(ctx context.Context) (string, error) {
	revision, isInstall := renderedAs(d.last)
	in, err := d.inputFor(ctx, d.input, revision, isInstall)
	if err != nil {
		return "", err
	}
	rendering, err := charts.Render(ctx, in)
	if err != nil && !charts.IsFatal(ctx, err) { // The chart may refuse to be what the last revision was, and yet upgrade.
		next, _ := d.nextInput(ctx)
		rendering, err = d.render(ctx, next)
	}
	if err != nil {
		return "", err
	}
	if d.last.Mark() == nil && !isSameChart(d.last.LoadChart(), rendering.Chart, d.input.Values) {
		return chartDiffers, nil
	}
	return d.judgeDifferences(ctx, in, charts.WithHooks(rendering.Manifest, rendering.Hooks))
}

// judgeDifferences renders under other circumstances, and excuses the fields that follow them.
func (d *deployment) judgeDifferences(ctx context.Context, in charts.Input, now string) (string, error) {
	// The later ones are plain repeats, since a template that picks from a few choices often picks the same.
	const probes = 12
	stored := charts.WithHooks(d.last.Manifest, d.last.Hooks)
	unexcused, neverMatched := charts.Diff(now, stored), charts.Diff(stored, now)
	for probe := 0; probe < probes && len(unexcused) > 0; probe++ {
		probed := in
		switch probe {
		case 0:
			probed = in.Later()
		case 1:
			probed.Cluster = nil
		case 2:
			probed.Release.Revision, probed.Release.IsInstall = in.Release.Revision+1, !in.Release.IsInstall
		}
		rendering, err := charts.Render(ctx, probed)
		if err != nil && charts.IsFatal(ctx, err) {
			return "", err
		} else if err != nil { // It excuses nothing.
			continue
		}
		other := charts.WithHooks(rendering.Manifest, rendering.Hooks)
		unexcused.Drop(charts.Diff(now, other))
		neverMatched.Keep(charts.Diff(stored, other))
	}
	if len(unexcused) > 0 {
		return renderingDiffers, nil
	}
	for _, difference := range neverMatched {
		if d.last.Mark() == nil && isInSubchart(difference.Source) {
			return cannotBeJudged, nil
		}
	}
	return "", nil
}

func isInSubchart(source string) bool { return strings.Contains(source, "/charts/") }

// renderedAs returns what the templates were most likely told of the revision.
func renderedAs(rec *storage.Record) (revision int, isInstall bool) {
	revision = rec.Version
	if restored := rolledBackTo(rec); restored != 0 {
		revision = restored
	}
	if revision == 1 || rec.Info.Description == install.name+" complete" {
		return 1, true
	}
	return revision, false
}

// isSameChart compares what Helm stores of a chart. Defaults count as far as they take effect,
// since `helm upgrade --reuse-values` stores the user's values among them.
func isSameChart(stored, rendered *sdk.Chart, given map[string]any) bool {
	effective := func(c *sdk.Chart) map[string]any {
		merged, _ := c.Coalesce(given)
		return merged
	}
	return stored.OwnDigest() == rendered.OwnDigest() && values.Equal(effective(stored), effective(rendered))
}
