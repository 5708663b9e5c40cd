package storage

import "maps"

// A plannedRelease is a release as the tasks of a check run would have left it so far.
type plannedRelease struct {
	History History `json:"history"`
	// Records holds those that are not in the cluster.
	Records map[int]*Record `json:"records"`
}

func (s *Store) plannedKey() string {
	return "helm/" + s.client.Server() + "/release/" + s.namespace + "/" + s.name
}

func (p *plannedRelease) record(rev Revision) *Record {
	if p == nil || p.Records[rev.Number] == nil {
		return nil
	}
	p.Records[rev.Number].Info.Status = rev.Status
	return p.Records[rev.Number]
}

// Remember has the later tasks of a check run find this history, and next, if any, as its newest
// record. That must hold no secrets.
func (s *Store) Remember(h History, next *Record) {
	planned := plannedRelease{History: h, Records: map[int]*Record{}}
	if s.planned != nil {
		maps.Copy(planned.Records, s.planned.Records)
	}
	if next != nil {
		planned.Records[next.Version] = next
	}
	s.client.Task().Remember(s.plannedKey(), planned)
}
