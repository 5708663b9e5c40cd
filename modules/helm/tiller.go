package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/moduleutil"
)

// TillerOptions holds the options that only Ansible 2.4's helm module has.
type TillerOptions struct {
	// The chart, as Ansible 2.4 names it.
	Chart *tillerChart `excludes:"chart_ref"`
	// Tiller's port in Ansible 2.4. It has no effect.
	Port *int
	// Whether a removal skips the chart's hooks, as in Ansible 2.4.
	DisableHooks *bool
}

type tillerChart struct {
	// The chart's name in its repository.
	Name string
	// The chart's version in its repository.
	Version string
	// Where the chart is.
	Source tillerSource `option:"required"`
}

type tillerSource struct {
	// The kind of `location`. For `git`, the target needs the git program.
	Type string `option:"required" choices:"repo,directory,git"`
	// The URL of the chart repository or git repository, or the path of the folder.
	Location string `option:"required,path"`
	// The git branch, tag or commit. The default branch if omitted.
	Reference string
	// The chart's folder within the git repository.
	Path string
	// The chart's folder within `location`, or within `path`.
	Subpath string
	// HTTP headers for the chart repository.
	Headers map[string]string `option:"secret"`
}

var localHosts = []string{"localhost", "127.0.0.1", "::1"}

func (o *helmOptions) isForTiller() bool {
	return o.Chart != nil || o.Port != nil || o.DisableHooks != nil || o.ReleaseState == "purged" || o.Connection.Host == "localhost"
}

// translateTiller puts a task that was written for Ansible 2.4 in today's options.
func (o *helmOptions) translateTiller(task *moduleutil.Task, finder *sources.Finder) error {
	if !o.isForTiller() {
		return nil
	}
	// Tiller was never named by a URL, so one that is comes from module_defaults or the environment.
	switch host := o.Connection.Host; {
	case slices.Contains(localHosts, host), host == "" && o.Port != nil:
		task.Warnf("Helm has no Tiller any more, so host and port are ignored and the kubeconfig says which cluster is used.")
		o.Connection.Host = ""
	case host != "" && (o.Port != nil || !strings.Contains(host, "://")):
		return fmt.Errorf("host %s is taken for a Tiller, which Helm no longer has, and nothing tells which cluster it served. "+
			"Remove host and port, and name the cluster with kubeconfig and context", host)
	}
	if o.ReleaseNamespace == "" && o.ReleaseState != "present" {
		task.Warnf("Tiller found a release in any namespace, but this task looks in default only. Give it a namespace.")
	}
	o.ReleaseNamespace = cmp.Or(o.ReleaseNamespace, "default")
	o.Purge = cmp.Or(o.Purge, new(false))
	if o.ReleaseState != "present" && o.DisableHooks != nil {
		o.DisableHook = o.DisableHook || *o.DisableHooks
	}
	if o.Chart == nil {
		return nil
	}
	switch source := o.Chart.Source; source.Type {
	case "repo":
		if o.Chart.Name == "" || source.Subpath != "" {
			return errors.New("invalid option chart: one from a repo needs a name, and has no subpath")
		}
		o.Source.ChartRef, o.Source.ChartVersion, o.Source.ChartRepoURL = o.Chart.Name, o.Chart.Version, source.Location
		finder.Headers = source.Headers
	case "directory":
		folder, err := filepath.Abs(filepath.Join(source.Location, source.Subpath))
		o.Source.ChartRef = folder
		return err
	case "git":
		o.Source.ChartRef = filepath.Join(source.Path, source.Subpath)
		finder.Git = &sources.Git{URL: source.Location, Reference: source.Reference}
	}
	return nil
}
