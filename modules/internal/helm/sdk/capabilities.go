package sdk

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"
)

var errWithheld = errors.New("the chart reads the cluster's capabilities, and was given none")

// HasKubeVersion reports whether Chart.yaml limits the chart to some versions of Kubernetes.
func (c *Chart) HasKubeVersion() bool { return c.chart.Metadata.KubeVersion != "" }

// capabilities returns .Capabilities for a cluster, or fails if the chart is not meant for that.
func (c *Chart) capabilities(cluster *Capabilities) (*chartutil.Capabilities, error) {
	switch wanted := c.chart.Metadata.KubeVersion; {
	case cluster == nil && c.HasKubeVersion():
		return nil, errWithheld
	case cluster == nil:
		return nil, nil
	case c.HasKubeVersion() && !InRange(wanted, cluster.Version):
		return nil, fmt.Errorf("the chart requires kubeVersion %s, which Kubernetes %s is not", wanted, cluster.Version)
	}
	capabilities := &chartutil.Capabilities{
		KubeVersion: chartutil.KubeVersion{Version: cluster.Version, Major: cluster.Major, Minor: cluster.Minor},
		APIVersions: slices.Clone(cluster.APIs),
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}
	capabilities.HelmVersion.Version = cmp.Or(linkedVersion("helm.sh/helm/v3"), capabilities.HelmVersion.Version)
	return capabilities, nil
}

// withheld stands in for .Capabilities. It has no fields, so a template that reads one fails. A template can also print
// it as a part of its whole scope, as with `toYaml .`, and it is called then. It is a function so that deepCopy keeps it.
type withheld func()

func (w withheld) String() string {
	w()
	return ""
}

func (w withheld) MarshalText() ([]byte, error) { return []byte(w.String()), nil }
