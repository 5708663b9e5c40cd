package releases

import (
	"cmp"
	"context"
	"errors"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/modules/internal/util/tree"
)

// Read reads the release, and prepares the next revision if one is needed. It does not render the chart
// if the last revision's mark matches the task.
func (d deployment) Read(ctx context.Context) (found Survey, err error) {
	found.State, err = d.current()
	if err != nil {
		return found, err
	}
	early := found.State
	if found.last != nil && !found.last.Is(storage.Deployed) {
		d.discover(ctx)
	} else if isSettled, err := d.readByLastRecord(ctx, &found); isSettled {
		return found, err
	}

	found = Survey{}
	found.State, err = d.readWhenFree(ctx, d.options, isUnderway)
	if err != nil {
		return found, err
	}
	if found.last == early.last {
		found.exposed = early.exposed
	}
	in, err := d.input(ctx, &found)
	var reason string
	if err == nil && !in.Release.IsInstall {
		reason, err = d.reasonToUpgrade(ctx, found.last, in)
	}
	switch {
	case err != nil:
	case in.Release.IsInstall || reason != "":
		err = d.prepare(ctx, &found, in, reason, func() error { return nil })
		return found, err
	case d.spec.Drift != IgnoreDrift && !found.last.IsPlanned():
		found.objects, err = d.readDrifted(ctx, found.State)
		if err == nil {
			found.Drift = d.driftOf(found.State, found.objects)
		}
	}
	if err == nil && d.spec.CRDs == UpgradeCRDs {
		chart := in.Chart.Clone(values.Clone, func(_, text string) (string, bool) { return text, true })
		err = chart.ResolveDependencies(values.Clone(in.Values))
		if err == nil { // A subchart that is disabled brings no CRDs.
			found.crds, err = d.readCRDs(ctx, in, chart)
		}
	}
	return found, err
}

// readByLastRecord is for a release that is deployed or has no record, where that mostly tells what the task has to do.
// It then prepares a revision while it reads the history. isSettled is false if it takes the history to tell, or if that
// has another last record.
func (d deployment) readByLastRecord(ctx context.Context, found *Survey) (isSettled bool, err error) {
	in, err := d.input(ctx, found)
	if err != nil {
		return true, err
	}
	var compared comparison
	if found.last != nil {
		compared = d.compareMarks(found.last, in)
	}
	needsRevision := found.last == nil || compared.reason != ""
	if needsRevision || compared.byRendering {
		d.discover(ctx)
	}
	if !needsRevision || found.last.IsPlanned() {
		return !needsRevision && compared == comparison{} && d.spec.Drift == IgnoreDrift && d.spec.CRDs != UpgradeCRDs, nil
	}

	assumed := found.last
	read := parallel.Start(ctx, func(ctx context.Context) (storage.History, error) {
		history, last, err := d.store.Read(ctx)
		if err == nil && last != assumed {
			err = storage.ErrRaced
		}
		return history, err
	})
	found.history = storage.HistoryOf(assumed)
	err = d.prepare(ctx, found, in, compared.reason, func() error {
		_, err := read()
		return err
	})
	history, readErr := read()
	found.history = history
	return !errors.Is(readErr, storage.ErrRaced), cmp.Or(readErr, err)
}

// discover starts to read the cluster's capabilities, if the chart is likely to need them.
func (d deployment) discover(ctx context.Context) {
	if (charts.Input{Chart: d.spec.Chart, Values: d.spec.Values}).NamesCapabilities() {
		parallel.Start(ctx, func(context.Context) (sdk.Capabilities, error) { return d.capabilities() })
	}
}

// prepare adds the next revision to found.
func (d deployment) prepare(ctx context.Context, found *Survey, in charts.Input, reason string, confirm func() error) (err error) {
	found.next, err = d.readCandidate(ctx, found.State, in, reason, confirm)
	if err == nil {
		found.Drift, found.crds = d.driftOf(found.State, found.next.objects), found.next.crds
	}
	return err
}

// input returns all that the next revision is rendered from. It notes the values in found.
func (d deployment) input(ctx context.Context, found *Survey) (in charts.Input, err error) {
	isInstall := needsInstall(found.last, d.spec.Reinstall, d.task.PlanID())
	in = charts.Input{
		Chart: d.spec.Chart, Values: d.spec.Values, Misread: d.spec.Misread, Cluster: charts.NewCluster(d.client.Reader), PostRenderer: d.spec.PostRenderer,
		Capabilities: d.capabilities,
		// As in Helm, templates see an install as revision 1, also after earlier revisions.
		Release:      sdk.Release{Name: d.name, Namespace: d.namespace, Revision: 1, IsInstall: isInstall},
		InstallsCRDs: (isInstall || d.spec.CRDs == UpgradeCRDs) && !d.spec.SkipCRDs,
		// A schema cannot judge a value that is not known yet. The real run checks it.
		SkipSchemaValidation: d.spec.SkipSchemaValidation || len(d.StandIns) > 0,
	}
	if !isInstall {
		in.Release.Revision = found.last.Version + 1
		err = d.reuseValues(ctx, found.State, &in)
	}
	found.Values = tree.Edit(in.Values, d.StandIns.Restore)
	return in, err
}

func (d deployment) reuseValues(ctx context.Context, s State, in *charts.Input) (err error) {
	if d.spec.Reuse == values.Reset || d.spec.Reuse == values.ReuseIfNoneGiven && len(d.spec.Values) > 0 {
		return nil
	}
	base := s.last
	if deployed, found := s.history.Newest(storage.Deployed); found {
		base, err = d.store.Load(ctx, deployed)
		if err != nil {
			return err
		}
	}
	in.Values = sdk.Coalesce(values.Clone(d.spec.Values), base.TemplateValues())
	if d.spec.Reuse == values.ReuseAll {
		in.Defaults, err = base.LoadChart().Coalesce(base.TemplateValues())
	}
	return err
}
