package service

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/moduleutil"
)

// A removal is the [retreat] for a service that the task has created.
type removal struct {
	deleter
	seen    observation
	unscale scaling.Change
}

func (u undoer) planRemoval(seen aftermath) retreat {
	r := removal{deleter: deleter{Service: u.Service, force: true}, seen: seen.observation, unscale: scaling.Change{Service: u.Spec.id()}}
	if u.order.Facts.Scales {
		r.unscale.Before = seen.scaling
	}
	if seen.Service == nil {
		return r
	}
	var changedSince []string
	ours := u.written.stillWritten(seen.Service)
	for _, name := range u.written.names {
		if !slices.Contains(ours, name) && (name != "DesiredCount" || !seen.scaling.IsOn()) {
			changedSince = append(changedSince, origin.Option(name))
		}
	}
	if len(changedSince) > 0 {
		u.Client.Task.Unrestoredf("%s stays, since somebody has changed its %s", u.resource(), strings.Join(changedSince, " and "))
		return standstill{seen.Service.TaskDefinition}
	}
	return r
}

func (r removal) changes() (changes []moduleutil.Change) {
	if r.seen.Service != nil {
		changes = append(changes, r.Spec.change(moduleutil.Remove, nil))
	}
	return append(changes, r.unscale.Changes(nil)...)
}

func (removal) runs() definition { return definition{} }

func (r removal) write(ctx context.Context) error {
	_, err := r.Write(ctx, r.seen, r.unscale)
	return err
}

func (r removal) await(ctx context.Context) (err error) {
	if r.Wait && (r.seen.Service != nil || api.StatusOf(r.seen.deleted) == api.Draining) {
		_, err = r.awaitInactive(ctx)
	}
	return err
}

func (r removal) predict(forecast *moduleutil.Forecast) { r.Predict(forecast, r.seen, r.unscale) }
