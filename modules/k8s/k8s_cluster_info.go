package main

import (
	"context"
	"runtime/debug"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

var clusterInfoModule = moduleutil.Define(moduleutil.Info{
	Name:        "k8s_cluster_info",
	Group:       group,
	Summary:     "Read a cluster's version and the APIs that it serves",
	Description: []string{"It takes the options of `kubernetes.core.k8s_cluster_info`."},
	ReadOnly:    true,
}, runClusterInfo)

type clusterInfoOptions struct {
	// Has no effect, since the cluster is always asked.
	InvalidateCache bool `default:"true"`
	access.Connection
}

type clusterInfo struct {
	// The kinds by API version, as in `apis['apps/v1'].Deployment`. Each has `name`, `singular_name`, `short_names`, `categories`,
	// `namespaced` and `preferred`. In a check run, they are as the CRDs of earlier tasks would leave them.
	APIs map[string]map[string]kube.API `json:"apis"`
	// How the cluster is reached.
	Connection kube.Settings `json:"connection"`
	// The versions at both ends.
	Version versions `json:"version"`
}

type versions struct {
	// That of the client library, client-go.
	Client string `json:"client"`
	// That of the API server, under the key `kubernetes`, with keys such as `gitVersion`.
	Server map[string]any `json:"server"`
}

func runClusterInfo(ctx context.Context, task *moduleutil.Task, o clusterInfoOptions) (info clusterInfo, err error) {
	client, err := o.Connect(task)
	if err != nil {
		return info, err
	}
	info.Version.Client = clientVersion()
	err = parallel.Do(ctx,
		func(ctx context.Context) (err error) {
			info.APIs, err = client.Discovery.APIs(ctx)
			return err
		},
		func(ctx context.Context) (err error) {
			info.Version.Server, err = serverVersion(ctx, client.Discovery)
			return err
		},
	)
	if err == nil {
		info.Connection, err = client.Connection.Settings()
	}
	returnReason(task, err)
	return info, err
}

// serverVersion returns the cluster's version in kubernetes.core's form.
func serverVersion(ctx context.Context, discovery *kube.Discovery) (map[string]any, error) {
	version, err := discovery.Version(ctx)
	return map[string]any{"kubernetes": version}, err
}

func clientVersion() string {
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "k8s.io/client-go" {
			return strings.TrimPrefix(module.Version, "v")
		}
	}
	return ""
}
