package sdk

import (
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
)

// A Release holds the fields of .Release in templates.
type Release struct {
	Name, Namespace string
	Revision        int
	IsInstall       bool
}

// A Scope holds everything that templates can read, apart from their chart.
type Scope struct {
	Values  map[string]any
	Release Release
	// Capabilities may be nil. A chart that reads them in any way then fails to render.
	Capabilities *Capabilities
	// Lookup implements the template function lookup. If it is nil, lookup finds nothing.
	Lookup               Lookup
	SkipSchemaValidation bool
}

// Files maps the path of each template to its output.
type Files map[string]string

// ResolveDependencies drops the subcharts that the values disable, and imports the values of the
// others. It changes c and values, and comes before Render.
func (c *Chart) ResolveDependencies(values map[string]any) error {
	return chartutil.ProcessDependenciesWithMerge(c.chart, values)
}

// Render runs the templates, which may change c and the scope's values.
func (c *Chart) Render(scope Scope) (Files, error) {
	capabilities, err := c.capabilities(scope.Capabilities)
	if err != nil {
		return nil, err
	}
	release := chartutil.ReleaseOptions{
		Name: scope.Release.Name, Namespace: scope.Release.Namespace, Revision: scope.Release.Revision,
		IsInstall: scope.Release.IsInstall, IsUpgrade: !scope.Release.IsInstall,
	}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c.chart, scope.Values, release, capabilities, scope.SkipSchemaValidation)
	if err != nil {
		return nil, err
	}
	isPrinted := false
	if scope.Capabilities == nil {
		top["Capabilities"] = withheld(func() { isPrinted = true })
	}
	var files Files
	if scope.Lookup == nil {
		files, err = engine.Render(c.chart, top)
	} else {
		files, err = engine.RenderWithClientProvider(c.chart, top, lookupClient{lookup: scope.Lookup})
	}
	if isPrinted {
		return nil, errWithheld
	}
	return files, err
}

// Output holds a chart's rendered manifest, hooks and notes.
type Output struct {
	// Manifest has the objects in the order of installing.
	Manifest string
	Hooks    []*Hook
	Notes    string
}

// Sort separates the files that c rendered into the manifest, the hooks and the notes.
func (c *Chart) Sort(files Files) (Output, error) {
	output := Output{Notes: files[path.Join(c.Name(), "templates/NOTES.txt")]}
	for name := range files {
		if strings.HasSuffix(name, "NOTES.txt") {
			delete(files, name)
		}
	}
	hooks, documents, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return output, err
	}
	var manifest strings.Builder
	for _, d := range documents {
		manifest.WriteString(Document(d.Name, d.Content))
	}
	output.Manifest = manifest.String()
	for _, hook := range hooks {
		output.Hooks = append(output.Hooks, newHook(hook))
	}
	return output, nil
}

// Document returns content as a YAML document with a "# Source:" comment.
func Document(source, content string) string {
	return "---\n# Source: " + source + "\n" + content + "\n"
}
