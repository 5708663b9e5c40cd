package storage

import (
	"encoding/json"

	"gantry.deploy/modules/internal/helm/charts"
)

// markFormat numbers the meaning of a mark's fields. Marks are stored in users' clusters, so every
// format that was released must stay readable. A field that may be missing needs no new format.
const markFormat = 1

// A Mark records what a revision was made from, which Helm's own fields cannot tell.
//
// It is a field of the packed record, so only those who can read the release's values can read it.
// The helm program drops it from every record that it writes, an upgrade's or a rollback's.
type Mark struct {
	Format   int `json:"format"`
	Revision int `json:"revision"`
	// Chart is the digest of the chart with its subcharts.
	Chart string `json:"chart"`
	// Values is the digest of the task's own values, and of how they were combined with earlier ones.
	Values       string `json:"values"`
	PostRendered bool   `json:"post_rendered,omitempty"`
	// Rendered is what the post-renderer was given, unless the record had no room for it.
	Rendered string `json:"rendered,omitempty"`
	// Secrets is missing where there are none, and in the marks of release 0.1.0.
	Secrets *charts.Secrets `json:"secrets,omitempty"`
	Stamp   string          `json:"stamp,omitempty"`
}

// ownMark returns the zero Mark unless the record has one of a known format that was made for it.
func (rec *Record) ownMark() (m Mark) {
	err := json.Unmarshal(rec.RawMark, &m)
	if err != nil || m.Format != markFormat || m.Revision != rec.Version {
		return Mark{}
	}
	return m
}

// Mark returns the record's mark, or nil if it has none that names its chart.
func (rec *Record) Mark() *Mark {
	if m := rec.ownMark(); m.Chart != "" {
		return &m
	}
	return nil
}

// Stamp returns the stamp of the approved plan under which the record was last written, or "".
func (rec *Record) Stamp() string { return rec.ownMark().Stamp }

// SetStamp replaces the stamp. A record without a mark gets one that holds nothing else.
func (rec *Record) SetStamp(stamp string) {
	if m := rec.ownMark(); m.Stamp != stamp {
		m.Stamp = stamp
		rec.SetMark(m)
	}
}

// SetMark stores m in the record, which must be complete otherwise. It leaves out m.Rendered if the record
// would be too large with it.
func (rec *Record) SetMark(m Mark) {
	const roomToGrow = 16 << 10 // For the hooks' results and a failure's description.
	m.Format, m.Revision = markFormat, rec.Version
	rec.RawMark, _ = json.Marshal(m)
	if m.Rendered == "" {
		return
	}
	if packed, _ := rec.pack(); len(packed) > maxPackedBytes-roomToGrow {
		m.Rendered = ""
		rec.SetMark(m)
	}
}
