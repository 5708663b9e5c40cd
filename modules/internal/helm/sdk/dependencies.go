package sdk

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"
)

// A Dependency is an entry of dependencies in Chart.yaml.
type Dependency struct{ Name, Version, Repository string }

// Dependencies returns the dependencies that Chart.yaml declares.
func (c *Chart) Dependencies() (declared []Dependency) {
	for _, d := range c.chart.Metadata.Dependencies {
		declared = append(declared, Dependency{d.Name, d.Version, d.Repository})
	}
	return declared
}

// LockFile returns the name and content of the file that pins the chart's subcharts, with the digest
// that `helm dependency build` checks. The content is nil if the chart has that lock already.
func (c *Chart) LockFile(repositoryURL func(Dependency) string) (name string, content []byte, err error) {
	var declared, locked []*chart.Dependency
	for i, d := range c.Dependencies() {
		resolved := *c.chart.Metadata.Dependencies[i]
		resolved.Repository = repositoryURL(d)
		pinned := &chart.Dependency{Name: d.Name, Repository: resolved.Repository, Version: d.Version}
		for _, subchart := range c.Subcharts() {
			if d.Repository != "" && subchart.Name() == d.Name && InRange(d.Version, subchart.Version()) {
				pinned.Version = subchart.Version()
			}
		}
		declared, locked = append(declared, &resolved), append(locked, pinned)
	}
	basis, err := json.Marshal([][]*chart.Dependency{declared, locked})
	if err != nil {
		return "", nil, err
	}
	name = "Chart.lock"
	if c.chart.Metadata.APIVersion == chart.APIVersionV1 {
		name = "requirements.lock"
	}
	lock := chart.Lock{Generated: time.Now(), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(basis)), Dependencies: locked}
	if c.chart.Lock != nil && c.chart.Lock.Digest == lock.Digest {
		return name, nil, nil
	}
	content, err = yaml.Marshal(lock)
	return name, content, err
}
