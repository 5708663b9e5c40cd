package releases

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
)

func record(status storage.Status, mark *storage.Mark) *storage.Record {
	rec := &storage.Record{Version: 2, Info: storage.Info{Status: status}}
	if mark != nil {
		rec.SetMark(*mark)
	}
	return rec
}

func appliedServerSide(rec *storage.Record) *storage.Record {
	rec.ApplyMethod = storage.ServerSideApply
	return rec
}

var (
	monday, tuesday = sdk.Time{Time: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)}, sdk.Time{Time: time.Date(2026, 1, 6, 0, 0, 0, 0, time.UTC)}
	installed       = storage.Info{FirstDeployed: monday, LastDeployed: monday}
	upgraded        = storage.Info{FirstDeployed: monday, LastDeployed: tuesday}
)

func described(info storage.Info, description string) storage.Info {
	info.Description = description
	return info
}

func TestNeedsInstall(t *testing.T) {
	failed := func(info storage.Info, stamp string) *storage.Record {
		rec := record(storage.Failed, nil)
		info.Status = storage.Failed
		rec.Info = info
		rec.SetStamp(stamp)
		return rec
	}
	for name, c := range map[string]struct {
		last            *storage.Record
		reinstall, want bool
	}{
		"no release":                         {nil, false, true},
		"kept history":                       {record(storage.Uninstalled, nil), false, true},
		"deployed":                           {record(storage.Deployed, nil), false, false},
		"deployed, and replace set":          {record(storage.Deployed, nil), true, false},
		"failed":                             {record(storage.Failed, nil), false, false},
		"failed, and replace set":            {record(storage.Failed, nil), true, true},
		"this plan's failed install":         {failed(installed, "plan-1"), false, true},
		"this plan's failed upgrade":         {failed(upgraded, "plan-1"), false, false},
		"this plan's failed removal":         {failed(storage.Info{FirstDeployed: monday, LastDeployed: monday, Deleted: tuesday}, "plan-1"), false, false},
		"an upgrade described as an install": {failed(described(upgraded, `Install "web" failed: no`), "plan-1"), false, false},
		"another plan's failed install":      {failed(installed, "other-1"), false, false},
	} {
		assert.Equal(t, c.want, needsInstall(c.last, c.reinstall, "plan"), name)
	}
}

func TestCompare(t *testing.T) {
	same := storage.Mark{Chart: "chart", Values: "values"}
	deployed := func(edit func(*storage.Mark)) *storage.Record {
		mark := same
		edit(&mark)
		return record(storage.Deployed, &mark)
	}
	asWanted := func(*storage.Mark) {}
	otherValues := func(m *storage.Mark) { m.Values = "other" }
	for name, c := range map[string]struct {
		last                           *storage.Record
		options                        Options
		mergedValuesDiffer, postRender bool
		want                           comparison
	}{
		"the same mark":    {last: deployed(asWanted)},
		"a failure":        {last: record(storage.Failed, &same), want: comparison{reason: "revision 2 is failed"}},
		"another chart":    {last: deployed(func(m *storage.Mark) { m.Chart = "other" }), want: comparison{reason: chartDiffers}},
		"other values":     {last: deployed(otherValues), mergedValuesDiffer: true, want: comparison{reason: valuesDiffer}},
		"values respelled": {last: deployed(otherValues), want: comparison{byRendering: true}},
		"force":            {last: deployed(asWanted), options: Options{Force: true}, want: comparison{reason: forced}},

		"the helm program's":                    {last: record(storage.Deployed, nil), want: comparison{byRendering: true}},
		"the helm program's, with other values": {last: record(storage.Deployed, nil), mergedValuesDiffer: true, want: comparison{reason: valuesDiffer}},

		"server-side stays":  {last: appliedServerSide(deployed(asWanted))},
		"auto stays":         {last: deployed(asWanted), options: Options{ServerSide: "auto"}},
		"to the server side": {last: deployed(asWanted), options: Options{ServerSide: "true"}, want: comparison{reason: methodDiffers}},
		"to the client side": {
			last: appliedServerSide(deployed(asWanted)), options: Options{ServerSide: "false"}, want: comparison{reason: methodDiffers},
		},

		"a new post-renderer": {last: deployed(asWanted), postRender: true, want: comparison{byPostRenderer: true}},
		"a post-renderer that is gone": {
			last: deployed(func(m *storage.Mark) { m.PostRendered, m.Rendered = true, "a: 1" }), want: comparison{byPostRenderer: true},
		},
		"a post-renderer whose input did not fit": {
			last: deployed(func(m *storage.Mark) { m.PostRendered = true }), postRender: true, want: comparison{byRendering: true},
		},
	} {
		wanted := same
		wanted.PostRendered = c.postRender
		assert.Equal(t, c.want, compare(c.last, wanted, func() bool { return !c.mergedValuesDiffer }, c.options), name)
	}
}

func TestLastGood(t *testing.T) {
	type revision struct {
		status      storage.Status
		description string
	}
	var (
		old           = revision{storage.Superseded, "Upgrade complete"}
		current       = revision{storage.Deployed, "Upgrade complete"}
		failed        = revision{storage.Failed, `Upgrade "web" failed: timed out`}
		failedRetired = revision{storage.Superseded, `Upgrade "web" failed: timed out`}
	)
	for name, c := range map[string]struct {
		revisions []revision
		want      int
	}{
		"the only revision":                     {[]revision{current}, 0},
		"the one before":                        {[]revision{old, old, current}, 2},
		"past failures":                         {[]revision{current, failed, failed}, 1},
		"only failures":                         {[]revision{failed, failed}, 0},
		"a description that mentions failure":   {[]revision{old, {storage.Superseded, "retry failed jobs"}, current}, 2},
		"the same, and a failed rollback next":  {[]revision{old, {storage.Superseded, "retry failed jobs"}, failed}, 2},
		"a failure that a rollback superseded":  {[]revision{current, failedRetired, failed}, 1},
		"the same, in words that are not known": {[]revision{current, {storage.Superseded, "it broke"}, failed}, 1},
		"the same, with none deployed":          {[]revision{old, failedRetired, failed}, 1},
	} {
		var history storage.History
		for i, rev := range c.revisions {
			history = append(history, storage.Revision{Number: i + 1, Status: rev.status})
		}
		good, found, err := lastGood(history, func(rev storage.Revision) (string, error) { return c.revisions[rev.Number-1].description, nil })
		require.NoError(t, err, name)
		assert.Equal(t, c.want, good.Number, name)
		assert.Equal(t, c.want != 0, found, name)
	}
}

func TestLastGoodDoesNotGuessPastAnUnreadableRecord(t *testing.T) {
	denied := errors.New("denied")
	history := storage.History{{Number: 1, Status: storage.Superseded}, {Number: 2, Status: storage.Failed}}
	_, _, err := lastGood(history, func(storage.Revision) (string, error) { return "", denied })
	assert.ErrorIs(t, err, denied)
}

func TestRenderedAs(t *testing.T) {
	for _, c := range []struct {
		info      storage.Info
		revision  int
		isInstall bool
	}{
		{described(upgraded, "Upgrade complete"), 5, false},
		{described(upgraded, "Install complete"), 5, false},
		{described(installed, "Install complete"), 1, true},
		{described(installed, "by the night shift"), 1, true},
		{described(upgraded, "Rollback to 3"), 3, false},
		{described(upgraded, "Rollback to 1"), 1, true},
		{described(upgraded, "Rollback to 3 is blocked"), 5, false},
		{storage.Info{}, 5, false},
	} {
		revision, isInstall := renderedAs(&storage.Record{Version: 5, Info: c.info})
		assert.Equal(t, c.revision, revision, c.info.Description)
		assert.Equal(t, c.isInstall, isInstall, c.info.Description)
	}
}

func TestOurOwnDescriptionsAreRecognised(t *testing.T) {
	assert.Equal(t, 3, rolledBackTo(&storage.Record{Info: storage.Info{Description: fmt.Sprintf(rollbackDescription, 3)}}))
	assert.Regexp(t, failureForm, abandonedDescription+string(storage.PendingUpgrade))
}
