package storage

import (
	"slices"

	"gantry.deploy/modules/internal/kube"
)

// A Revision holds the number and status from a record's labels. Records are large, so most are not read
// whole.
type Revision struct {
	Number int    `json:"number"`
	Status Status `json:"status"`

	object kube.Object
}

// A History lists a release's revisions, the oldest first.
type History []Revision

// HistoryOf returns the history that holds only a stored record, or is empty for nil.
func HistoryOf(rec *Record) History {
	if rec == nil {
		return nil
	}
	return History{{rec.Version, rec.Info.Status, rec.stored}}
}

// Find returns the revision with that number.
func (h History) Find(number int) (Revision, bool) {
	if i := slices.IndexFunc(h, func(rev Revision) bool { return rev.Number == number }); i >= 0 {
		return h[i], true
	}
	return Revision{}, false
}

// Newest returns the last revision in that state.
func (h History) Newest(status Status) (Revision, bool) {
	for _, rev := range slices.Backward(h) {
		if rev.Status == status {
			return rev, true
		}
	}
	return Revision{}, false
}

// InEffect returns the revisions whose objects may be in the cluster: those from the last one that
// succeeded, or since the last removal.
func (h History) InEffect() History {
	for i, rev := range slices.Backward(h) {
		switch rev.Status {
		case Uninstalled:
			return h[i+1:]
		case Deployed, Superseded:
			return h[i:]
		}
	}
	return h
}

// Excess returns the oldest revisions that must be deleted so that, with one more, at most keep remain. It
// never returns the deployed revision. If keep is 0, it returns none.
func (h History) Excess(keep int) (excess History) {
	deployed, _ := h.Newest(Deployed)
	for _, rev := range h {
		if keep > 0 && len(h)+1-len(excess) > keep && rev.Number != deployed.Number {
			excess = append(excess, rev)
		}
	}
	return excess
}

// Has reports whether h holds rec, unchanged since rec was last read or written.
func (h History) Has(rec *Record) bool {
	rev, found := h.Find(rec.Version)
	return found && rev.object.Version() == rec.stored.Version()
}
