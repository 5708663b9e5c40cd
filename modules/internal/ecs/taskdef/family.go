package taskdef

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// Register makes sure that the family's latest revision matches the spec, and returns it.
func Register(ctx context.Context, client *api.Client, spec Spec) (*Revision, error) {
	request, err := spec.withPeerPlatform().Request()
	if err != nil {
		return nil, err
	}
	outcome, err := moduleutil.Converge(ctx, client.Task, client.Site, &family{client: client, request: request})
	return outcome.After, err
}

// A family is the [moduleutil.Resource] of a task that only registers a revision. Its state is the base: the
// revision that the request is compared with.
type family struct {
	client  *api.Client
	request Request
	// successor is the revision after the base, if one was registered and then deregistered. Without it, a family
	// whose new revision was deregistered would look as it did when that revision was planned.
	successor *Revision
}

func (f *family) Read(ctx context.Context) (*Revision, error) {
	base, err := f.request.ReadBase(ctx, f.client)
	if err == nil && (base == nil || base.Number == "") && (f.request.forceCreate || !f.request.IsMetBy(base)) {
		f.successor, err = Describe(ctx, f.client, fmt.Sprintf("%s:%d", f.request.Family(), base.nextNumber()))
	}
	return base, err
}

func (f *family) Plan(base *Revision) (moduleutil.Plan, Registration, error) {
	registration, err := f.request.Plan(base, nil)
	if len(registration.Changes) > 0 {
		registration.tags.WarnIfFull(f.client.Task, "Task definition "+f.request.Family())
	}
	plan := moduleutil.Plan{
		Target: targetOf(f.request.Family()), Changes: registration.Changes, Content: registration.Content(), Repeats: registration.Repeats,
		Assess: dangers.Assess,
	}
	values := origin.Values{}
	plan.Origin = &moduleutil.Origin{Facts: registration.Origin(values), Values: values}
	if last := cmp.Or(f.successor, base); last != nil {
		plan.Version = moduleutil.Version{ID: f.request.Family(), Revision: last.Name(), At: ptr.ToTime(last.RegisteredAt)}
	}
	if base != nil {
		plan.Live = tagging.Map(base.Tags)[tagging.StampKey]
		if stamp, number := tagging.StampOf(f.client.Task, base.Tags); number == fmt.Sprint(base.Revision) {
			plan.Version.Stamp, plan.Progress = stamp, moduleutil.Drifted
		}
	}
	return plan, registration, err
}

func (f *family) Write(ctx context.Context, _ *Revision, registration Registration) (*Revision, error) {
	revision, err := registration.Write(ctx, f.client)
	if revision != nil {
		f.client.Task.Leave(moduleutil.Version{ID: f.request.Family(), Revision: revision.Name()})
	}
	return revision, err
}

func (f *family) Predict(forecast *moduleutil.Forecast, _ *Revision, registration Registration) *Revision {
	return registration.Predict(f.client.Task, forecast, "")
}

func (*family) Outputs(revision *Revision) map[string]string {
	return Outputs("", revision.ARN(), revision.Name())
}

// Outputs returns a revision's ARN and number, by the keys that [Registration.Predict] gives them with that prefix.
func Outputs(prefix, arn, name string) map[string]string {
	parts := moduleutil.Split(name, ":")
	return map[string]string{prefix + "ARN": arn, prefix + "revision": parts[len(parts)-1]}
}
