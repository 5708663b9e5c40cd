package releases

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// A Survey holds a release's state, and everything else that a task has read in order to plan.
type Survey struct {
	State
	// Values are a deployment's own values together with those that it reuses.
	Values map[string]any
	// Drift lists the objects that were edited or deleted by hand, if the task asked for that.
	Drift []Drifted

	// next is the revision that the task would make. It is nil if the last one is as the task asks.
	next *candidate
	// objects are those that the task would write or remove without making a revision, and hooks are those of a removal.
	objects *apply.Set
	hooks   *hooks
	// crds compares the chart's crds/ folders with the cluster, if the task makes a revision or upgrades them.
	crds *apply.Set
	// doomed is the deployed revision's record, if a task of a playbook's plan would delete the history.
	doomed *storage.Record
}

// An Outcome holds the release as a task found it and as the task left it.
type Outcome = moduleutil.Outcome[Survey, []action]

// An action is one step of a task.
type action interface {
	// describe adds the action to the plan.
	describe(plan *moduleutil.Plan, found State) error
	// run makes the writes that describe listed.
	run(ctx context.Context, w *writer) error
	// predict tells the later tasks of a check run what run would leave.
	predict(forecast *moduleutil.Forecast, found State)
}

// A writer runs a task's actions on a release, and keeps its State up to date.
type writer struct {
	State
	// doomedWebhooks are the release's own webhook configurations, while it is being uninstalled.
	doomedWebhooks []kube.Object
}

// save writes a record in a new state, with the stamp of the approved plan or with none.
func (w *writer) save(ctx context.Context, rec *storage.Record, status storage.Status, description string) error {
	rec.SetStamp(w.task.Stamp())
	return w.pastOwnWebhooks(ctx, func(ctx context.Context) error { return w.store.Save(ctx, rec, status, description) })
}

// performer implements Write, Predict and Outputs of [moduleutil.Resource] for a deployment, a removal and a
// restoration.
type performer struct{}

func (performer) Write(ctx context.Context, found Survey, actions []action) (Survey, error) {
	w := &writer{State: found.State}
	w.exposed = nil
	defer func() { w.task.Leave(w.version()) }()
	for _, each := range actions {
		if err := each.run(ctx, w); err != nil {
			return Survey{State: w.State}, err
		}
	}
	return Survey{State: w.State}, nil
}

func (performer) Predict(forecast *moduleutil.Forecast, found Survey, actions []action) Survey {
	for _, each := range actions {
		each.predict(forecast, found.State)
		if a, rollsOut := each.(interface{ foresee(*State) }); rollsOut && found.task.ShowsUnknowns() {
			a.foresee(&found.State)
		}
	}
	return found
}

func (performer) Outputs(Survey) map[string]string { return nil }

// converge starts over if another run got in between before this one had claimed the release.
func (r *Release) converge(ctx context.Context, resource moduleutil.Resource[Survey, []action]) (outcome Outcome, err error) {
	isRaced := func(err error) bool { return errors.Is(err, storage.ErrRaced) && !errors.Is(err, errFailed) }
	err = await.Retry(ctx, isRaced, func() (err error) {
		outcome, err = moduleutil.Converge(ctx, r.task, r.client.Connection, resource)
		return err
	})
	return outcome, err
}

// saveDependencies is the action that saves the subcharts which dependency_update fetched in the chart's
// folder.
type saveDependencies struct{ update *sources.Update }

func (a saveDependencies) describe(plan *moduleutil.Plan, _ State) error {
	a.update.Describe(plan)
	return nil
}

func (a saveDependencies) run(ctx context.Context, _ *writer) error {
	a.update.Save(ctx)
	return nil
}

func (saveDependencies) predict(*moduleutil.Forecast, State) {}
