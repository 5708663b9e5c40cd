// Package charts renders charts within limits, and works out what a plan may show of the result: which
// fields differ on each rendering, which are not known yet, and which depend on a secret.
//
// It finds that out by probes: it renders again with one input changed, and compares. It leaves the
// charts and values that it is given as they are.
package charts

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/util/tree"
)

// Input holds everything that a rendering depends on, apart from random numbers and the clock.
type Input struct {
	Chart  *sdk.Chart
	Values map[string]any
	// Misread holds the numbers in Values that have lost digits.
	Misread []values.Misread
	// Defaults, if not nil, stand in for the chart's own values.
	Defaults     map[string]any
	Release      sdk.Release
	Capabilities sdk.Capabilities
	// Cluster answers the templates' lookup calls. If it is nil, lookup finds nothing.
	Cluster *Cluster
	// InstallsCRDs adds the kinds in the chart's crds/ folders to the capabilities.
	InstallsCRDs         bool
	SkipSchemaValidation bool
	PostRenderer         string

	probe probe
}

// A probe holds the edits that make a trial rendering differ from the real one.
type probe struct {
	// editAction rewrites each {{ }} in the templates, and in the values, which tpl may run.
	editAction func(action string) string
	editValue  func(key string, scalar any) any
	// keepTemplate, if set, picks the templates that are needed.
	keepTemplate func(name string) bool
	lookups      lookupEdits
}

// A Rendering holds the manifest, hooks and notes that a chart's templates printed.
type Rendering struct {
	// The Manifest in Output is the one after the post-renderer.
	sdk.Output
	// Chart is as a release stores it: with its subcharts' values, and without the disabled ones.
	Chart *sdk.Chart
	// Rendered is the manifest that the post-renderer was given.
	Rendered string
}

// WithHooks returns the manifest followed by the hooks.
func WithHooks(manifest string, hooks []*sdk.Hook) string {
	return manifest + "\n" + sdk.HookManifest(hooks)
}

func (r *Rendering) withHooks() string { return WithHooks(r.Manifest, r.Hooks) }

// Render renders the chart and runs the post-renderer, as `helm install` does before it writes. If only the
// post-renderer fails, it returns the rendering together with the error.
func Render(ctx context.Context, in Input) (*Rendering, error) {
	rendering, err := withinLimits(ctx, in.Cluster.isAsking, func() (*Rendering, error) { return in.render(ctx) })
	if err != nil {
		return nil, err
	}
	rendering.Manifest, err = PostRender(ctx, in.PostRenderer, rendering.Rendered)
	return rendering, err
}

func (in Input) render(ctx context.Context) (*Rendering, error) {
	c := in.Chart.Clone(in.probe.values, in.probe.template)
	if in.Defaults != nil {
		c.SetDefaults(in.probe.values(in.Defaults))
	}
	scope := sdk.Scope{
		Values: in.probe.values(in.Values), Release: in.Release, Capabilities: in.Capabilities,
		SkipSchemaValidation: in.SkipSchemaValidation,
	}
	if err := c.ResolveDependencies(scope.Values); err != nil {
		return nil, err
	}
	if in.Cluster != nil && in.InstallsCRDs {
		added, err := in.Cluster.expectCRDs(ctx, c)
		if err != nil {
			return nil, err
		}
		scope.Capabilities.APIs = slices.Concat(added, scope.Capabilities.APIs)
	}
	if in.Cluster != nil {
		scope.Lookup = in.Cluster.lookup(ctx, scope.Capabilities, in.probe.lookups)
	}
	files, err := c.Render(scope)
	if err == nil {
		err = checkSize(files)
	}
	if err != nil {
		return nil, err
	}
	output, err := c.Sort(files)
	return &Rendering{Output: output, Chart: c, Rendered: output.Manifest}, err
}

// try renders a probe. It returns nil for one that the chart refuses, which tells nothing.
func (in Input) try(ctx context.Context, p probe) (*Rendering, error) {
	in.probe, in.SkipSchemaValidation = p, true
	rendering, err := Render(ctx, in)
	if err != nil && !IsFatal(ctx, err) {
		return nil, nil
	}
	return rendering, err
}

func (p probe) values(given map[string]any) map[string]any {
	return tree.Map(given, func(key string, scalar any) any {
		if p.editValue != nil {
			scalar = p.editValue(key, scalar)
		}
		if text, isText := scalar.(string); isText && p.editAction != nil {
			return editActions(text, p.editAction)
		}
		return scalar
	})
}

func (p probe) template(name, text string) (edited string, keep bool) {
	if p.keepTemplate != nil && !p.keepTemplate(name) {
		return "", false
	}
	if p.editAction != nil {
		text = editActions(text, p.editAction)
	}
	return text, true
}
