package sdk

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// A Chart is a chart in memory, with its subcharts.
type Chart struct{ chart *chart.Chart }

// Load reads a chart's folder or archive.
func Load(path string) (*Chart, error) { return loaded(loader.Load(path)) }

// LoadArchive reads a chart from the content of its archive.
func LoadArchive(data []byte) (*Chart, error) {
	return loaded(loader.LoadArchive(bytes.NewReader(data)))
}

// Unpack returns the files in an archive, by their paths within the chart.
func Unpack(data []byte) (map[string][]byte, error) {
	loaded, err := loader.LoadArchiveFiles(bytes.NewReader(data))
	files := map[string][]byte{}
	for _, file := range loaded {
		files[file.Name] = file.Data
	}
	return files, err
}

// LoadFiles makes a chart of its files, given by their paths within it.
func LoadFiles(files map[string]string) (*Chart, error) {
	var buffered []*loader.BufferedFile
	for name, text := range files {
		buffered = append(buffered, &loader.BufferedFile{Name: name, Data: []byte(text)})
	}
	return loaded(loader.LoadFiles(buffered))
}

func loaded(c *chart.Chart, err error) (*Chart, error) {
	if err != nil {
		return nil, err
	}
	return &Chart{c}, nil
}

// StoredChart returns the chart of a release's record, which has no subcharts.
func StoredChart(data json.RawMessage) *Chart {
	c := &chart.Chart{}
	_ = json.Unmarshal(data, c) // Whatever does not fit makes it differ from any other chart.
	c.Metadata = cmp.Or(c.Metadata, &chart.Metadata{})
	c.Metadata.Dependencies = slices.DeleteFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool { return d == nil })
	isMissing := func(file *chart.File) bool { return file == nil }
	c.Templates, c.Files = slices.DeleteFunc(c.Templates, isMissing), slices.DeleteFunc(c.Files, isMissing)
	return &Chart{c}
}

// MarshalJSON writes the chart as a release's record holds it.
func (c *Chart) MarshalJSON() ([]byte, error) { return json.Marshal(c.chart) }

// Archive returns what `helm package` would write.
func (c *Chart) Archive() ([]byte, error) {
	scratch, err := os.MkdirTemp("", "chart")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path, err := chartutil.Save(c.chart, scratch)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Name returns the chart's name.
func (c *Chart) Name() string { return c.chart.Name() }

// Version returns the chart's version.
func (c *Chart) Version() string { return c.chart.Metadata.Version }

// Label returns the name and version as `helm list` shows them.
func (c *Chart) Label() string { return c.Name() + "-" + c.Version() }

// IsDeprecated reports whether Chart.yaml marks the chart as deprecated.
func (c *Chart) IsDeprecated() bool { return c.chart.Metadata.Deprecated }

// Defaults returns the values in the chart's own values.yaml.
func (c *Chart) Defaults() map[string]any { return c.chart.Values }

// SetDefaults replaces the chart's default values.
func (c *Chart) SetDefaults(values map[string]any) { c.chart.Values = values }

// Subcharts returns the charts in the chart's charts/ folder.
func (c *Chart) Subcharts() (subcharts []*Chart) {
	for _, subchart := range c.chart.Dependencies() {
		subcharts = append(subcharts, &Chart{subchart})
	}
	return subcharts
}

// SetSubcharts replaces the chart's subcharts.
func (c *Chart) SetSubcharts(subcharts []*Chart) {
	c.chart.SetDependencies()
	for _, subchart := range subcharts {
		c.chart.AddDependency(subchart.chart)
	}
}

// WithSubcharts returns the chart and all charts below it.
func (c *Chart) WithSubcharts() []*Chart {
	all := []*Chart{c}
	for _, subchart := range c.Subcharts() {
		all = append(all, subchart.WithSubcharts()...)
	}
	return all
}

// Templates yields the text of each template of the chart and its subcharts, with a name such as
// templates/service.yaml.
func (c *Chart) Templates() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, each := range c.WithSubcharts() {
			for _, template := range each.chart.Templates {
				if !yield(template.Name, string(template.Data)) {
					return
				}
			}
		}
	}
}

// Files yields the content of each file that templates can read, in the chart and its subcharts. Files in
// crds/ are left out.
func (c *Chart) Files() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, each := range c.WithSubcharts() {
			for _, file := range each.chart.Files {
				if !strings.HasPrefix(file.Name, "crds/") && !yield(file.Data) {
					return
				}
			}
		}
	}
}

// CRDs returns the files in the crds/ folders of the chart and its subcharts, as a manifest.
func (c *Chart) CRDs() string {
	var manifest strings.Builder
	for _, crd := range c.chart.CRDObjects() {
		manifest.WriteString(Document(crd.Filename, string(crd.File.Data)))
	}
	return manifest.String()
}

// CheckInstallable returns an error for a library chart, and for a chart that lacks a dependency.
func (c *Chart) CheckInstallable() error {
	if kind := c.chart.Metadata.Type; kind != "" && kind != "application" {
		return fmt.Errorf("%s is a %s chart, which cannot be installed", c.Name(), kind)
	}
	var missing []string
	for _, wanted := range c.Dependencies() {
		if !slices.ContainsFunc(c.Subcharts(), func(present *Chart) bool { return present.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s depends on %s, missing in its charts/ folder: set dependency_update, or run `helm dependency build`",
			c.Name(), strings.Join(missing, ", "))
	}
	return nil
}

// Clone returns a copy of c that [Chart.Render] can change without affecting c. copyValues must return a deep
// copy of the defaults. editTemplate returns a template's text for the copy, and whether the copy includes
// that template.
func (c *Chart) Clone(copyValues func(map[string]any) map[string]any, editTemplate func(name, text string) (string, bool)) *Chart {
	copied, metadata := *c.chart, *c.chart.Metadata
	copied.Metadata, copied.Values = &metadata, copyValues(c.chart.Values)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	copied.Templates = slices.Clone(c.chart.Templates)[:0]
	for _, template := range c.chart.Templates {
		if text, keep := editTemplate(template.Name, string(template.Data)); keep {
			copied.Templates = append(copied.Templates, &chart.File{Name: template.Name, Data: []byte(text)})
		}
	}
	copied.SetDependencies()
	for _, subchart := range c.Subcharts() {
		copied.AddDependency(subchart.Clone(copyValues, editTemplate).chart)
	}
	return &Chart{&copied}
}
