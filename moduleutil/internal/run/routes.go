package run

import (
	"encoding/json"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/receipt"
)

// A route is how one of Gantry's tasks has reached its target: its host, its connection and its arguments. No receipt can
// hold that, since it has the credentials. So an undo takes it from the run, or from a replay of the playbooks.
type route struct {
	Task
	// connection holds the variables with which Ansible reaches the task's machine. Only Python reads it.
	connection, arguments json.RawMessage
	// target is zero, and login is nil, until the module has told them.
	target plan.Target
	login  []overlay.File
}

// keepsRoutes reports whether the run may come to undo something.
func (d *undoer) keepsRoutes() bool {
	r := d.run
	return r.approved != nil && (r.approved.Atomic || r.settings.Undo)
}

// fit tells how well a route serves to undo a task. The best is the task's own. One of another task of its module does
// too if it leads to the same place, which the judge makes sure of. It is 0 for a route that does not serve.
func (way *route) fit(record *receipt.Record, masks *mask.Masker) (fit int) {
	if way.shortName() != (Task{Module: record.Module}).shortName() {
		return 0
	}
	isNear := way.target == plan.Target{} || isNearby(way.target, record.Target)
	for _, holds := range []bool{isNear, way.Host == record.Host, isNear && way.target.Name == record.Target.Name && way.target.Namespace == record.Target.Namespace,
		masks.Text(way.Name, mask.InReview) == record.Task, true} {
		fit *= 2
		if holds {
			fit++
		}
	}
	return fit
}

// isNearby is [plan.Target.SharesPlace] for a task that has not asked for its account or cluster, as one with nothing to change.
func isNearby(found, recorded plan.Target) bool {
	return found.SharesPlace(recorded) || found.Account+found.ClusterID == "" && found.Region == recorded.Region && found.Cluster == recorded.Cluster
}

const perfectFit = 31

// routeTo returns the best route for a record, or nil. Of two that are as good, the later is taken.
func (d *undoer) routeTo(record *receipt.Record, masks *mask.Masker) (best *route, fit int) {
	for _, way := range d.routes {
		if own := way.fit(record, masks); own > 0 && own >= fit {
			best, fit = way, own
		}
	}
	return best, fit
}

// hasAllRoutes reports whether a replay has come to each task that is to be undone.
func (d *undoer) hasAllRoutes() bool {
	masks := d.run.secrets.Masks()
	return !slices.ContainsFunc(d.toUndo(nil), func(record *receipt.Record) bool {
		_, fit := d.routeTo(record, masks)
		return fit < perfectFit
	})
}

// isSought reports whether a replay must run a task whatever its condition says now, since the apply has made that false.
func (d *undoer) isSought(task Task) bool {
	return slices.ContainsFunc(d.toUndo(nil), func(record *receipt.Record) bool {
		return record.Host == task.Host && record.Task == task.Name && (Task{Module: record.Module}).shortName() == task.shortName()
	})
}
