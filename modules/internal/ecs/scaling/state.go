package scaling

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	autoscaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

const (
	namespace = types.ServiceNamespaceEcs
	dimension = types.ScalableDimensionECSServiceDesiredCount
)

var store = moduleutil.Store[State]{Kind: "autoscaling"}

// A State is a service's autoscaling. It is zero for a service that has none.
type State struct {
	MinCapacity, MaxCapacity *int32
	// Policies holds the target-tracking policies by name.
	Policies map[string]tracking
	// OtherPolicies names the policies of other types.
	OtherPolicies []string
	// Suspended tells which kinds of scaling are paused.
	Suspended *types.SuspendedState
	// Schedule holds the scheduled actions. They are read only for a task that would delete them with the rest.
	Schedule []types.ScheduledAction
}

// IsOn reports whether the service has autoscaling, which then controls its desired count.
func (s State) IsOn() bool { return s.MinCapacity != nil }

// Clamp returns the count that is nearest to the given one and within the bounds.
func (s State) Clamp(count int32) int32 {
	if !s.IsOn() {
		return count
	}
	return min(max(count, *s.MinCapacity), *s.MaxCapacity)
}

// resourceID returns the ID by which Application Auto Scaling knows a service, given as cluster/name.
func resourceID(service string) *string { return ptr.String("service/" + service) }

// Observe reads the autoscaling of a service, given as cluster/name. In a check run, it is as the
// earlier tasks would have left it.
func Observe(ctx context.Context, client *api.Client, service string, withSchedule bool) (State, error) {
	found, err := store.Find(ctx, client.Task, client.Site, service, func(ctx context.Context) (*State, error) {
		live, scaler := &State{}, autoscaling.NewFromConfig(client.Conn.Config)
		return live, parallel.Do(ctx,
			func(ctx context.Context) error { return live.readBounds(ctx, scaler, service) },
			func(ctx context.Context) error { return live.readPolicies(ctx, scaler, service) })
	})
	found = cmp.Or(found, &State{})
	if err == nil && withSchedule && found.IsOn() && !moduleutil.HasPlaceholder(service) {
		err = found.readSchedule(ctx, autoscaling.NewFromConfig(client.Conn.Config), service)
	}
	if err != nil {
		return State{}, fmt.Errorf("cannot read the autoscaling of service %s: %w", service, err)
	}
	return *found, nil
}

func (s *State) readBounds(ctx context.Context, scaler *autoscaling.Client, service string) error {
	reply, err := scaler.DescribeScalableTargets(ctx, &autoscaling.DescribeScalableTargetsInput{
		ServiceNamespace: namespace, ScalableDimension: dimension, ResourceIds: []string{*resourceID(service)},
	})
	if err == nil && len(reply.ScalableTargets) > 0 {
		target := reply.ScalableTargets[0]
		s.MinCapacity, s.MaxCapacity, s.Suspended = target.MinCapacity, target.MaxCapacity, target.SuspendedState
	}
	return err
}

func (s *State) readPolicies(ctx context.Context, scaler *autoscaling.Client, service string) error {
	s.Policies = map[string]tracking{}
	request := autoscaling.DescribeScalingPoliciesInput{ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: resourceID(service)}
	for pages := autoscaling.NewDescribeScalingPoliciesPaginator(scaler, &request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, policy := range page.ScalingPolicies {
			if name := ptr.ToString(policy.PolicyName); policy.TargetTrackingScalingPolicyConfiguration != nil {
				s.Policies[name] = *policy.TargetTrackingScalingPolicyConfiguration
			} else {
				s.OtherPolicies = append(s.OtherPolicies, name)
			}
		}
	}
	slices.Sort(s.OtherPolicies)
	return nil
}

func (s *State) readSchedule(ctx context.Context, scaler *autoscaling.Client, service string) error {
	request := autoscaling.DescribeScheduledActionsInput{ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: resourceID(service)}
	for pages := autoscaling.NewDescribeScheduledActionsPaginator(scaler, &request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		s.Schedule = append(s.Schedule, page.ScheduledActions...)
	}
	return nil
}
