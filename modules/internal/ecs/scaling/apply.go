package scaling

import (
	"context"
	"errors"
	"fmt"
	"time"

	autoscaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// readLag is how long a read may take to show a write.
const readLag = 5 * time.Second

// Apply makes the change. Each of its calls is safe to repeat.
func (c Change) Apply(ctx context.Context, client *api.Client) error {
	if c.IsEmpty() {
		return nil
	}
	for _, call := range c.calls(autoscaling.NewFromConfig(client.Conn.Config)) {
		if err := client.Write(ctx, call, nil); err != nil {
			return fmt.Errorf("cannot change the autoscaling of service %s: %w", c.Service, err)
		}
	}
	c.verify(ctx, client)
	return nil
}

func (c Change) calls(scaler *autoscaling.Client) (calls []func(context.Context) error) {
	id := resourceID(c.Service)
	// Deletion comes first, since AWS takes only one policy for each metric.
	for _, name := range c.removedPolicies() {
		calls = append(calls, func(ctx context.Context) error {
			return unlessGone(scaler.DeleteScalingPolicy(ctx, &autoscaling.DeleteScalingPolicyInput{
				ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: id, PolicyName: &name,
			}))
		})
	}
	if c.Before.IsOn() && !c.After.IsOn() {
		calls = append(calls, func(ctx context.Context) error {
			return unlessGone(scaler.DeregisterScalableTarget(ctx, &autoscaling.DeregisterScalableTargetInput{
				ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: id,
			}))
		})
	} else if len(c.bounds()) > 0 {
		calls = append(calls, func(ctx context.Context) error {
			_, err := scaler.RegisterScalableTarget(ctx, &autoscaling.RegisterScalableTargetInput{
				ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: id,
				MinCapacity: c.After.MinCapacity, MaxCapacity: c.After.MaxCapacity,
			})
			return err
		})
	}
	for _, name := range c.putPolicies() {
		calls = append(calls, func(ctx context.Context) error {
			_, err := scaler.PutScalingPolicy(ctx, &autoscaling.PutScalingPolicyInput{
				ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: id, PolicyName: &name,
				PolicyType: types.PolicyTypeTargetTrackingScaling, TargetTrackingScalingPolicyConfiguration: new(c.After.Policies[name]),
			})
			return err
		})
	}
	return calls
}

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
		stored, err := Observe(ctx, client, c.Service)
		differences = moduleutil.Compare("autoscaling", stored.canonical(), c.After.canonical())
		return len(differences) == 0, err
	})
	if errors.Is(err, await.ErrTimeout) {
		client.Task.Warnf("AWS did not store the autoscaling of service %s as it was sent: %s.", c.Service, client.DescribeDifferences(differences))
	} else if err != nil {
		client.Task.Warnf("The autoscaling was sent, but not verified: %v", err)
	}
}

func (s State) canonical() map[string]any {
	policies := map[string]any{}
	for name, policy := range s.Policies {
		policies[name] = api.Canonical(policy)
	}
	return map[string]any{"minCapacity": s.MinCapacity, "maxCapacity": s.MaxCapacity, "policies": policies}
}
