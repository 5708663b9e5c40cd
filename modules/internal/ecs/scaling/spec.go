// Package scaling manages an ECS service's bounds and policies in Application Auto Scaling.
package scaling

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"gantry.deploy/modules/internal/ecs/model"
)

// Spec is a service's autoscaling as a task asks for it. What it omits stays as it is.
type Spec struct {
	// `absent` turns autoscaling off, which deletes all its policies and scheduled actions. The service keeps its count.
	State string `choices:"present,absent" default:"present"`
	// The fewest tasks. It is needed to turn autoscaling on.
	MinCapacity *int32 `validate:"omitnil,min=0"`
	// The most tasks. It is needed to turn autoscaling on.
	MaxCapacity *int32 `validate:"omitnil,min=0"`
	// The target-tracking policies. Those not listed are deleted, unless this is omitted. Policies of
	// other types are left alone, unless one listed takes their name.
	Policies []Policy `option:"unordered" validate:"dive"`
}

// A Policy keeps a metric near a value by adding and removing tasks.
type Policy struct {
	// The policy's name.
	Name string `aliases:"policy_name" option:"required" validate:"min=1"`
	// The value to keep the metric at.
	TargetValue *float64 `option:"required"`
	// The service's average use of CPU or memory, in percent.
	Metric string `choices:"cpu,memory" excludes:"predefined_metric_specification,customized_metric_specification"`
	// Any metric that Application Auto Scaling knows, such as `ALBRequestCountPerTarget`.
	PredefinedMetricSpecification *types.PredefinedMetricSpecification `excludes:"customized_metric_specification"`
	// A CloudWatch metric of your own.
	CustomizedMetricSpecification *types.CustomizedMetricSpecification
	// Seconds to wait after removing tasks before removing more; 300 if omitted.
	ScaleInCooldown *int32 `validate:"omitnil,min=0"`
	// Seconds to wait after adding tasks before adding more; 300 if omitted.
	ScaleOutCooldown *int32 `validate:"omitnil,min=0"`
	// Whether the policy only ever adds tasks.
	DisableScaleIn *bool
}

type tracking = types.TargetTrackingScalingPolicyConfiguration

var metrics = map[string]types.MetricType{
	"cpu":    types.MetricTypeECSServiceAverageCPUUtilization,
	"memory": types.MetricTypeECSServiceAverageMemoryUtilization,
}

// over returns the state with what the spec gives laid over it.
func (s Spec) over(live State) (State, error) {
	if s.State == "absent" {
		return State{}, nil
	}
	wanted := live
	wanted.MinCapacity, wanted.MaxCapacity = cmp.Or(s.MinCapacity, live.MinCapacity), cmp.Or(s.MaxCapacity, live.MaxCapacity)
	switch {
	case wanted.MinCapacity == nil || wanted.MaxCapacity == nil:
		return wanted, errors.New("turning it on needs min_capacity and max_capacity, and turning it off needs state: absent")
	case *wanted.MinCapacity > *wanted.MaxCapacity:
		return wanted, fmt.Errorf("min_capacity %d is more than max_capacity %d", *wanted.MinCapacity, *wanted.MaxCapacity)
	case s.Policies == nil:
		return wanted, nil
	}
	wanted.Policies = map[string]tracking{}
	for _, policy := range s.Policies {
		configuration := model.Convert[tracking](policy)
		if policy.Metric != "" {
			configuration.PredefinedMetricSpecification = &types.PredefinedMetricSpecification{PredefinedMetricType: metrics[policy.Metric]}
		}
		if configuration.PredefinedMetricSpecification == nil && configuration.CustomizedMetricSpecification == nil {
			return wanted, fmt.Errorf("policy %s needs metric, predefined_metric_specification or customized_metric_specification", policy.Name)
		}
		if _, isTaken := wanted.Policies[policy.Name]; isTaken {
			return wanted, fmt.Errorf("two policies are named %s", policy.Name)
		}
		wanted.Policies[policy.Name] = configuration
		wanted.OtherPolicies = slices.DeleteFunc(slices.Clone(wanted.OtherPolicies), func(name string) bool { return name == policy.Name })
	}
	return wanted, nil
}
