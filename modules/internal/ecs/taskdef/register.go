package taskdef

import (
	"context"
	"fmt"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
)

// Register makes sure that the family's latest revision matches the spec, and returns it.
func Register(ctx context.Context, client *api.Client, spec Spec) (*Revision, error) {
	request, err := spec.withPeerPlatform().Request()
	if err != nil {
		return nil, err
	}
	var latest, revision *Revision
	if !request.isNumbered() {
		if latest, err = Describe(ctx, client, spec.Family); err != nil {
			return nil, err
		}
	}
	registration, err := Prepare(ctx, client, request, latest, nil)
	if err != nil {
		return nil, err
	}
	if _, err := client.Apply(ctx, registration.Plan, func(ctx context.Context) (err error) {
		revision, err = registration.Apply(ctx, client)
		return err
	}); err != nil {
		return revision, err
	}
	return registration.Publish(client, revision, ""), nil
}

// Apply carries the plan out, and returns the revision that matches the request.
func (r Registration) Apply(ctx context.Context, client *api.Client) (*Revision, error) {
	if !r.IsNew {
		return r.Base, client.Retag(ctx, r.Base.TaskDefinitionArn, r.tags)
	}
	inherited := ""
	if r.Base != nil {
		inherited = r.Base.labelMark // ECS will most likely make the same changes again.
	}
	registered, err := r.register(ctx, client, inherited, r.Base)
	if err != nil {
		return nil, err
	}
	if wanted := r.request.number; wanted > 0 && registered.Revision != wanted && (r.Base == nil || r.Base.Revision < wanted) {
		return registered, fmt.Errorf("ECS numbered the new revision of %s %d, not %d: it never uses a number twice",
			r.request.Family(), registered.Revision, wanted)
	}
	return r.verify(ctx, client, registered)
}

// sent returns what registers the new revision.
func (r Registration) sent() content {
	sent := r.request.content
	sent.Tags = api.TagList(r.tags.After)
	return sent
}

// register makes a revision that follows latest, which may be nil.
func (r Registration) register(ctx context.Context, client *api.Client, mark string, latest *Revision) (registered *Revision, err error) {
	sent := withLabelMark(r.sent(), mark)
	err = client.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.RegisterTaskDefinition(ctx, &sent)
		if err == nil {
			registered = newRevision(*reply.TaskDefinition, reply.Tags)
		}
		return err
	}, func(ctx context.Context) (landed bool, err error) {
		registered, err = read(ctx, client, r.request.Family())
		return r.request.IsMetBy(registered) && (latest == nil || registered.Revision > latest.Revision), err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot register task definition %s: %w", r.request.Family(), err)
	}
	return registered, nil
}

// verify compares a new revision with what was sent. Where they differ, it says so and marks the
// revision, so that the same request is no change next time. It returns the revision to use.
func (r Registration) verify(ctx context.Context, client *api.Client, registered *Revision) (*Revision, error) {
	differences := diff(registered, r.request.content)
	if len(differences) == 0 {
		return registered, nil
	}
	client.Task.Warnf("ECS did not store task definition %s as it was sent: %s.", r.request.Family(), client.DescribeDifferences(differences))
	mark := api.Mark(differences)
	if mark == registered.labelMark {
		return registered, nil
	}
	err := client.SetMark(ctx, registered.TaskDefinitionArn, mark)
	switch {
	case err == nil || aws.Code(err) == "" || aws.IsOutage(err):
		return registered, err
	case r.request.number > 0:
		client.Task.Warnf("%s will not match this task until the task states those values: %v", registered.Name(), err)
		return registered, nil
	}
	// A label needs no permission, but a revision cannot be given one afterwards.
	client.Task.Warnf("%s could not be tagged, so it was registered once more with the Docker label %s, "+
		"which keeps the next run from registering it again: %v", registered.Name(), api.MarkKey, err)
	return r.register(ctx, client, mark, registered)
}
