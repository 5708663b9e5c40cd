package releases

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/modules/internal/helm/storage"
)

// A verb holds the name, the pending status and the hook events of an install, an upgrade or a rollback.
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

// needsInstall tells whether a new revision after last is an install, and not an upgrade. One that failed
// is tried again if reinstall is set, or if it was made under the approved plan, which shows no upgrade.
func needsInstall(last *storage.Record, reinstall bool, planID string) bool {
	if last == nil || last.Is(storage.Uninstalled) || reinstall && last.Is(storage.Failed) {
		return true
	}
	wasRemoved := !last.Info.Deleted.IsZero() // Then it is the removal that failed.
	isUnfinished := last.Is(storage.PendingInstall) || last.Is(storage.Failed) && last.IsInstall() && !wasRemoved
	return isUnfinished && planID != "" && strings.HasPrefix(last.Stamp(), planID)
}

// Only a record's description tells that it was a rollback, or that it had failed before it was
// superseded. Users can choose a description too, so it must have exactly the form that Helm writes. Any
// other text is taken for a user's, and the revision is then judged by its status and content alone.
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
