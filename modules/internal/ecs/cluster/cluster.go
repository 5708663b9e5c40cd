// Package cluster creates, updates and deletes ECS clusters.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// Spec is a cluster as a task asks for it.
type Spec struct {
	// The cluster's name.
	Name string `aliases:"cluster_name" option:"required" validate:"min=1"`
	// The capacity providers to attach. If omitted, those attached stay.
	CapacityProviders []string
	// The strategy for services and tasks that name neither a strategy nor a launch type. If omitted,
	// it stays as it is.
	CapacityProviderStrategy []types.CapacityProviderStrategyItem `aliases:"default_capacity_provider_strategy"`
	// Whether to detach the providers that `capacity_providers` does not list, and to take an empty
	// `capacity_provider_strategy` as a wish to have none. It does nothing to an omitted option.
	PurgeCapacityProviders bool `default:"true"`
	// Settings such as `containerInsights`. Those not listed stay.
	Settings []types.ClusterSetting
	// Settings for ECS Exec and for the encryption of managed storage. Omitted keys stay.
	Configuration moduleutil.Partial[types.ClusterConfiguration]
	// The default Service Connect namespace, by name or ARN. An empty `namespace` removes it.
	ServiceConnectDefaults *types.ClusterServiceConnectDefaultsRequest
	tagging.Options
}

const kind = "AWS::ECS::Cluster"

// settings holds everything that can be set on a cluster.
type settings = ecs.CreateClusterInput

// A State is a cluster as it was read, written or predicted.
type State struct {
	// Cluster is nil if ECS does not know the cluster. A deleted one remains visible as INACTIVE.
	Cluster *types.Cluster
	// IsNew is true if an earlier task of this check run would have created the cluster.
	IsNew bool
	// arn is the cluster's ARN, which ECS returns for a missing cluster too.
	arn *string
}

var store = moduleutil.Store[State]{Kind: "cluster", HasUnions: true}

// A Cluster is the [moduleutil.Resource] for one cluster.
type Cluster struct {
	Client *api.Client
	Spec   Spec
	// Goal is "present" or "absent". With any other value, the cluster is only read.
	Goal string
}

// IsOnlyPlanned reports whether ECS cannot be asked about a cluster yet, because an earlier task of
// this check run would have created it, or only the apply can tell its name.
func IsOnlyPlanned(ctx context.Context, client *api.Client, name string) (bool, error) {
	planned, _, err := store.Get(ctx, client.Task, client.Site, api.ShortName(name))
	return planned != nil && planned.IsNew || moduleutil.HasPlaceholder(name), err
}

// DefaultStrategy returns the cluster's default capacity provider strategy. It applies to services that have
// neither a strategy nor a launch type.
func DefaultStrategy(ctx context.Context, client *api.Client, name string) ([]types.CapacityProviderStrategyItem, error) {
	found, err := Cluster{Client: client, Spec: Spec{Name: name}}.Read(ctx)
	return found.live().DefaultCapacityProviderStrategy, err
}

func (c Cluster) name() string { return api.ShortName(c.Spec.Name) }

// Read returns the cluster's state. If the spec gives the live Service Connect namespace by name, Read replaces
// that name with its ARN.
func (c Cluster) Read(ctx context.Context) (State, error) {
	found, err := store.Find(ctx, c.Client.Task, c.Client.Site, c.name(), c.read)
	found = cmp.Or(found, &State{})
	if given := c.Spec.ServiceConnectDefaults; given != nil && found.exists() && found.Cluster.ServiceConnectDefaults != nil {
		given.Namespace, err = network.ResolveNamespace(ctx, c.Client, given.Namespace, found.Cluster.ServiceConnectDefaults.Namespace)
	}
	return *found, err
}

func (c Cluster) read(ctx context.Context) (*State, error) {
	var found State
	reply, err := c.Client.ECS.DescribeClusters(ctx, &ecs.DescribeClustersInput{Clusters: []string{c.Spec.Name}, Include: []types.ClusterField{
		types.ClusterFieldSettings, types.ClusterFieldConfigurations, types.ClusterFieldTags, types.ClusterFieldAttachments,
	}})
	if err == nil {
		err = api.UnlessMissing(reply.Failures)
	}
	switch {
	case err != nil:
		return &found, fmt.Errorf("cannot read cluster %s: %w", c.Spec.Name, err)
	case len(reply.Clusters) > 0:
		found.Cluster, found.arn = &reply.Clusters[0], reply.Clusters[0].ClusterArn
	case len(reply.Failures) > 0:
		found.arn = reply.Failures[0].Arn
	}
	c.Client.Site.LearnAccount(found.arn)
	return &found, nil
}

func (s State) hasStatus(statuses ...string) bool {
	return s.Cluster != nil && slices.Contains(statuses, ptr.ToString(s.Cluster.Status))
}

func (s State) exists() bool { return s.Cluster != nil && !s.hasStatus(api.Inactive, "DEPROVISIONING") }

// live returns the cluster, or zero if it does not exist.
func (s State) live() types.Cluster {
	if !s.exists() {
		return types.Cluster{}
	}
	return *s.Cluster
}

// A Change holds the settings and tags that bring a cluster to its spec.
type Change struct {
	// wanted holds every setting, since some calls replace more than what differs.
	wanted    settings
	differing []string
	tags      tagging.Change
}

// Plan compares the cluster with the spec. A cluster has no revisions, so an approval holds only while each field
// has the value that it was planned from.
func (c Cluster) Plan(found State) (moduleutil.Plan, Change, error) {
	live := found.live()
	plan := moduleutil.Plan{
		Target: moduleutil.Target{Kind: store.Kind, Name: c.name()}, Live: tagging.Map(live.Tags)[tagging.StampKey], Assess: dangers.Assess,
	}
	shown := moduleutil.Change{Action: moduleutil.Add, Kind: kind, Name: c.name(), Version: &moduleutil.Version{}}
	if found.exists() {
		shown.Action, plan.Version.ID = moduleutil.Modify, c.name()
	}
	stamp, binding := tagging.StampOf(c.Client.Task, cmp.Or(found.Cluster, &live).Tags)
	plan.Version.Stamp = stamp
	if binding == finished {
		plan.Progress = moduleutil.Drifted
	}
	if c.Goal == "absent" && (found.exists() || moduleutil.HasPlaceholder(c.Spec.Name)) {
		shown.Action = moduleutil.Remove
		plan.Changes, plan.Origin = []moduleutil.Change{shown}, originOf(shown.Action, live, Change{})
	}
	if c.Goal != "present" {
		return plan, Change{}, nil
	}
	current := settingsOf(live)
	change := Change{wanted: c.Spec.over(current), tags: c.Spec.Plan(live.Tags)}
	change.differing = model.Differing(current, change.wanted, model.Given(change.wanted))
	shown.Fields = append(model.Diff(current, change.wanted), change.tags.Fields()...)
	if len(shown.Fields) > 0 || !found.exists() {
		shown.Stays = change.whatStays()
		plan.Changes, plan.Origin = []moduleutil.Change{shown}, originOf(shown.Action, live, change)
		change.tags.WarnIfFull(c.Client.Task, "Cluster "+c.name())
	}
	for _, item := range change.wanted.DefaultCapacityProviderStrategy {
		provider := ptr.ToString(item.CapacityProvider)
		if !slices.Contains(change.wanted.CapacityProviders, provider) && !moduleutil.HasPlaceholder([]any{c.Spec.Name, provider, c.Spec.CapacityProviders}) {
			return plan, change, fmt.Errorf("the cluster's strategy uses capacity provider %s, which would not be attached: "+
				"list it in capacity_providers, or give a capacity_provider_strategy without it", provider)
		}
	}
	return plan, change, change.tags.Check()
}

// Predict returns the cluster as the change would leave it, and stores it for later tasks. A new cluster gets
// ECS's default for containerInsights, which a later task might state or change.
func (c Cluster) Predict(forecast *moduleutil.Forecast, found State, change Change) State {
	if c.Goal == "absent" {
		store.Put(forecast, c.name(), nil)
		return State{}
	}
	after := found.live()
	if !found.exists() {
		after = types.Cluster{
			ClusterArn: found.arn, ClusterName: new(c.name()), Status: new(api.Active), Settings: defaultSettings(),
		}
	}
	if after.ClusterArn == nil {
		after.ClusterArn = new(forecast.Unknown("ARN"))
	}
	model.Overlay(&after, change.wanted)
	after.AttachmentsStatus = nil
	after.Tags = change.tags.Over(after.Tags)
	if change.wanted.ServiceConnectDefaults != nil {
		after.ServiceConnectDefaults = &types.ClusterServiceConnectDefaults{Namespace: change.wanted.ServiceConnectDefaults.Namespace}
	}
	predicted := State{Cluster: &after, IsNew: found.IsNew || !found.exists()}
	store.Put(forecast, c.name(), &predicted)
	return predicted
}

func defaultSettings() []types.ClusterSetting {
	return []types.ClusterSetting{{Name: types.ClusterSettingNameContainerInsights, Value: new("disabled")}}
}

// Outputs returns the cluster's ARN.
func (Cluster) Outputs(state State) map[string]string {
	return map[string]string{"ARN": ptr.ToString(state.live().ClusterArn)}
}

func settingsOf(live types.Cluster) settings {
	current := model.Convert[settings](live)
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
