package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

var templateModule = moduleutil.Define(moduleutil.Info{
	Name:    "helm_template",
	Summary: "Render a Helm chart without a cluster",
	Description: []string{
		"Returns what `helm template` prints, in check mode too, or writes it to files. It takes the options of " +
			"`kubernetes.core.helm_template`.",
	},
}, runTemplate)

type templateOptions struct {
	Source sources.Options `option:"inline"`
	Values values.Options  `option:"inline"`
	// The release name that templates see.
	ReleaseName string `aliases:"name" default:"release-name"`
	// The namespace that templates see. If omitted, that of the kubeconfig's current context, or `default`.
	ReleaseNamespace string `env:"HELM_NAMESPACE"`
	// The Kubernetes version that templates see. If omitted, the newest that this module knows.
	KubeVersion string
	// Whether to leave out the chart's hooks.
	DisableHook bool `default:"false"`
	// Whether to include the chart's `crds/` folder.
	IncludeCRDs bool `name:"include_crds" default:"false"`
	// The templates to show, as paths or patterns within the chart. All if omitted.
	ShowOnly []string
	// A folder to write a file for each template to. The task is changed only if a file is.
	OutputDir string `option:"path"`
	ProgramOptions
}

type templateResult struct {
	// The helm command that comes closest to the task, without its values and credentials. It is not run.
	Command string `json:"command"`
	// The manifest, with the data of Secrets not masked. With `output_dir`, a line for each file.
	Stdout string `json:"stdout"`
	// Always empty.
	Stderr string `json:"stderr"`
	// 0, or 1 if the task failed.
	RC int `json:"rc"`
}

func runTemplate(ctx context.Context, task *moduleutil.Task, o templateOptions) (templateResult, error) {
	sources.MaskURLs(task, o.Source.ChartRef, o.Source.ChartRepoURL)
	result := templateResult{Command: command("template", o.ReleaseName, o.Source.ChartRef, flag("namespace", o.ReleaseNamespace),
		flag("repo", o.Source.ChartRepoURL), flag("version", o.Source.ChartVersion), flag("output-dir", o.OutputDir),
		flag("no-hooks", o.DisableHook), flag("include-crds", o.IncludeCRDs))}
	var err error
	if result.Stdout, err = o.render(ctx, task); err != nil {
		result.RC = 1
	}
	return result, err
}

func (o templateOptions) render(ctx context.Context, task *moduleutil.Task) (stdout string, err error) {
	input, err := loadInput(ctx, sources.Finder{Options: o.Source, Task: task}, o.Values)
	if err != nil {
		return "", err
	}
	if err := charts.CheckInstallable(input.Chart); err != nil {
		return "", err
	}
	documents, err := charts.Template{
		Name: o.ReleaseName, Namespace: cmp.Or(o.ReleaseNamespace, kube.DefaultNamespace()), KubeVersion: o.KubeVersion,
		CRDs: o.IncludeCRDs, Hooks: !o.DisableHook, Only: o.ShowOnly,
	}.Render(ctx, input)
	if err != nil {
		charts.ConcealSuspects(task, input.Chart, input.Values)
		return "", fmt.Errorf("cannot render %s: %w", input.Chart.Name(), err)
	}
	if o.OutputDir != "" {
		origin := []any{charts.Digest(input.Chart), input.Values, o.ReleaseName, o.ReleaseNamespace, o.KubeVersion}
		return charts.WriteFiles(task, o.OutputDir, documents, origin)
	}
	var manifest strings.Builder
	for _, document := range documents {
		manifest.WriteString(document.Text)
	}
	_, err = task.Review(moduleutil.Plan{})
	return manifest.String(), err
}
