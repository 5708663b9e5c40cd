package service

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	ecscluster "gantry.deploy/modules/internal/ecs/cluster"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/util/parallel"
)

// The most that the API allows.
const (
	servicesPerPage     = 100
	servicesPerDescribe = 10
)

// A Listing reads the services of one cluster. In a check run, they are as the earlier tasks would
// have left them.
type Listing struct {
	client  *api.Client
	cluster string
	// isPlanned marks a cluster that ECS cannot be asked about yet.
	isPlanned bool
	planned   map[string]*Planned
}

// NewListing makes no call outside a check run.
func NewListing(ctx context.Context, client *api.Client, cluster string) (l Listing, err error) {
	l = Listing{client: client, cluster: cluster, planned: map[string]*Planned{}}
	if l.isPlanned, err = ecscluster.IsOnlyPlanned(ctx, client, cluster); err != nil {
		return l, err
	}
	for _, name := range client.Remembered(noun, api.InCluster(cluster, "")) {
		planned, err := api.Recall[Planned](ctx, client, noun, api.InCluster(cluster, name))
		if err != nil {
			return l, err
		}
		if planned != nil {
			l.planned[name] = planned
		}
	}
	return l, nil
}

// ARNs returns those of all the services.
func (l Listing) ARNs(ctx context.Context) ([]string, error) {
	var arns []string
	request := ecs.ListServicesInput{Cluster: &l.cluster, MaxResults: ptr.Int32(servicesPerPage)}
	for pages := ecs.NewListServicesPaginator(l.client.ECS, &request); !l.isPlanned && pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot list the services of cluster %s: %w", l.cluster, err)
		}
		arns = append(arns, page.ServiceArns...)
	}
	arns = slices.DeleteFunc(arns, l.isReplaced)
	for _, name := range slices.Sorted(maps.Keys(l.planned)) {
		if planned := l.planned[name]; planned.Created != nil {
			arns = append(arns, *planned.Shown(l.client.Task, planned.over(nil)).ServiceArn)
		}
	}
	return arns, nil
}

// plannedAs finds what is planned for a service, by its name, its ARN or the placeholder for that.
func (l Listing) plannedAs(name string) *Planned {
	for _, planned := range l.planned {
		if planned.Created != nil && *planned.Created.ServiceArn == name {
			return planned
		}
	}
	return l.planned[api.ShortName(name)]
}

// isReplaced reports whether nothing that ECS knows of the service would be left.
func (l Listing) isReplaced(name string) bool {
	planned := l.plannedAs(name)
	return planned != nil && (planned.Deleted || planned.Created != nil)
}

// Describe reads services in concurrent batches. It returns them, and those not found.
func (l Listing) Describe(ctx context.Context, names []string) (found []types.Service, missing []types.Failure, err error) {
	var registered, others []string
	for _, name := range names {
		if l.isPlanned || l.isReplaced(name) || l.client.Task.HoldsUnknown(name) {
			others = append(others, name)
		} else {
			registered = append(registered, name)
		}
	}
	replies, err := parallel.Map(ctx, api.ConcurrentReads, slices.Collect(slices.Chunk(registered, servicesPerDescribe)), l.describeBatch)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the services of cluster %s: %w", l.cluster, err)
	}
	for _, reply := range replies {
		for _, live := range reply.Services {
			found = append(found, *l.shown(ptr.ToString(live.ServiceName), &live))
		}
		missing = append(missing, reply.Failures...)
	}
	for _, name := range others {
		if created := l.shown(name, nil); created != nil {
			found = append(found, *created)
		} else {
			missing = append(missing, types.Failure{Arn: &name, Reason: ptr.String("MISSING")})
		}
	}
	return found, missing, nil
}

func (l Listing) describeBatch(ctx context.Context, names []string) (*ecs.DescribeServicesOutput, error) {
	reply, err := l.client.ECS.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &l.cluster, Services: names})
	if err != nil {
		return nil, err
	}
	return reply, api.UnlessMissing(reply.Failures)
}

func (l Listing) shown(name string, live *types.Service) *types.Service {
	planned := l.plannedAs(name)
	shown := planned.Shown(l.client.Task, planned.over(live))
	if planned != nil && shown != nil {
		shown.Tags = nil // ECS is not asked for them.
	}
	return shown
}

// Diagnose gathers the evidence for each of the services that exists already.
func (l Listing) Diagnose(ctx context.Context, services []types.Service, logLines int32) ([]rollout.Diagnosis, error) {
	services = slices.DeleteFunc(slices.Clone(services), func(live types.Service) bool { return l.isReplaced(ptr.ToString(live.ServiceName)) })
	return parallel.Map(ctx, api.ConcurrentReads, services, func(ctx context.Context, live types.Service) (rollout.Diagnosis, error) {
		return rollout.Diagnose(ctx, l.client, l.cluster, &live, logLines), nil
	})
}
