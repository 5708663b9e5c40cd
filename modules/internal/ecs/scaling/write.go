package scaling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	autoscaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// readLag is how long a read may take to show a write.
const readLag = 5 * time.Second

// Write makes the change. Each of its calls is safe to repeat.
func (c Change) Write(ctx context.Context, client *api.Client) error {
	if c.IsEmpty() {
		return nil
	}
	if err := c.send(ctx, client); err != nil {
		return fmt.Errorf("cannot change the autoscaling of service %s: %w", c.Service, err)
	}
	c.verify(ctx, client)
	return nil
}

// send makes the calls. It puts new policies before it deletes old ones, so that a failure does not leave the
// service with none.
func (c Change) send(ctx context.Context, client *api.Client) error {
	w := writer{client, autoscaling.NewFromConfig(client.Conn.Config), resourceID(c.Service)}
	if len(c.bounds()) > 0 && c.After.IsOn() {
		if err := w.register(ctx, c.Before, c.After); err != nil {
			return err
		}
	}
	for _, action := range c.putActions() {
		if _, err := api.Send(ctx, client, w.scaler.PutScheduledAction, model.Convert[autoscaling.PutScheduledActionInput](action), nil); err != nil {
			return err
		}
	}
	removed := c.removedPolicies()
	for _, name := range c.putPolicies() {
		// AWS takes only one policy for each name and for each metric.
		inTheWay := ""
		if slices.Contains(c.Before.OtherPolicies, name) {
			inTheWay = name
		} else if at := slices.IndexFunc(removed, func(old string) bool { return isSameMetric(c.Before.Policies[old], c.After.Policies[name]) }); at >= 0 {
			inTheWay = removed[at]
		}
		if err := w.replacePolicy(ctx, c, inTheWay, name); err != nil {
			return err
		}
		removed = slices.DeleteFunc(removed, func(old string) bool { return old == inTheWay })
	}
	for _, name := range removed {
		if err := w.deletePolicy(ctx, name); err != nil {
			return err
		}
	}
	if !c.turnsOff() {
		return nil
	}
	// The scheduled actions go with the target.
	return client.Write(ctx, func(ctx context.Context) error {
		return unlessGone(w.scaler.DeregisterScalableTarget(ctx, &autoscaling.DeregisterScalableTargetInput{
			ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: w.id,
		}))
	}, nil)
}

func isSameMetric(a, b tracking) bool {
	return len(model.Differing(a, b, []string{"PredefinedMetricSpecification", "CustomizedMetricSpecification"})) == 0
}

type writer struct {
	client *api.Client
	scaler *autoscaling.Client
	id     *string
}

// register sets the bounds. A rollback that turns autoscaling on again also restores which kinds of scaling were paused.
func (w writer) register(ctx context.Context, before, after State) error {
	request := autoscaling.RegisterScalableTargetInput{
		ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: w.id, MinCapacity: after.MinCapacity, MaxCapacity: after.MaxCapacity,
	}
	if !before.IsOn() {
		request.SuspendedState = after.Suspended
	}
	_, err := api.Send(ctx, w.client, w.scaler.RegisterScalableTarget, request, nil)
	return err
}

// replacePolicy deletes the policy named old, if any, and puts the named one. If that fails, it restores the old
// policy.
func (w writer) replacePolicy(ctx context.Context, c Change, old, name string) error {
	if old != "" {
		if err := w.deletePolicy(ctx, old); err != nil {
			return err
		}
	}
	err := w.putPolicy(ctx, name, c.After.Policies[name])
	if before, isKnown := c.Before.Policies[old]; err != nil && isKnown {
		restoreErr := w.putPolicy(ctx, old, before)
		if restoreErr != nil {
			return fmt.Errorf("%w\nPolicy %s was deleted to make room for it, and could not be put back: %w", err, old, restoreErr)
		}
	}
	return err
}

func (w writer) putPolicy(ctx context.Context, name string, policy tracking) error {
	_, err := api.Send(ctx, w.client, w.scaler.PutScalingPolicy, autoscaling.PutScalingPolicyInput{
		ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: w.id, PolicyName: &name,
		PolicyType: types.PolicyTypeTargetTrackingScaling, TargetTrackingScalingPolicyConfiguration: &policy,
	}, nil)
	return err
}

func (w writer) deletePolicy(ctx context.Context, name string) error {
	return w.client.Write(ctx, func(ctx context.Context) error {
		return unlessGone(w.scaler.DeleteScalingPolicy(ctx, &autoscaling.DeleteScalingPolicyInput{
			ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: w.id, PolicyName: &name,
		}))
	}, nil)
}

// unlessGone must see the error before the client does, which would retry for a target that is yet to appear.
func unlessGone[T any](_ T, err error) error {
	if aws.Code(err) == "ObjectNotFoundException" {
		return nil
	}
	return err
}

// verify reads the autoscaling back, since the replies to its writes hold only ARNs, and warns of
// what is not as planned. A read may lag behind the writes, so it gives them a moment.
func (c Change) verify(ctx context.Context, client *api.Client) {
	var differences []moduleutil.Field
	err := await.Until(ctx, min(client.Timeout, readLag), func(ctx context.Context) (bool, error) {
		stored, err := Observe(ctx, client, c.Service, false)
		differences = moduleutil.Compare("autoscaling", stored.Canonical(), c.After.Canonical())
		return len(differences) == 0, err
	})
	if errors.Is(err, await.ErrTimeout) {
		client.Task.Warnf("AWS did not store the autoscaling of service %s as it was sent: %s.", c.Service, client.DescribeDifferences(differences))
	} else if err != nil {
		client.Task.Warnf("The autoscaling was sent, but not verified: %v", err)
	}
}

// Canonical returns the bounds and the target-tracking policies as plain data to compare.
func (s State) Canonical() map[string]any {
	policies := map[string]any{}
	for name, policy := range s.Policies {
		policies[name] = model.Canonical(policy)
	}
	return map[string]any{"minCapacity": s.MinCapacity, "maxCapacity": s.MaxCapacity, "policies": policies}
}
