package charts

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"runtime/debug"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/client-go/dynamic"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
)

// Input is all that a rendering depends on, apart from chance and the clock.
type Input struct {
	Chart  *chart.Chart
	Values map[string]any
	// Defaults, if not nil, stand in for the chart's own values.
	Defaults     map[string]any
	Release      chartutil.ReleaseOptions
	Capabilities kube.Capabilities
	// Cluster answers lookup, which finds nothing without one.
	Cluster *kube.Client
	// InstallsCRDs has templates see the kinds in crds/ as served.
	InstallsCRDs         bool
	SkipSchemaValidation bool
	// Later moves the templates' clock on, which shows what depends on it.
	Later bool
}

// A Rendering is what a chart comes to.
type Rendering struct {
	// Chart is as a release stores it: with its subcharts' values, and without the disabled ones.
	Chart    *chart.Chart
	Manifest string
	Hooks    []*release.Hook
	Notes    string
}

// Render does what `helm install` does before its post-renderer.
func Render(ctx context.Context, in Input) (*Rendering, error) {
	edit := func(text string) string { return text }
	if in.Later {
		edit = moveClock
	}
	c, given := clone(in.Chart, edit), values.Edit(in.Values, edit)
	if in.Defaults != nil {
		c.Values = values.Edit(in.Defaults, edit)
	}
	if err := chartutil.ProcessDependenciesWithMerge(c, given); err != nil {
		return nil, err
	}
	capabilities, err := in.capabilities(c)
	if err != nil {
		return nil, err
	}
	scope, err := chartutil.ToRenderValuesWithSchemaValidation(c, given, in.Release, capabilities, in.SkipSchemaValidation)
	if err != nil {
		return nil, err
	}
	var files map[string]string
	if in.Cluster == nil {
		files, err = engine.Render(c, scope)
	} else {
		files, err = engine.RenderWithClientProvider(c, scope, lookups{ctx, in.Cluster})
	}
	if err != nil {
		return nil, err
	}

	rendering := &Rendering{Chart: c, Notes: files[path.Join(c.Name(), "templates/NOTES.txt")]}
	for name := range files {
		if strings.HasSuffix(name, "NOTES.txt") {
			delete(files, name)
		}
	}
	hooks, documents, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	var manifest strings.Builder
	for _, d := range documents {
		manifest.WriteString(document(d.Name, d.Content))
	}
	rendering.Manifest, rendering.Hooks = manifest.String(), hooks
	return rendering, nil
}

func document(source, content string) string {
	return "---\n# Source: " + source + "\n" + content + "\n"
}

// HookManifest returns hooks as `helm get hooks` prints them.
func HookManifest(hooks []*release.Hook) string {
	var manifest strings.Builder
	for _, hook := range hooks {
		manifest.WriteString(document(hook.Path, hook.Manifest))
	}
	return manifest.String()
}

// CRDManifest returns the files in the crds/ folders of a chart and its subcharts.
func CRDManifest(c *chart.Chart) string {
	var manifest strings.Builder
	for _, crd := range c.CRDObjects() {
		manifest.WriteString(document(crd.Filename, string(crd.File.Data)))
	}
	return manifest.String()
}

func (in Input) capabilities(c *chart.Chart) (*chartutil.Capabilities, error) {
	version := in.Capabilities.Version
	capabilities := &chartutil.Capabilities{
		KubeVersion: chartutil.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
		APIVersions: in.Capabilities.APIs,
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}
	if exact := linkedVersion("helm.sh/helm/v3"); exact != "" {
		capabilities.HelmVersion.Version = exact
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.GitVersion) {
		return nil, fmt.Errorf("the chart requires kubeVersion %s, which Kubernetes %s is not", wanted, version.GitVersion)
	}
	if in.InstallsCRDs && in.Cluster != nil {
		definitions, err := kube.Parse(CRDManifest(c))
		if err != nil {
			return nil, err
		}
		capabilities.APIVersions = append(in.Cluster.Expect(definitions...), capabilities.APIVersions...)
	}
	return capabilities, nil
}

// linkedVersion returns the version of a Go module in this binary.
func linkedVersion(module string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range build.Deps {
			if dependency.Path == module {
				return dependency.Version
			}
		}
	}
	return ""
}

type lookups struct {
	ctx     context.Context
	cluster *kube.Client
}

func (l lookups) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	reader, namespaced, err := l.cluster.Reader(l.ctx, apiVersion, kind)
	if errors.Is(err, kube.ErrUnknownKind) {
		err = fmt.Errorf("%w, so guard the lookup with .Capabilities.APIVersions.Has", err)
	}
	return reader, namespaced, err
}

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	clockCall      = regexp.MustCompile(`([\s(|{=])now\b`)
)

// moveClock rewrites a template, since the engine has no way to replace a function. The 397 days
// and 3,661 seconds change every part of a date.
func moveClock(template string) string {
	return templateAction.ReplaceAllStringFunc(template, func(action string) string {
		return clockCall.ReplaceAllString(action, "${1}(now.Add 34304461000000000)")
	})
}
