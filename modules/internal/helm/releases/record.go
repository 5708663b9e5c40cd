package releases

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/kube"
)

const (
	// maxPackedBytes is what a Secret or ConfigMap holds.
	maxPackedBytes   = 1 << 20
	maxUnpackedBytes = 100 << 20
)

// A record is one revision as Helm stores it. Chart and Config stay as they were read, which is
// fast and keeps what a newer Helm put there.
type record struct {
	Name      string          `json:"name"`
	Info      release.Info    `json:"info"`
	Chart     json.RawMessage `json:"chart,omitempty"`
	Config    json.RawMessage `json:"config,omitempty"`
	Manifest  string          `json:"manifest,omitempty"`
	Hooks     []*release.Hook `json:"hooks,omitempty"`
	Version   int             `json:"version"`
	Namespace string          `json:"namespace"`
	// ApplyMethod is Helm 4's, and is "ssa" for server-side apply.
	ApplyMethod string          `json:"apply_method,omitempty"`
	Mark        json.RawMessage `json:"gantry,omitempty"`

	// stored is the object that holds the record, or nil before it is written.
	stored kube.Object
	labels map[string]string
}

func unpack(packed string) (*record, error) {
	data, err := base64.StdEncoding.DecodeString(packed)
	if err != nil {
		return nil, err
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil { // Early Helm 3 did not compress.
		if data, err = io.ReadAll(io.LimitReader(unzipped, maxUnpackedBytes+1)); err != nil {
			return nil, err
		}
	}
	if len(data) > maxUnpackedBytes {
		return nil, fmt.Errorf("it unpacks to more than the limit of %d bytes", maxUnpackedBytes)
	}
	rec := &record{}
	if err := json.Unmarshal(data, rec); err != nil {
		return nil, err
	}
	if rec.Version == 0 || rec.Info.Status == "" || slices.Contains(rec.Hooks, nil) {
		return nil, errors.New("it holds no release")
	}
	return rec, nil
}

func (rec *record) pack() (string, error) {
	var packed strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &packed)
	zipper := gzip.NewWriter(encoder)
	err := errors.Join(json.NewEncoder(zipper).Encode(rec), zipper.Close(), encoder.Close())
	return packed.String(), err
}

// values returns the user's values with every digit, for comparing and for results.
func (rec *record) values() map[string]any {
	values := map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(rec.Config))
	decoder.UseNumber()
	if decoder.Decode(&values) != nil || values == nil {
		return map[string]any{}
	}
	return values
}

// templateValues returns the user's values as Helm reads them back for templates.
func (rec *record) templateValues() (values map[string]any) {
	_ = json.Unmarshal(rec.Config, &values) // A release without values has no Config.
	return values
}

// chart returns the stored chart, which has no subcharts.
func (rec *record) chart() *chart.Chart {
	c := &chart.Chart{}
	_ = json.Unmarshal(rec.Chart, c) // Whatever does not fit makes it differ from any other chart.
	c.Metadata = cmp.Or(c.Metadata, &chart.Metadata{})
	return c
}

// metadata is cheaper than chart.
func (rec *record) metadata() *chart.Metadata {
	var c struct{ Metadata chart.Metadata }
	_ = json.Unmarshal(rec.Chart, &c)
	return &c.Metadata
}

// age returns the time since the record's operation began.
func (rec *record) age() time.Duration {
	began := rec.Info.LastDeployed
	if rec.Info.Status == release.StatusUninstalling && !rec.Info.Deleted.IsZero() {
		began = rec.Info.Deleted
	}
	return max(time.Since(began.Time), 0).Truncate(time.Second)
}

// rolledBackTo returns the revision that this one restored, or 0.
func (rec *record) rolledBackTo() (revision int) {
	_, _ = fmt.Sscanf(rec.Info.Description, rollbackDescription, &revision)
	return revision
}
