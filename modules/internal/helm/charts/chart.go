// Package charts identifies and renders Helm charts. It leaves the charts that it is given as they are.
package charts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"gantry.deploy/modules/internal/helm/values"
)

// Digest identifies a chart's content, subcharts included. A folder and its archive have the same.
//
// Releases store it, so a change to what goes in needs a new format of their mark.
func Digest(c *chart.Chart) string {
	var subcharts []string
	for _, subchart := range c.Dependencies() {
		subcharts = append(subcharts, Digest(subchart))
	}
	slices.Sort(subcharts)
	defaults := c.Values
	if len(defaults) == 0 {
		defaults = nil
	}
	return Hash([]any{OwnDigest(c), defaults, subcharts})
}

// OwnDigest identifies a chart's metadata and files, without its values and subcharts.
func OwnDigest(c *chart.Chart) string {
	files := map[string][]byte{"values.schema.json": c.Schema}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		if file.Name != "requirements.lock" { // It holds the time at which it was made.
			files[file.Name] = append([]byte{}, file.Data...)
		}
	}
	return Hash([]any{c.Metadata, files})
}

// Hash returns the SHA-256 of a value as JSON.
func Hash(value any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(value) // Charts and values hold only what JSON has.
	return hex.EncodeToString(sum.Sum(nil))
}

// Label returns the name and version as `helm list` shows them.
func Label(metadata *chart.Metadata) string { return metadata.Name + "-" + metadata.Version }

// CheckInstallable refuses a library, and a chart that lacks a dependency.
func CheckInstallable(c *chart.Chart) error {
	if kind := c.Metadata.Type; kind != "" && kind != "application" {
		return fmt.Errorf("%s is a %s chart, which cannot be installed", c.Name(), kind)
	}
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(present *chart.Chart) bool { return present.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s depends on %s, missing in its charts/ folder: set dependency_update, or run `helm dependency build`",
			c.Name(), strings.Join(missing, ", "))
	}
	return nil
}

// clone copies all that the SDK changes while it renders, passing templates and values through edit.
func clone(c *chart.Chart, edit func(string) string) *chart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata, copied.Values = &metadata, values.Edit(c.Values, edit)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	copied.Templates = slices.Clone(c.Templates)
	for i, template := range c.Templates {
		copied.Templates[i] = &chart.File{Name: template.Name, Data: []byte(edit(string(template.Data)))}
	}
	copied.SetDependencies()
	for _, subchart := range c.Dependencies() {
		copied.AddDependency(clone(subchart, edit))
	}
	return &copied
}
