package charts

import (
	"context"
	"fmt"
	"path"
	"strings"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube"
)

// A Template holds the options of `helm template`.
type Template struct {
	Name, Namespace string
	// KubeVersion is, if empty, the version that the linked Kubernetes client belongs to.
	KubeVersion string
	CRDs, Hooks bool
	// Only holds patterns for paths within the chart.
	Only []string
}

// A Document is one YAML document and the file that it came from.
type Document struct{ Source, Text string }

// Render renders the chart and values of in without a cluster.
func (t Template) Render(ctx context.Context, in Input) ([]Document, error) {
	if err := sdk.ValidateReleaseName(t.Name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", t.Name, err)
	}
	capabilities, err := sdk.OfflineCapabilities(t.KubeVersion)
	if err != nil {
		return nil, fmt.Errorf("invalid option kube_version: %w", err)
	}
	in.Capabilities = func() (sdk.Capabilities, error) { return capabilities, nil }
	in.Release = sdk.Release{Name: t.Name, Namespace: t.Namespace, Revision: 1, IsInstall: true}
	rendering, err := Render(ctx, in)
	if err == nil {
		err = CheckNumbers(ctx, in, rendering)
	}
	if err != nil {
		return nil, err
	}

	manifest := rendering.Manifest
	if t.CRDs {
		manifest = rendering.Chart.CRDs() + manifest
	}
	if manifest != "" {
		manifest = strings.TrimSpace(manifest) + "\n"
	}
	if t.Hooks {
		manifest += sdk.HookManifest(rendering.Hooks)
	}
	return t.choose(split(manifest))
}

// split takes a manifest apart where a new source is named, which keeps a file of CRDs whole.
func split(manifest string) []Document {
	const opening = "---\n# Source: "
	var documents []Document
	for _, part := range strings.Split(manifest, opening)[1:] {
		documents = append(documents, Document{Source: kube.Source(opening + part), Text: opening + part})
	}
	return documents
}

func (t Template) choose(documents []Document) ([]Document, error) {
	if len(t.Only) == 0 {
		return documents, nil
	}
	var chosen []Document
	for _, pattern := range t.Only {
		before := len(chosen)
		for _, d := range documents {
			_, inChart, _ := strings.Cut(d.Source, "/")
			if matches, _ := path.Match(pattern, inChart); matches {
				chosen = append(chosen, Document{d.Source, strings.TrimSpace(d.Text) + "\n"})
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("could not find template %s in the chart, or it renders to nothing", pattern)
		}
	}
	return chosen, nil
}
