// Package storage reads and writes the records in which Helm keeps the revisions of a release.
package storage

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube"
)

const (
	// maxPackedBytes is what a Secret or ConfigMap holds.
	maxPackedBytes   = 1 << 20
	maxUnpackedBytes = 100 << 20
)

// A Status is the state of a revision.
type Status string

// The states, in Helm's words.
const (
	Deployed        Status = "deployed"
	Superseded      Status = "superseded"
	Failed          Status = "failed"
	Uninstalling    Status = "uninstalling"
	Uninstalled     Status = "uninstalled"
	PendingInstall  Status = "pending-install"
	PendingUpgrade  Status = "pending-upgrade"
	PendingRollback Status = "pending-rollback"
)

// IsPending reports whether an install, upgrade or rollback has claimed the revision.
func (s Status) IsPending() bool { return strings.HasPrefix(string(s), "pending-") }

// ServerSideApply is the ApplyMethod of a revision that was applied server-side.
const ServerSideApply = "ssa"

// A Record is one revision as Helm stores it. Chart and Config stay as they were read, which is
// fast and keeps what a newer Helm put there.
type Record struct {
	Name      string          `json:"name"`
	Info      Info            `json:"info"`
	Chart     json.RawMessage `json:"chart,omitempty"`
	Config    json.RawMessage `json:"config,omitempty"`
	Manifest  string          `json:"manifest,omitempty"`
	Hooks     []*sdk.Hook     `json:"hooks,omitempty"`
	Version   int             `json:"version"`
	Namespace string          `json:"namespace"`
	// ApplyMethod is the field in which Helm 4 records a server-side apply.
	ApplyMethod string          `json:"apply_method,omitempty"`
	RawMark     json.RawMessage `json:"gantry,omitempty"`

	// stored is the object that holds the record, or nil before it is written.
	stored kube.Object
	labels map[string]string
}

// Info holds a revision's status, times, description and notes.
type Info struct {
	FirstDeployed sdk.Time `json:"first_deployed"`
	LastDeployed  sdk.Time `json:"last_deployed"`
	Deleted       sdk.Time `json:"deleted"`
	Description   string   `json:"description,omitempty"`
	Status        Status   `json:"status,omitempty"`
	Notes         string   `json:"notes,omitempty"`
}

func unpack(packed string) (*Record, error) {
	data, err := base64.StdEncoding.DecodeString(packed)
	if err != nil {
		return nil, err
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil { // Early Helm 3 did not compress.
		data, err = io.ReadAll(io.LimitReader(unzipped, maxUnpackedBytes+1))
		if err != nil {
			return nil, err
		}
	}
	if len(data) > maxUnpackedBytes {
		return nil, fmt.Errorf("it unpacks to more than the limit of %d bytes", maxUnpackedBytes)
	}
	rec := &Record{}
	if err := json.Unmarshal(data, rec); err != nil {
		return nil, err
	}
	if rec.Version == 0 || rec.Info.Status == "" || slices.Contains(rec.Hooks, nil) {
		return nil, errors.New("it holds no release")
	}
	return rec, nil
}

func (rec *Record) pack() (string, error) {
	var packed strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &packed)
	zipper := gzip.NewWriter(encoder)
	err := errors.Join(json.NewEncoder(zipper).Encode(rec), zipper.Close(), encoder.Close())
	return packed.String(), err
}

// Is reports whether rec is not nil and has that status.
func (rec *Record) Is(status Status) bool { return rec != nil && rec.Info.Status == status }

// IsPlanned reports whether a record that was read comes from an earlier task's plan, and not from the
// cluster.
func (rec *Record) IsPlanned() bool { return rec != nil && rec.stored == nil }

// IsInstall reports whether an install made the revision. An upgrade or a rollback keeps the time of the
// first deployment, so only an install has the same time for the first and the last.
func (rec *Record) IsInstall() bool {
	return !rec.Info.FirstDeployed.IsZero() && rec.Info.FirstDeployed.Equal(rec.Info.LastDeployed.Time)
}

// UID returns the UID of the Secret or ConfigMap that holds the record.
func (rec *Record) UID() string { return rec.stored.UID() }

// InheritLabels gives rec the labels that `helm --labels` put on an earlier revision.
func (rec *Record) InheritLabels(from *Record) {
	rec.labels = map[string]string{}
	for key, value := range from.labels {
		if key != "modifiedAt" {
			rec.labels[key] = value
		}
	}
}

// Values returns the user's values for comparisons and results. Numbers are json.Number, so they keep every
// digit.
func (rec *Record) Values() map[string]any {
	values := map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(rec.Config))
	decoder.UseNumber()
	err := decoder.Decode(&values)
	if err != nil || values == nil {
		return map[string]any{}
	}
	return values
}

// TemplateValues returns the user's values as Helm reads them back for templates.
func (rec *Record) TemplateValues() (values map[string]any) {
	_ = json.Unmarshal(rec.Config, &values) // A release without values has no Config.
	return values
}

// LoadChart returns the stored chart, which has no subcharts.
func (rec *Record) LoadChart() *sdk.Chart { return sdk.StoredChart(rec.Chart) }

// Metadata holds the fields of a chart that `helm list` shows.
type Metadata struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
}

// Label returns the name and the version, joined with a hyphen.
func (m Metadata) Label() string { return m.Name + "-" + m.Version }

// Metadata returns the stored chart's metadata. It is cheaper than [Record.LoadChart].
func (rec *Record) Metadata() Metadata {
	var chart struct{ Metadata Metadata }
	_ = json.Unmarshal(rec.Chart, &chart)
	return chart.Metadata
}

// Age returns the time since the record's operation began.
func (rec *Record) Age() time.Duration {
	began := rec.Info.LastDeployed
	if rec.Is(Uninstalling) && !rec.Info.Deleted.IsZero() {
		began = rec.Info.Deleted
	}
	return max(time.Since(began.Time), 0).Truncate(time.Second)
}
