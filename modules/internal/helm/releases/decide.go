package releases

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"gantry.deploy/modules/internal/helm/storage"
)

// A verb holds what differs between an install, an upgrade and a rollback.
type verb struct {
	name      string
	pending   storage.Status
	pre, post string
}

var (
	install  = verb{"Install", storage.PendingInstall, "pre-install", "post-install"}
	upgrade  = verb{"Upgrade", storage.PendingUpgrade, "pre-upgrade", "post-upgrade"}
	rollback = verb{"Rollback", storage.PendingRollback, "pre-rollback", "post-rollback"}
)

// chooseVerb returns what a deploy does after last. reinstall is the option replace.
func chooseVerb(last *storage.Record, reinstall bool) verb {
	if last == nil || last.Is(storage.Uninstalled) || reinstall && last.Is(storage.Failed) {
		return install
	}
	return upgrade
}

// The reasons to upgrade, as a plan shows them.
const (
	chartDiffers        = "the chart's content differs"
	valuesDiffer        = "the values differ"
	forced              = "force is set"
	methodDiffers       = "server_side asks for the other apply method"
	postRendererDiffers = "the post-renderer's effect differs"
	renderingDiffers    = "the chart renders differently, through a subchart, a post-renderer, the values' types or the cluster"
	cannotBeJudged      = "adopting the release: Helm stores no subcharts, and these render differently each time, " +
		"so whether they changed cannot be told this once"
)

// A decision is whether to upgrade, as far as the last record tells. Its zero value is not to.
type decision struct {
	reason string
	// byRendering and byPostRenderer name what must run to tell.
	byRendering, byPostRenderer bool
}

// decide compares the last revision with the mark that a new one would get. hasValues reports whether
// the revision has the task's merged values.
func decide(last *storage.Record, wanted storage.Mark, hasValues func() bool, options Options) decision {
	switch mark := last.Mark(); {
	case !last.Is(storage.Deployed):
		return decision{reason: fmt.Sprintf("revision %d is %s", last.Version, last.Info.Status)}
	case mark != nil && mark.Chart != wanted.Chart:
		return decision{reason: chartDiffers}
	case (mark == nil || mark.Values != wanted.Values) && !hasValues():
		return decision{reason: valuesDiffer}
	case options.Force:
		return decision{reason: forced}
	case options.isServerSide(last) != (last.ApplyMethod == storage.ServerSideApply):
		return decision{reason: methodDiffers}
	case mark == nil || mark.Values != wanted.Values || mark.PostRendered && mark.Rendered == "":
		return decision{byRendering: true}
	default:
		return decision{byPostRenderer: mark.PostRendered || wanted.PostRendered}
	}
}

// Helm records these facts only in descriptions, in fixed forms. A user can give a revision that
// succeeds any description, so nothing less than the whole form counts.
const (
	rollbackDescription  = "Rollback to %d"
	abandonedDescription = "Operation failed: abandoned while "
)

var (
	rollbackForm = regexp.MustCompile(`^Rollback to (\d+)$`)
	failureForm  = regexp.MustCompile(`^((Release|Install|Upgrade|Rollback|Uninstall) "[^"]+" failed( [a-z-]+)?: |` + abandonedDescription + `)`)
)

// rolledBackTo returns the revision that rec restored, or 0.
func rolledBackTo(rec *storage.Record) (revision int) {
	if match := rollbackForm.FindStringSubmatch(rec.Info.Description); match != nil {
		revision, _ = strconv.Atoi(match[1])
	}
	return revision
}

// lastGood returns the newest revision before the last that was deployed with success.
//
// Superseded says so, with one exception: when the helm program fails to roll back, it supersedes the
// revision that it started from, also if that had failed. The next revision is then a failure too.
func lastGood(h storage.History, describe func(storage.Revision) (string, error)) (good storage.Revision, found bool, err error) {
	isDescribedAsFailure := func(rev storage.Revision) bool {
		description, describeErr := describe(rev)
		if err == nil {
			err = describeErr
		}
		return failureForm.MatchString(description)
	}
	for i, rev := range slices.Backward(h[:max(len(h)-1, 0)]) {
		if rev.Status != storage.Superseded {
			if rev.Status == storage.Deployed {
				return rev, true, err
			}
			continue
		}
		next := h[i+1]
		// A success would have superseded every deployed revision before it.
		_, followsDeployed := h[:i].Newest(storage.Deployed)
		nextFailed := next.Status == storage.Failed || next.Status == storage.Superseded && isDescribedAsFailure(next)
		if !nextFailed || !followsDeployed && !isDescribedAsFailure(rev) {
			return rev, true, err
		}
	}
	return good, false, err
}

// followsFailure reports whether the release is as a failed attempt left it, undone or not.
func (r *Release) followsFailure() bool {
	if r.last == nil || r.last.Is(storage.Uninstalled) {
		return false
	}
	before, _ := r.history.Find(r.last.Version - 1)
	return !r.last.Is(storage.Deployed) || rolledBackTo(r.last) != 0 && before.Status == storage.Failed
}
