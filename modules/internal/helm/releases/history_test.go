package releases

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestNeedsInstall(t *testing.T) {
	failed := func(description, stamp string) *storage.Record {
		rec := record(storage.Failed, nil)
		rec.Info.Description = description
		rec.SetStamp(stamp)
		return rec
	}
	for name, c := range map[string]struct {
		last            *storage.Record
		reinstall, want bool
	}{
		"no release":                    {nil, false, true},
		"kept history":                  {record(storage.Uninstalled, nil), false, true},
		"deployed":                      {record(storage.Deployed, nil), false, false},
		"deployed, and replace set":     {record(storage.Deployed, nil), true, false},
		"failed":                        {record(storage.Failed, nil), false, false},
		"failed, and replace set":       {record(storage.Failed, nil), true, true},
		"this plan's failed install":    {failed(`Install "web" failed: no`, "plan-1"), false, true},
		"this plan's failed upgrade":    {failed(`Upgrade "web" failed: no`, "plan-1"), false, false},
		"another plan's failed install": {failed(`Install "web" failed: no`, "other-1"), false, false},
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
		"the only revision":                    {[]revision{current}, 0},
		"the one before":                       {[]revision{old, old, current}, 2},
		"past failures":                        {[]revision{current, failed, failed}, 1},
		"only failures":                        {[]revision{failed, failed}, 0},
		"a description that mentions failure":  {[]revision{old, {storage.Superseded, "retry failed jobs"}, current}, 2},
		"the same, and a failed rollback next": {[]revision{old, {storage.Superseded, "retry failed jobs"}, failed}, 2},
		"a failure that a rollback superseded": {[]revision{current, failedRetired, failed}, 1},
		"the same, with none deployed":         {[]revision{old, failedRetired, failed}, 1},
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
	for description, want := range map[string]struct {
		revision  int
		isInstall bool
	}{
		"Upgrade complete":         {5, false},
		"Install complete":         {1, true},
		"Rollback to 3":            {3, false},
		"Rollback to 1":            {1, true},
		"Rollback to 3 is blocked": {5, false},
	} {
		revision, isInstall := renderedAs(&storage.Record{Version: 5, Info: storage.Info{Description: description}})
		assert.Equal(t, want.revision, revision, description)
		assert.Equal(t, want.isInstall, isInstall, description)
	}
}
