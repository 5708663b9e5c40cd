// Package charts renders charts within limits, and works out what a plan may show of the result: which
// fields differ on each rendering, which are not known yet, and which depend on a secret.
//
// It finds that out by probes: it renders again with one input changed, and compares. It leaves the
// charts and values that it is given as they are.
package charts

import (
	"context"
	"slices"
	"strings"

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
	Defaults map[string]any
	Release  sdk.Release
	// Capabilities is called only for a chart that reads them, and may be called concurrently.
	Capabilities func() (sdk.Capabilities, error)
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
	rendering, err := in.renderTemplates(ctx)
	if err != nil {
		return nil, err
	}
	rendering.Manifest, err = PostRender(ctx, in.PostRenderer, rendering.Rendered)
	return rendering, err
}

// renderTemplates does without the capabilities where it can, since they take the cluster's whole discovery.
func (in Input) renderTemplates(ctx context.Context) (*Rendering, error) {
	render := func(capabilities *sdk.Capabilities) (*Rendering, error) {
		return withinLimits(ctx, in.Cluster.isAsking, func() (*Rendering, error) { return in.render(ctx, capabilities) })
	}
	if !in.NamesCapabilities() {
		if rendering, err := render(nil); err == nil || IsFatal(ctx, err) {
			return rendering, err
		}
	}
	capabilities, err := in.Capabilities()
	if err != nil {
		return nil, err
	}
	return render(&capabilities)
}

// NamesCapabilities reports whether the chart's text shows that it may read the cluster's capabilities.
func (in Input) NamesCapabilities() bool {
	isNamed := in.Chart.HasKubeVersion()
	in.eachAction(func(action string) { isNamed = isNamed || strings.Contains(action, "Capabilities") })
	return isNamed
}

func (in Input) render(ctx context.Context, capabilities *sdk.Capabilities) (*Rendering, error) {
	c := in.Chart.Clone(in.probe.values, in.probe.template)
	if in.Defaults != nil {
		c.SetDefaults(in.probe.values(in.Defaults))
	}
	scope := sdk.Scope{
		Values: in.probe.values(in.Values), Release: in.Release, Capabilities: capabilities,
		SkipSchemaValidation: in.SkipSchemaValidation,
	}
	if err := c.ResolveDependencies(scope.Values); err != nil {
		return nil, err
	}
	var apis []string
	if in.Cluster != nil && in.InstallsCRDs {
		added, err := in.Cluster.expectCRDs(ctx, c)
		if err != nil {
			return nil, err
		}
		apis = added
	}
	if capabilities != nil {
		apis = slices.Concat(apis, capabilities.APIs)
		capabilities.APIs = apis
	}
	if in.Cluster != nil {
		scope.Lookup = in.Cluster.lookup(ctx, apis, in.probe.lookups)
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
