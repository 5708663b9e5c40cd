package cluster

import (
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// settings is all that can be set on a cluster.
type settings = ecs.CreateClusterInput

// A change is what it takes to bring a cluster to its spec.
type change struct {
	plan moduleutil.Plan
	// wanted holds every setting, since some calls replace more than what differs.
	wanted    settings
	differing []string
	tags      api.TagChange
}

// planChange compares the spec with a cluster, which is nil if there is none.
func planChange(spec Spec, live *types.Cluster) (change, error) {
	var current settings
	var tags []types.Tag
	if live != nil {
		current, tags = settingsOf(*live), live.Tags
	}
	c := change{plan: spec.plan(), wanted: spec.over(current), tags: spec.PlanTags(tags)}
	for _, item := range c.wanted.DefaultCapacityProviderStrategy {
		provider := ptr.ToString(item.CapacityProvider)
		if !slices.Contains(c.wanted.CapacityProviders, provider) && !moduleutil.HasPlaceholder([]any{spec.Name, provider, spec.CapacityProviders}) {
			return c, fmt.Errorf("the cluster's strategy uses capacity provider %s, which would not be attached: "+
				"list it in capacity_providers, or give a capacity_provider_strategy without it", provider)
		}
	}
	c.differing = api.Differing(current, c.wanted, api.Given(c.wanted))
	c.plan.Content = []any{api.Canonical(api.Only(c.wanted, c.differing...)), c.tags.After}
	c.plan.Live = []any{live != nil, api.Canonical(api.Only(current, c.differing...)), c.tags.Before}
	if fields := append(api.Diff(current, c.wanted), c.tags.Fields()...); live == nil {
		c.plan.Changes = spec.change(api.AddUnless(moduleutil.HasPlaceholder(spec.Name)), fields)
	} else if len(fields) > 0 {
		c.plan.Changes = spec.change(moduleutil.Modify, fields)
	}
	return c, nil
}

// unmet returns the planned fields that a cluster does not have after the change.
func unmet(spec Spec, c change, stored types.Cluster) []moduleutil.Field {
	current := settingsOf(stored)
	wanted := spec.over(current)
	if given, live := wanted.ServiceConnectDefaults, current.ServiceConnectDefaults; given != nil && live != nil &&
		ptr.ToString(given.Namespace) != "" && !arn.IsARN(*given.Namespace) && arn.IsARN(ptr.ToString(live.Namespace)) {
		wanted.ServiceConnectDefaults = live // ECS answers with the ARN of a namespace that it was sent by name.
	}
	return api.Diff(api.Only(current, c.differing...), api.Only(wanted, c.differing...))
}

func settingsOf(live types.Cluster) settings {
	current := api.Convert[settings](live)
	current.ClusterName, current.Tags = nil, nil
	if defaults := live.ServiceConnectDefaults; defaults != nil {
		current.ServiceConnectDefaults = &types.ClusterServiceConnectDefaultsRequest{Namespace: defaults.Namespace}
	}
	return current
}

// over returns the settings with what the spec gives laid over them.
func (s Spec) over(current settings) settings {
	wanted := current
	if s.CapacityProviders != nil {
		wanted.CapacityProviders = slices.Clone(s.CapacityProviders)
		if !s.PurgeCapacityProviders {
			wanted.CapacityProviders = append(wanted.CapacityProviders, current.CapacityProviders...)
		}
		slices.Sort(wanted.CapacityProviders)
		wanted.CapacityProviders = slices.Compact(wanted.CapacityProviders)
	}
	if strategy := s.CapacityProviderStrategy; len(strategy) > 0 || strategy != nil && s.PurgeCapacityProviders {
		wanted.DefaultCapacityProviderStrategy = strategy
	}
	for _, setting := range s.Settings {
		others := slices.DeleteFunc(slices.Clone(wanted.Settings), func(other types.ClusterSetting) bool {
			return other.Name == setting.Name
		})
		wanted.Settings = slices.Concat(others, []types.ClusterSetting{setting})
	}
	wanted.Configuration = s.Configuration.Over(current.Configuration)
	if s.ServiceConnectDefaults != nil && s.ServiceConnectDefaults.Namespace != nil {
		wanted.ServiceConnectDefaults = s.ServiceConnectDefaults
	}
	return wanted
}
