package taskdef

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// A Registration is what it takes to have a revision that matches a spec.
type Registration struct {
	Plan moduleutil.Plan
	// Base is the revision that the spec was compared with, or nil if the family has none.
	Base *Revision
	// IsNew reports whether a revision must be registered. If not, Base matches.
	IsNew bool

	spec Spec
	tags api.TagChange
}

// Register makes sure that the family's latest revision matches the spec, and returns it. In check
// mode, a revision that is yet to be registered has no ARN and no number.
func Register(ctx context.Context, client *api.Client, spec Spec) (*Revision, error) {
	registration, err := Prepare(ctx, client, spec, "")
	if err != nil {
		return nil, err
	}
	apply, err := client.Review(ctx, registration.Plan, registration.Base.ARN())
	switch {
	case apply:
		return registration.Apply(ctx, client)
	case registration.IsNew:
		return &Revision{TaskDefinition: api.Convert[types.TaskDefinition](spec.content())}, err
	}
	return registration.Base, err
}

// Prepare observes and plans. If inUse names a revision that matches, it is preferred to the latest,
// so that a revision registered by someone else does not cause a deployment.
func Prepare(ctx context.Context, client *api.Client, spec Spec, inUse string) (Registration, error) {
	if err := spec.check(); err != nil {
		return Registration{}, err
	}
	if spec.Revision > 0 && !spec.ForceCreate {
		return prepareNumbered(ctx, client, spec)
	}
	var running *Revision
	if Family(inUse) == spec.Family && !spec.ForceCreate {
		var err error
		if running, err = Describe(ctx, client, inUse); err != nil {
			return Registration{}, err
		}
		if registration := planRegistration(spec, running); !registration.IsNew {
			return registration, nil
		}
	}
	latest, err := Describe(ctx, client, spec.Family)
	if err != nil {
		return Registration{}, err
	}
	registration := planRegistration(spec, latest)
	if registration.IsNew && running != nil {
		// What the reviewer must see is how the running revision changes.
		registration.Plan = planRegistration(spec, running).Plan
	}
	return registration, nil
}

func prepareNumbered(ctx context.Context, client *api.Client, spec Spec) (Registration, error) {
	name := fmt.Sprintf("%s:%d", spec.Family, spec.Revision)
	base, err := Describe(ctx, client, name)
	if err != nil {
		return Registration{}, err
	}
	if base != nil {
		const advice = "omit revision to register a new one"
		if !base.isActive() {
			return Registration{}, fmt.Errorf("%s is %s, and ECS cannot bring a revision back: %s", name, base.Status, advice)
		}
		if fields := diff(base, spec.content()); len(fields) > 0 {
			return Registration{}, fmt.Errorf("%s differs in %s, and a revision cannot be changed: %s",
				name, fields[0].Path, advice)
		}
		return planRegistration(spec, base), nil
	}
	if spec.Revision > 1 {
		previous := fmt.Sprintf("%s:%d", spec.Family, spec.Revision-1)
		if base, err = Describe(ctx, client, previous); err != nil {
			return Registration{}, err
		}
		if base == nil {
			return Registration{}, fmt.Errorf("a new revision would not be %s, since there is no %s", name, previous)
		}
	}
	spec.ForceCreate = true
	return planRegistration(spec, base), nil
}

// planRegistration compares the spec with a revision, which is nil if there is none.
func planRegistration(spec Spec, base *Revision) Registration {
	fields := diff(base, spec.content())
	r := Registration{Base: base, IsNew: len(fields) > 0 || !base.isActive() || spec.ForceCreate, spec: spec}
	change := moduleutil.Change{Action: moduleutil.Add, Kind: kind, Name: spec.Family}
	if r.IsNew {
		r.tags = spec.PlanTags(nil)
	} else {
		r.tags = spec.PlanTags(base.Tags)
		change.Action, change.Name = moduleutil.Modify, api.ShortName(base.ARN())
	}
	r.Plan = moduleutil.Plan{
		Target:  []string{kind, spec.Family},
		Content: []any{api.Canonical(asStored(spec.content())), r.tags.After, r.IsNew},
		Live:    []any{base.ARN(), r.tags.Before},
	}
	if change.Fields = slices.Concat(fields, r.tags.Fields()); r.IsNew || len(change.Fields) > 0 {
		r.Plan.Changes = []moduleutil.Change{change}
	}
	return r
}

// Apply carries the plan out, and returns the revision that matches the spec.
func (r Registration) Apply(ctx context.Context, client *api.Client) (*Revision, error) {
	if !r.IsNew {
		return r.Base, client.Retag(ctx, r.Base.TaskDefinitionArn, r.tags)
	}
	request := r.spec.content()
	request.Tags = api.TagList(r.tags.After)
	var registered *Revision
	err := client.Conn.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.RegisterTaskDefinition(ctx, &request)
		if err == nil {
			registered = &Revision{TaskDefinition: *reply.TaskDefinition, Tags: reply.Tags}
		}
		return err
	}, func(ctx context.Context) (landed bool, err error) {
		registered, err = Describe(ctx, client, r.spec.Family)
		isNewer := registered != nil && (r.Base == nil || registered.Revision > r.Base.Revision)
		return isNewer && len(diff(registered, r.spec.content())) == 0, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot register task definition %s: %w", r.spec.Family, err)
	}
	if wanted := r.spec.Revision; wanted > 0 && registered.Revision != wanted && (r.Base == nil || r.Base.Revision < wanted) {
		return registered, fmt.Errorf("ECS numbered the new revision of %s %d, not %d: it never uses a number twice",
			r.spec.Family, registered.Revision, wanted)
	}
	return registered, nil
}
