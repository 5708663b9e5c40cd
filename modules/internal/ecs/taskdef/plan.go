package taskdef

import (
	"context"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// A Registration is what it takes to have a revision that matches a request.
type Registration struct {
	Plan moduleutil.Plan
	// Base is the revision that the request was compared with, or nil if the family has none.
	Base *Revision
	// IsNew reports whether a revision must be registered. If not, Base matches.
	IsNew bool

	request Request
	tags    api.TagChange
}

// Prepare plans a request, given the family's latest revision and the one that a service runs. Either
// may be nil. A running one that matches is preferred, so that a revision which someone else has
// registered does not cause a deployment. Only a request for a numbered revision costs a call.
func Prepare(ctx context.Context, client *api.Client, request Request, latest, running *Revision) (Registration, error) {
	if request.isNumbered() && !client.Task.HoldsUnknown(request.Family()) {
		return prepareNumbered(ctx, client, request)
	}
	return choose(request, latest, running), nil
}

// Keep returns the registration that leaves a revision as it is.
func (r *Revision) Keep() Registration { return Registration{Base: r} }

func (r Request) isNumbered() bool { return r.number > 0 && !r.forceCreate }

func choose(request Request, latest, running *Revision) Registration {
	if running == nil || running.ARN() == latest.ARN() || request.forceCreate {
		return planRegistration(request, latest)
	}
	fromRunning := planRegistration(request, running)
	if !fromRunning.IsNew {
		return fromRunning
	}
	registration := planRegistration(request, latest)
	if registration.IsNew {
		registration.Plan = fromRunning.Plan // What the reviewer must see is how the running revision changes.
	}
	return registration
}

func prepareNumbered(ctx context.Context, client *api.Client, request Request) (Registration, error) {
	name := fmt.Sprintf("%s:%d", request.Family(), request.number)
	base, err := Describe(ctx, client, name)
	if err != nil {
		return Registration{}, err
	}
	if base != nil {
		const advice = "omit revision to register a new one"
		if !base.IsActive() {
			return Registration{}, fmt.Errorf("%s is %s, and ECS cannot bring a revision back: %s", name, base.Status, advice)
		}
		if client.Task.HoldsUnknown(api.Canonical(request.content)) {
			request.content = base.content() // It either matches, or the apply fails without a write.
		}
		if fields := request.changesTo(base); len(fields) > 0 {
			return Registration{}, fmt.Errorf("%s differs in %s, and a revision cannot be changed: %s",
				name, fields[0].Path, advice)
		}
		return planRegistration(request, base), nil
	}
	if request.number > 1 {
		previous := fmt.Sprintf("%s:%d", request.Family(), request.number-1)
		if base, err = Describe(ctx, client, previous); err == nil && base == nil {
			base, err = recallNew(ctx, client, request.Family())
		}
		if err != nil {
			return Registration{}, err
		}
		if base == nil {
			return Registration{}, fmt.Errorf("a new revision would not be %s, since there is no %s", name, previous)
		}
	}
	request.forceCreate = true
	return planRegistration(request, base), nil
}

// planRegistration compares the request with a revision, which is nil if there is none.
func planRegistration(request Request, base *Revision) Registration {
	fields := request.changesTo(base)
	r := Registration{Base: base, IsNew: len(fields) > 0 || !base.IsActive() || request.forceCreate, request: request}
	change := moduleutil.Change{Action: api.AddUnless(moduleutil.HasPlaceholder(request.Family())), Kind: Kind, Name: request.Family()}
	switch {
	case !r.IsNew:
		r.tags = request.tagging.PlanTags(base.Tags)
		change.Action, change.Name = moduleutil.Modify, base.Name()
	case request.inherited != nil:
		r.tags = api.TagChange{Before: request.inherited, After: request.inherited}
	default:
		r.tags, fields = request.tagging.PlanTags(nil), withDefaultsShown(fields, base, request.content)
	}
	r.Plan = moduleutil.Plan{
		Target:  targetOf(request.Family()),
		Content: []any{api.Canonical(asStored(request.content)), r.tags.After, r.IsNew},
		Live:    []any{base.ARN(), r.tags.Before},
	}
	if change.Fields = slices.Concat(fields, r.tags.Fields()); r.IsNew || len(change.Fields) > 0 {
		r.Plan.Changes = []moduleutil.Change{change}
	}
	return r
}

// withDefaultsShown adds what a new revision states and its base does not, or the reverse, where
// that alone would not call for a revision. A stated platform still limits where tasks can be placed.
func withDefaultsShown(fields []moduleutil.Field, base *Revision, wanted content) []moduleutil.Field {
	var before content
	names := []string{"NetworkMode", "RuntimePlatform"}
	if base != nil {
		if before, names = base.content(), []string{"RuntimePlatform"}; (before.RuntimePlatform == nil) == (wanted.RuntimePlatform == nil) {
			return fields
		}
	}
	spelledOut := func(c content) any { return moduleutil.Encode(api.Only(c, names...), moduleutil.CamelCase) }
	for _, field := range moduleutil.Compare("", spelledOut(before), spelledOut(wanted)) {
		if !slices.ContainsFunc(fields, func(shown moduleutil.Field) bool { return shown.Path == field.Path }) {
			fields = append(fields, field)
		}
	}
	return fields
}
