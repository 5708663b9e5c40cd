package main

import (
	"context"
	"errors"
	"time"

	"gantry.deploy/modules/internal/helm/releases"
	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

var helmModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "helm",
	Group:   group,
	Summary: "Install, upgrade or remove a Helm release",
	Description: []string{
		"Upgrades when the chart's content, the merged values or the post-renderer's effect differ from the last " +
			"revision's, or when that revision is not deployed. Otherwise it writes nothing.",
		"It needs no helm program, and the helm program sees its releases as its own. It takes the options of " +
			"`kubernetes.core.helm`, and those of Ansible 2.4's `helm`.",
	},
}, runHelm), undoRelease)

type helmOptions struct {
	// The release's name.
	ReleaseName string `aliases:"name" option:"required"`
	// The release's namespace. It is required, except in a task written for Ansible 2.4.
	ReleaseNamespace string `aliases:"namespace"`
	// Whether the release is to exist. `purged` is Ansible 2.4's word for `absent` with `purge`.
	ReleaseState string `aliases:"state" default:"present" choices:"present,absent,purged"`

	Source sources.Options `option:"inline"`
	Values values.Options  `option:"inline"`
	// Whether an upgrade drops the values of earlier revisions. It does unless `reuse_values` or
	// `reset_then_reuse_values` is set. If false, they are kept when the task gives no values at all.
	ResetValues *bool
	// Whether an upgrade merges the task's values into those of the deployed revision, and keeps that
	// revision's chart defaults. Only `reset_values: true` overrules it.
	ReuseValues bool
	// Like `reuse_values`, but with the new chart's defaults.
	ResetThenReuseValues bool `default:"false"`
	// A program that gets the manifest on stdin and prints the one to apply. It runs on every task,
	// in check mode too, to tell whether its effect has changed.
	PostRenderer string `option:"path"`
	// Whether to skip checking the values against the chart's schema.
	SkipSchemaValidation bool `default:"false"`
	// What to do with the chart's `crds/` folder. With `create`, an install creates those that are missing, as Helm does,
	// and the plan of a new revision names those that differ. `upgrade` writes all that differ, before the other objects.
	CRDs releases.CRDPolicy `name:"crds" default:"create"`
	// Whether to leave out the chart's `crds/` folder.
	SkipCRDs bool `name:"skip_crds" default:"false"`
	// Whether an install creates the namespace if it is missing.
	CreateNamespace bool `default:"false"`
	// Whether to take over existing objects that are not this release's, where the task would fail.
	TakeOwnership bool `default:"false"`
	// Whether a release whose last revision failed is installed again rather than upgraded.
	Replace bool `default:"false"`
	// Whether to roll back an upgrade that fails, and to remove an install that fails. It implies `wait`.
	Atomic bool `default:"false"`
	// Whether to run the chart's tests after an install or upgrade, which fails with them. It implies `wait`.
	RunTests bool `default:"false"`
	// What to do about objects that were edited or deleted by hand. `report` returns them and warns.
	// `repair` also restores them, without a new revision if nothing else changed.
	Drift releases.DriftPolicy `default:"ignore"`
	// Whether a removal also deletes the release's history. It does if omitted, except in a task
	// written for Ansible 2.4.
	Purge *bool
	// The older name of `timeout`.
	WaitTimeout *time.Duration `excludes:"timeout" option:"pacing" deprecated:"Use timeout instead."`

	RolloutOptions
	Connection kube.Options `option:"inline"`
	ProgramOptions
	TillerOptions
}

type helmResult struct {
	// The last revision after the task, or null if there is none: `name`, `namespace`, `revision`,
	// `updated`, `status`, `chart`, `app_version`, and its values as `release_values` and `values`.
	// Secrets among the values are not masked, so a failed task returns null for both.
	//
	// In check mode it holds only `release_values` and `values`, each with `current` and `declared`.
	Status any `json:"status"`
	// One entry for each port of the release's live Services, and for each rule of its Ingresses.
	Endpoints []kube.Endpoint `json:"endpoints"`
	// The objects that were found edited or deleted by hand. It is empty with `drift: ignore`.
	Drift []releases.Drifted `json:"drift"`
	Transcript
}

func runHelm(ctx context.Context, task *moduleutil.Task, o helmOptions) (result helmResult, err error) {
	result.Endpoints, result.Drift = []kube.Endpoint{}, []releases.Drifted{}
	var outcome releases.Outcome
	defer func() {
		if o.ReleaseState == "present" && outcome.Found.IsInstalled() {
			returnStderr(task, "UPGRADE FAILED: ", err)
		} else {
			returnStderr(task, "", err)
		}
	}()
	finder := sources.Finder{Task: task}
	if err := o.translateTiller(task, &finder); err != nil {
		return result, err
	}
	if err := o.check(); err != nil {
		return result, err
	}
	finder.Options = o.Source
	sources.MaskURLs(task, o.Source.ChartRef, o.Source.ChartRepoURL)
	result.Command = o.command()
	release, err := releases.Open(ctx, task, o.Connection, o.ReleaseName, o.ReleaseNamespace)
	if err != nil {
		return result, err
	}

	if o.ReleaseState == "present" {
		outcome, err = o.deploy(ctx, release, finder)
	} else {
		outcome, err = release.Remove(ctx, o.options(), o.keepsHistory())
	}
	result.Status, result.Drift = outcome.After.Status(), append(result.Drift, outcome.Found.Drift...)
	switch {
	case err != nil:
		result.Status = outcome.After.Status().WithoutValues()
		return result, err
	case task.CheckMode:
		result.Status = checkStatus(outcome.After.Status(), outcome.Found.Values)
	case task.Changed():
		result.Stdout = outcome.After.Report()
	}
	result.Endpoints = outcome.After.Endpoints(ctx)
	return result, nil
}

func (o *helmOptions) check() error {
	if o.WaitTimeout != nil {
		o.Timeout = o.WaitTimeout
	}
	if o.ReleaseNamespace == "" {
		return errors.New("invalid option release_namespace: is required")
	}
	if o.SkipCRDs && o.CRDs == releases.UpgradeCRDs {
		return errors.New("skip_crds leaves the CRDs out, so it cannot go with crds: upgrade")
	}
	return o.RolloutOptions.check()
}

func (o *helmOptions) keepsHistory() bool {
	return o.ReleaseState == "absent" && o.Purge != nil && !*o.Purge
}

func (o *helmOptions) deploy(ctx context.Context, release *releases.Release, finder sources.Finder) (releases.Outcome, error) {
	if err := finder.Check(); err != nil {
		return releases.Outcome{}, err
	}
	release.Prefetch(ctx)
	in, err := loadInput(ctx, finder, o.Values, release.StandIns)
	if err != nil {
		return releases.Outcome{}, err
	}
	outcome, err := release.Deploy(ctx, releases.Spec{
		Chart: in.chart, Update: in.update, Values: in.values, Misread: in.misread, ValuesFiles: in.valuesFiles,
		Reuse: o.reuse(), PostRenderer: o.PostRenderer, Drift: o.Drift, CRDs: o.CRDs,
		CreateNamespace: o.CreateNamespace, SkipCRDs: o.SkipCRDs, SkipSchemaValidation: o.SkipSchemaValidation,
		TakeOwnership: o.TakeOwnership, Reinstall: o.Replace, Atomic: o.Atomic, RunTests: o.RunTests,
	}, o.options())
	if err == nil {
		in.update.Cache(ctx, finder.Task)
	}
	return outcome, err
}

func (o *helmOptions) reuse() values.Reuse {
	switch {
	case o.ResetValues != nil && *o.ResetValues:
		return values.Reset
	case o.ReuseValues:
		return values.ReuseAll
	case o.ResetThenReuseValues:
		return values.ResetThenReuse
	case o.ResetValues != nil:
		return values.ReuseIfNoneGiven
	}
	return values.Reset
}

func (o *helmOptions) command() string {
	if o.ReleaseState != "present" {
		return command("uninstall", o.ReleaseName, flag("namespace", o.ReleaseNamespace),
			flag("keep-history", o.keepsHistory()), flag("wait", o.Wait), flag("no-hooks", o.DisableHook))
	}
	return command("upgrade", "--install", o.ReleaseName, o.Source.ChartRef, flag("namespace", o.ReleaseNamespace),
		flag("repo", o.Source.ChartRepoURL), flag("version", o.Source.ChartVersion),
		flag(string(o.reuse())+"-values", o.reuse() != values.ReuseIfNoneGiven), flag("wait", o.Wait), flag("atomic", o.Atomic),
		flag("force", o.Force), flag("server-side", o.ServerSide), flag("force-conflicts", o.ForceConflicts),
		flag("no-hooks", o.DisableHook), flag("create-namespace", o.CreateNamespace))
}

func checkStatus(current *releases.Status, declared map[string]any) map[string]any {
	both := map[string]any{"current": map[string]any{}, "declared": map[string]any{}}
	if current != nil {
		both["current"] = current.Values
	}
	if declared != nil {
		both["declared"] = declared
	}
	return map[string]any{"release_values": both, "values": both}
}
