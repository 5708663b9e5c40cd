package releases

import (
	"context"
	"fmt"
	"strings"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
)

// The reasons to upgrade, as a plan shows them.
const (
	chartDiffers        = "the chart's content differs"
	valuesDiffer        = "the values differ"
	forced              = "force is set"
	methodDiffers       = "server_side asks for the other apply method"
	postRendererDiffers = "the post-renderer's effect differs"
	renderingDiffers    = "the chart renders differently, through a subchart, a post-renderer, the values' types or the cluster"
	cannotBeJudged      = "adopting the release: Helm stores no subcharts, and these render differently each time, " +
		"so whether they changed cannot be told this once"
)

// A comparison is the result of comparing the last record with the task, without rendering the chart. The zero
// value means that they do not differ.
type comparison struct {
	reason string
	// These are set where only rendering the chart, or running the post-renderer, can tell.
	byRendering, byPostRenderer bool
}

// compare holds the last revision to the mark that a new one would get. hasValues reports whether
// the revision has the task's merged values.
func compare(last *storage.Record, wanted storage.Mark, hasValues func() bool, options Options) comparison {
	switch mark := last.Mark(); {
	case !last.Is(storage.Deployed):
		return comparison{reason: fmt.Sprintf("revision %d is %s", last.Version, last.Info.Status)}
	case mark != nil && mark.Chart != wanted.Chart:
		return comparison{reason: chartDiffers}
	case (mark == nil || mark.Values != wanted.Values) && !hasValues():
		return comparison{reason: valuesDiffer}
	case options.Force:
		return comparison{reason: forced}
	case options.isServerSide(last) != (last.ApplyMethod == storage.ServerSideApply):
		return comparison{reason: methodDiffers}
	case mark == nil || mark.Values != wanted.Values || mark.PostRendered && mark.Rendered == "":
		return comparison{byRendering: true}
	default:
		return comparison{byPostRenderer: mark.PostRendered || wanted.PostRendered}
	}
}

func (d deployment) compareMarks(last *storage.Record, in charts.Input) comparison {
	return compare(last, d.mark, func() bool { return values.Equal(in.Values, last.Values()) }, d.options)
}

// reasonToUpgrade returns "" if the last revision was made from what the task gives.
func (d deployment) reasonToUpgrade(ctx context.Context, last *storage.Record, in charts.Input) (string, error) {
	switch compared := d.compareMarks(last, in); {
	case last.IsPlanned() && compared.reason == "": // Its manifest lacks its secrets, so only the marks can be compared.
		if mark := last.Mark(); mark == nil || mark.PostRendered != d.mark.PostRendered {
			return renderingDiffers, nil
		}
		return "", nil
	case compared.byRendering:
		return d.compareRendered(ctx, last, in)
	case compared.byPostRenderer:
		return d.comparePostRendered(ctx, last, in)
	default:
		return compared.reason, nil
	}
}

// comparePostRendered runs the post-renderer on the input that the last revision's post-renderer had,
// so that no difference can come from the templates.
func (d deployment) comparePostRendered(ctx context.Context, last *storage.Record, in charts.Input) (string, error) {
	rendered := last.Manifest
	if mark := last.Mark(); mark.PostRendered {
		rendered = mark.Rendered
	}
	postRender := func() (string, error) {
		output, err := charts.PostRender(ctx, d.spec.PostRenderer, rendered)
		if err != nil {
			charts.ConcealUntraced(d.task, rendered, in.Values)
		}
		return output, err
	}
	output, err := postRender()
	if err != nil {
		return "", err
	}
	differences := charts.Diff(output, last.Manifest)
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

// compareRendered renders the task's chart as if for the last revision, and compares the two manifests.
func (d deployment) compareRendered(ctx context.Context, last *storage.Record, next charts.Input) (string, error) {
	in := next
	in.Release.Revision, in.Release.IsInstall = renderedAs(last)
	rendering, err := charts.Render(ctx, in)
	if err != nil && !charts.IsFatal(ctx, err) { // A chart may refuse to be installed, and still allow an upgrade.
		rendering, err = d.render(ctx, next)
	}
	if err != nil {
		return "", err
	}
	if last.Mark() == nil && !isSameChart(last.LoadChart(), rendering.Chart, in.Values) {
		return chartDiffers, nil
	}
	return explainDifferences(ctx, last, in, charts.WithHooks(rendering.Manifest, rendering.Hooks))
}

// explainDifferences returns "" if each field in which the manifest now differs from the last one also
// changes with chance, the clock, lookup or the revision's number.
func explainDifferences(ctx context.Context, last *storage.Record, in charts.Input, now string) (string, error) {
	// After the first three the probes only repeat the rendering, since a template that picks
	// from a few choices often picks the same.
	const probes = 12
	stored := charts.WithHooks(last.Manifest, last.Hooks)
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
		if last.Mark() == nil && isInSubchart(difference.Source) {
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
	if revision == 1 || rec.IsInstall() {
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
