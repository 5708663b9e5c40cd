package danger

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// A Loss is the data that is lost when a resource of one kind is removed or replaced.
type Loss struct {
	Kind   string
	Rank   int
	Reason string
	// When limits the loss to some changes. If it is nil, the loss applies to all.
	When func(change moduleutil.Change) bool
}

// Destruction returns the danger of a change that removes or replaces its resource, or may do so, and that of a run.
func (r Rules) Destruction(change moduleutil.Change) []moduleutil.Danger {
	loss := slices.IndexFunc(r.Losses, func(l Loss) bool { return l.Kind == change.Kind && (l.When == nil || l.When(change)) })
	switch {
	case !change.Action.IsDestructive() || change.Runs:
		return moduleutil.GeneralDangers(change)
	case change.Action == moduleutil.Remove && change.Retention == moduleutil.Retained:
		return nil
	case change.Action == moduleutil.Unknown && r.holdsData(change.Kind):
		return []moduleutil.Danger{{Risk: moduleutil.Data, Rank: RankPossibleLoss, Reason: "it may be replaced, and its data lost"}}
	case change.Action == moduleutil.Unknown:
		return moduleutil.GeneralDangers(change)
	case loss >= 0:
		return []moduleutil.Danger{{Risk: moduleutil.Data, Rank: r.Losses[loss].Rank, Reason: r.Losses[loss].Reason}}
	case r.holdsData(change.Kind):
		return []moduleutil.Danger{LossOfStore(change.Retention)}
	case slices.Contains(r.Workloads, change.Kind):
		return []moduleutil.Danger{{Risk: moduleutil.Outage, Rank: RankStopped, Reason: "it stops serving"}}
	}
	return moduleutil.GeneralDangers(change)
}

// LossOfStore returns the danger of a store that goes out of use.
func LossOfStore(retention moduleutil.Retention) moduleutil.Danger {
	switch retention {
	case moduleutil.Deleted:
		return moduleutil.Danger{Risk: moduleutil.Data, Rank: RankStore, Reason: "its data is lost"}
	case moduleutil.Snapshotted:
		return moduleutil.Danger{Risk: moduleutil.Data, Rank: RankKept, Reason: "only a final snapshot of its data is kept"}
	case moduleutil.Retained:
		return moduleutil.Danger{Risk: moduleutil.Data, Rank: RankKept, Reason: "the new one starts empty, and the data stays in the old one"}
	}
	return moduleutil.Danger{Risk: moduleutil.Data, Rank: RankStore, Reason: "its data is lost, unless a policy retains it"}
}

func (r Rules) holdsData(kind string) bool {
	return slices.ContainsFunc(r.Stores, func(prefix string) bool { return strings.HasPrefix(kind, prefix) }) &&
		!slices.ContainsFunc(r.StoreSettings, func(suffix string) bool { return strings.HasSuffix(kind, suffix) })
}
