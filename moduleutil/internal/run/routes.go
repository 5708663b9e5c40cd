package run

import (
	"encoding/json"
	"slices"

	"gantry.deploy/moduleutil/internal/judge"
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

// serves reports whether a route can undo a record's task. The best is the task's own. That of another task of its module
// does too if it leads to the same place, which the judge makes sure of.
func (way *route) serves(record *receipt.Record) bool {
	return way.shortName() == (Task{Module: record.Module}).shortName()
}

// misfits lists the ways in which a route may differ from that of a record's task, the gravest first. An item is 1 where it
// does and else 0, so the better of two routes has the lesser list.
func (way *route) misfits(record *receipt.Record, masks *mask.Masker) []int {
	isNear := way.target == plan.Target{} || isNearby(way.target, record.Target)
	isSameTarget := isNear && way.target.Name == record.Target.Name && way.target.Namespace == record.Target.Namespace
	fits := []bool{isNear, way.Host == record.Host, isSameTarget, masks.Text(way.Name, mask.InReview) == record.Task}
	misfits := make([]int, len(fits))
	for i, isFit := range fits {
		if !isFit {
			misfits[i] = 1
		}
	}
	return misfits
}

// isNearby is [plan.Target.SharesPlace] for a task that has not asked for its account or cluster, as one with nothing to change.
func isNearby(found, recorded plan.Target) bool {
	return found.SharesPlace(recorded) || found.Account+found.ClusterID == "" && found.Region == recorded.Region && found.Cluster == recorded.Cluster
}

// routeTo returns the best route for a record, or nil, and whether that is the task's own. Of two that are as good, the later
// is taken.
func (d *undoer) routeTo(record *receipt.Record, masks *mask.Masker) (best *route, isOwn bool) {
	var least []int
	for _, way := range d.routes {
		if !way.serves(record) {
			continue
		}
		if misfits := way.misfits(record, masks); best == nil || slices.Compare(misfits, least) <= 0 {
			best, least = way, misfits
		}
	}
	return best, best != nil && !slices.Contains(least, 1)
}

// hasAllRoutes reports whether a replay has come to each task that is to be undone.
func (d *undoer) hasAllRoutes() bool {
	masks := d.run.secrets.Masks()
	return !slices.ContainsFunc(d.toUndo(nil), func(record *receipt.Record) bool {
		_, isOwn := d.routeTo(record, masks)
		return !isOwn
	})
}

// isSought reports whether a replay must run a task whatever its condition says now, since the apply has made that false.
func (d *undoer) isSought(task Task) bool {
	return slices.ContainsFunc(d.toUndo(nil), func(record *receipt.Record) bool {
		return record.Host == task.Host && judge.MatchesTask(record.Task, task.Name) && (Task{Module: record.Module}).shortName() == task.shortName()
	})
}
