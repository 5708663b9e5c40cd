package releases

import "encoding/json"

// markFormat numbers the meaning of a mark's fields. Marks are stored in users' clusters, so every
// format that was released must stay readable.
const markFormat = 1

// A mark records what a revision was made from, which Helm's own fields cannot tell.
//
// It is a field of the packed record, so only those who can read the release's values can read it.
// The helm program drops it from every record that it writes, an upgrade's or a rollback's.
type mark struct {
	Format   int `json:"format"`
	Revision int `json:"revision"`
	// Chart is the digest of the chart with its subcharts.
	Chart string `json:"chart"`
	// Values is the digest of the task's own values, and of how they were combined with earlier ones.
	Values       string `json:"values"`
	PostRendered bool   `json:"post_rendered,omitempty"`
	// Rendered is what the post-renderer was given, unless the record had no room for it.
	Rendered string `json:"rendered,omitempty"`
}

// mark returns nil unless the record has a mark that is its own and of a known format.
func (rec *record) mark() *mark {
	var m mark
	if json.Unmarshal(rec.Mark, &m) != nil || m.Format != markFormat || m.Revision != rec.Version {
		return nil
	}
	return &m
}

func (rec *record) setMark(m mark) {
	const roomToGrow = 16 << 10 // For the hooks' results and a failure's description.
	m.Format, m.Revision = markFormat, rec.Version
	rec.Mark, _ = json.Marshal(m)
	if m.Rendered == "" {
		return
	}
	if packed, _ := rec.pack(); len(packed) > maxPackedBytes-roomToGrow {
		m.Rendered = ""
		rec.setMark(m)
	}
}
