package releases

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/util/parallel"
)

// render renders the chart. After a failure its secrets cannot be traced, so all that may be one is concealed.
func (r *Release) render(ctx context.Context, in charts.Input) (*charts.Rendering, error) {
	rendering, err := charts.Render(ctx, in)
	switch {
	case err == nil:
		return rendering, nil
	case rendering != nil:
		charts.ConcealUntraced(r.task, rendering.Rendered, in.Values, rendering.Chart.Defaults())
		return nil, err
	case len(r.StandIns) > 0:
		err = fmt.Errorf("%w\nA plain word stood in for %s. If the chart refuses that, apply its source first and plan again",
			err, r.StandIns.Any())
	default:
		err = r.task.ExplainPlannedFiles(err)
	}
	charts.ConcealSuspects(r.task, in.Chart, in.Values)
	return nil, fmt.Errorf("cannot render %s: %w", in.Chart.Name(), err)
}

// readCandidate renders the next revision, reads all that it would touch, and has the server judge it. If s is only
// assumed, confirm waits until that is settled, and fails if it was wrong.
func (d deployment) readCandidate(ctx context.Context, s State, in charts.Input, reason string, confirm func() error) (*candidate, error) {
	d.client.Connection.IdentifyEarly(ctx)
	rendering, err := d.render(ctx, in)
	if err != nil {
		return nil, err
	}
	if err := charts.CheckNumbers(ctx, in, rendering); err != nil {
		return nil, err
	}
	c, err := d.newCandidate(s, in, rendering, reason)
	if err != nil {
		return nil, err
	}

	// The probes take computing and the objects take round trips, so the two go side by side.
	analyze := parallel.Start(ctx, func(ctx context.Context) (charts.Analysis, error) {
		return charts.Analyze(ctx, d.task, in, rendering, d.StandIns)
	})
	earlierSecrets := s.traceEarlier(ctx, rendering.Chart)
	err = cmp.Or(d.readObjects(ctx, s, c, in, rendering.Chart), confirm())
	if err == nil && len(d.StandIns) == 0 {
		err = c.dryRun(ctx)
	}
	analysis, analysisErr := analyze()
	secrets := append(earlierSecrets(), analysis.Secrets)
	if err := errors.Join(err, analysisErr); err != nil {
		return nil, err
	}
	c.annotate(analysis.Shown, secrets)
	if len(d.StandIns) > 0 { // Only the probes tell which objects depend on a stand-in.
		err = c.dryRunKnown(ctx, d.Release)
	}

	mark := d.mark
	mark.Secrets = analysis.Secrets
	if mark.PostRendered {
		mark.Rendered = rendering.Rendered
	}
	c.record.SetMark(mark)
	return c, err
}

func (d deployment) newCandidate(s State, in charts.Input, rendering *charts.Rendering, reason string) (c *candidate, err error) {
	verb, base := upgrade, s.last
	if in.Release.IsInstall {
		verb, base = install, nil
	}
	rec := s.nextRecord(base, d.options)
	rec.Manifest, rec.Hooks, rec.Info.Notes = rendering.Manifest, rendering.Hooks, rendering.Notes
	rec.Chart, err = json.Marshal(rendering.Chart)
	if err == nil && len(in.Values) > 0 {
		rec.Config, err = json.Marshal(in.Values)
	}
	return &candidate{verb: verb, record: rec, reason: reason, description: verb.name + " complete"}, err
}

func (d deployment) readObjects(ctx context.Context, s State, c *candidate, in charts.Input, chart *sdk.Chart) (err error) {
	events := []string{c.verb.pre, c.verb.post}
	if d.spec.RunTests {
		events = append(events, testEvent)
	}
	if err := c.declare(ctx, s, d.options, d.spec.Drift == RepairDrift, events...); err != nil {
		return err
	}
	c.objects.Owner.TakeOver = d.spec.TakeOwnership
	if err := c.checkKinds(ctx, d.Release, d.options); err != nil {
		return err
	}
	if len(d.StandIns) == 0 {
		c.objects.TryEarly(ctx)
	}
	reads := []func(context.Context) error{c.objects.Observe, c.hooks.observe, func(ctx context.Context) (err error) {
		c.crds, err = d.readCRDs(ctx, in, chart)
		if d.spec.CRDs == UpgradeCRDs {
			c.upgraded = c.crds.Changing()
		}
		return err
	}}
	if c.verb == install {
		c.prerequisites, err = d.declarePrerequisites(ctx, in.Cluster, chart, c.objects)
		if err != nil {
			return err
		}
		reads = append(reads, func(ctx context.Context) error { return c.prerequisites.observe(ctx, d.client.Reader) })
	}
	err = parallel.Do(ctx, reads...)
	if err != nil || d.spec.Drift == IgnoreDrift {
		return err
	}
	return c.objects.ConfirmDrift(ctx)
}
