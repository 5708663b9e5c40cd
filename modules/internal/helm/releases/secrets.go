package releases

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
)

// traceEarlier starts to conceal the secrets of the revisions in effect and of any others, and returns
// the function that waits for it. Records hold no subcharts, so those of the newer chart are used, if
// there is one.
func (s State) traceEarlier(ctx context.Context, newer *sdk.Chart, others ...*storage.Record) func() []*charts.Secrets {
	records := slices.Clone(others)
	for _, rev := range s.history.InEffect() {
		if rec, err := s.store.Load(ctx, rev); err == nil { // The caller meets the same error.
			records = append(records, rec)
		}
	}
	traced := parallel.Start(ctx, func(ctx context.Context) (all []*charts.Secrets, _ error) {
		for _, rec := range records {
			all = append(all, s.trace(ctx, rec, newer))
		}
		return all, nil
	})
	return func() []*charts.Secrets {
		all, _ := traced()
		return all
	}
}

func (r *Release) trace(ctx context.Context, rec *storage.Record, newer *sdk.Chart) *charts.Secrets {
	manifest := charts.WithHooks(rec.Manifest, rec.Hooks)
	if mark := rec.Mark(); mark != nil && mark.Secrets != nil {
		trees := []map[string]any{rec.TemplateValues()}
		if len(mark.Secrets.Values) > 0 {
			trees = append(trees, rec.LoadChart().Defaults())
		}
		mark.Secrets.Conceal(r.task, manifest, trees...)
		return mark.Secrets
	}
	if !charts.HasSecrets(manifest) {
		return nil
	}
	chart := rec.LoadChart()
	if newer != nil {
		chart.SetSubcharts(newer.Clone(values.Clone, func(_, text string) (string, bool) { return text, true }).Subcharts())
	}
	secrets := r.traceByRendering(ctx, rec, chart)
	hasSubcharts := slices.ContainsFunc(kube.Documents(manifest), func(document string) bool { return isInSubchart(kube.Source(document)) })
	if secrets == nil || hasSubcharts && newer == nil {
		charts.ConcealUntraced(r.task, manifest, rec.TemplateValues(), chart.Defaults())
	}
	if secrets != nil {
		secrets.Conceal(r.task, manifest) // What was random or looked up has come out otherwise this time.
	}
	return secrets
}

func (r *Release) traceByRendering(ctx context.Context, rec *storage.Record, chart *sdk.Chart) *charts.Secrets {
	in := charts.Input{Chart: chart, Values: rec.TemplateValues(), Cluster: charts.NewCluster(r.client.Reader), SkipSchemaValidation: true}
	in.Release.Name, in.Release.Namespace = r.name, r.namespace
	in.Release.Revision, in.Release.IsInstall = renderedAs(rec)
	in.Capabilities = r.capabilities
	rendering, err := charts.Render(ctx, in)
	if err != nil {
		return nil
	}
	analysis, _ := charts.Analyze(ctx, r.task, in, rendering, nil)
	return analysis.Secrets
}

// annotate tells the transitions what a plan shows in the place of which fields, and which it hides.
func annotate(transitions []*apply.Transition, shown map[string]map[string]any, secrets []*charts.Secrets) {
	for _, t := range transitions {
		key := charts.Key(t.Subject())
		t.Hidden = map[string]bool{}
		if t.Desired != nil {
			t.Shown = shown[key]
		}
		for _, each := range secrets {
			if each == nil {
				continue
			}
			for _, path := range each.Fields[key] {
				t.Hidden[path] = true
			}
		}
	}
}
