// Package sdk is the only package that imports Helm's SDK, and none of the SDK's types leave it.
// Moving to another major version of Helm is a change to this package alone.
//
// It takes from the SDK what must match Helm to the letter: loading charts, merging values and
// rendering templates.
package sdk

import (
	"cmp"
	"runtime/debug"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/releaseutil"
)

// ConfigPath returns the path of a file in Helm's configuration folder.
func ConfigPath(name string) string { return helmpath.ConfigPath(name) }

// CachePath returns the path of a file in Helm's cache folder.
func CachePath(name string) string { return helmpath.CachePath(name) }

// DataPath returns the path of a file in Helm's data folder.
func DataPath(name string) string { return helmpath.DataPath(name) }

// ValidateReleaseName returns an error for a name that Helm does not accept.
func ValidateReleaseName(name string) error { return chartutil.ValidateReleaseName(name) }

// InRange reports whether a version fits a range such as ^1.2.
func InRange(constraint, version string) bool {
	return chartutil.IsCompatibleRange(constraint, version)
}

// UninstallRank returns a kind's place in the order of removal. Custom kinds come first, while their
// operators still run.
func UninstallRank(kind string) int { return slices.Index(releaseutil.UninstallOrder, kind) }

// Capabilities holds the fields of .Capabilities in templates.
type Capabilities struct {
	// Version is the Kubernetes version, such as v1.34.3, and Major and Minor are its first two numbers.
	Version, Major, Minor string
	APIs                  []string
}

// OfflineCapabilities returns the capabilities that `helm template` assumes for a Kubernetes version. If
// version is empty, it uses that of the linked Kubernetes client.
func OfflineCapabilities(version string) (Capabilities, error) {
	linked := strings.Replace(linkedVersion("k8s.io/client-go"), "v0.", "v1.", 1)
	parsed, err := chartutil.ParseKubeVersion(cmp.Or(version, linked, chartutil.DefaultCapabilities.KubeVersion.Version))
	if err != nil {
		return Capabilities{}, err
	}
	return Capabilities{parsed.Version, parsed.Major, parsed.Minor, chartutil.DefaultVersionSet}, nil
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
