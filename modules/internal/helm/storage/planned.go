package storage

import (
	"cmp"
	"context"
	"maps"

	"gantry.deploy/moduleutil"
)

// A plannedRelease is a release as the tasks of a check run would have left it so far.
type plannedRelease struct {
	History History `json:"history"`
	// Records holds those that are not in the cluster.
	Records map[int]*Record `json:"records"`
}

var plannedReleases = moduleutil.Store[plannedRelease]{Kind: "release"}

// recall finds what earlier tasks would leave. One that they would delete has an empty history.
func (s *Store) recall(ctx context.Context) error {
	planned, isPlanned, err := plannedReleases.Get(ctx, s.reader.Task(), s.reader.Connection(), s.namespace+"/"+s.name)
	if isPlanned {
		s.planned = cmp.Or(planned, &plannedRelease{})
	}
	return err
}

func (p *plannedRelease) record(rev Revision) *Record {
	if p == nil || p.Records[rev.Number] == nil {
		return nil
	}
	p.Records[rev.Number].Info.Status = rev.Status
	return p.Records[rev.Number]
}

// Predict records the history h for the later tasks of a check run. next, if not nil, is its newest record,
// and must hold no secrets.
func (s *Store) Predict(forecast *moduleutil.Forecast, h History, next *Record) {
	var planned *plannedRelease
	if len(h) > 0 {
		planned = &plannedRelease{History: h, Records: map[int]*Record{}}
		maps.Copy(planned.Records, cmp.Or(s.planned, planned).Records)
	}
	if next != nil {
		planned.Records[next.Version] = next
	}
	plannedReleases.Put(forecast, s.namespace+"/"+s.name, planned)
}
