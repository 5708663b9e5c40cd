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
	"gantry.deploy/modules/internal/ecs/cluster"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// The most services that ECS takes or returns in one call.
const (
	servicesPerPage     = 100
	servicesPerDescribe = 10
)

// A Listing reads the services of one cluster. In a check run, they are as the earlier tasks would
// have left them.
type Listing struct {
	client  *api.Client
	cluster string
	// isPlanned is true if the cluster cannot be read yet, because it or its name exists only after apply.
	isPlanned bool
	// planned holds the services that earlier tasks would have changed, by cluster/name.
	planned map[string]*State
}

// NewListing returns a listing for the named cluster. It makes no call outside a check run.
func NewListing(ctx context.Context, client *api.Client, name string) (l Listing, err error) {
	l = Listing{client: client, cluster: name}
	l.isPlanned, err = cluster.IsOnlyPlanned(ctx, client, name)
	if err == nil {
		l.planned, err = store.All(ctx, client.Task, client.Site, api.InCluster(name, ""))
	}
	return l, err
}

// Deleted returns how many of the cluster's services the earlier tasks would have deleted.
func (l Listing) Deleted() (count int32) {
	for _, planned := range l.planned {
		if planned == nil {
			count++
		}
	}
	return count
}

// ARNs returns the ARNs of all services in the cluster.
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
		if planned := l.planned[name]; planned != nil && planned.IsNew {
			arns = append(arns, *planned.Shown(l.client.Task).ServiceArn)
		}
	}
	return arns, nil
}

// plannedAs returns the state that earlier tasks planned for a service, given its name, its ARN or the placeholder
// for its ARN.
func (l Listing) plannedAs(name string) (planned *State, isPlanned bool) {
	for _, planned := range l.planned {
		if planned != nil && *planned.Service.ServiceArn == name {
			return planned, true
		}
	}
	planned, isPlanned = l.planned[api.InCluster(l.cluster, name)]
	return planned, isPlanned
}

// isReplaced reports whether earlier tasks would have deleted the service or created it anew, so that its live
// state does not count.
func (l Listing) isReplaced(name string) bool {
	planned, isPlanned := l.plannedAs(name)
	return isPlanned && (planned == nil || planned.IsNew)
}

// Describe reads services in concurrent batches. It returns those that it found, and a failure for each of the
// others.
func (l Listing) Describe(ctx context.Context, names []string) (found []types.Service, missing []types.Failure, err error) {
	cannotRead := func(name string) bool { return l.isPlanned || l.isReplaced(name) || moduleutil.HasPlaceholder(name) }
	batches := slices.Chunk(slices.DeleteFunc(slices.Clone(names), cannotRead), servicesPerDescribe)
	replies, err := parallel.Map(ctx, api.ConcurrentReads, slices.Collect(batches), func(ctx context.Context, batch []string) (*ecs.DescribeServicesOutput, error) {
		return l.client.DescribeServices(ctx, l.cluster, batch)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the services of cluster %s: %w", l.cluster, err)
	}
	for _, reply := range replies {
		found, missing = append(found, reply.Services...), append(missing, reply.Failures...)
	}
	for _, name := range names {
		if planned, _ := l.plannedAs(name); planned != nil {
			shown := *planned.Shown(l.client.Task)
			shown.Tags = nil // ECS is not asked for them.
			found = append(slices.DeleteFunc(found, func(live types.Service) bool { return *live.ServiceName == *shown.ServiceName }), shown)
		} else if cannotRead(name) {
			missing = append(missing, types.Failure{Arn: &name, Reason: new("MISSING")})
		}
	}
	return found, missing, nil
}

// Diagnose gathers the evidence for each of the services that exists already.
func (l Listing) Diagnose(ctx context.Context, services []types.Service, logLines int32) ([]rollout.Diagnosis, error) {
	services = slices.DeleteFunc(slices.Clone(services), func(live types.Service) bool { return l.isReplaced(ptr.ToString(live.ServiceName)) })
	return parallel.Map(ctx, api.ConcurrentReads, services, func(ctx context.Context, live types.Service) (rollout.Diagnosis, error) {
		return rollout.Diagnose(ctx, l.client, l.cluster, &live, logLines), nil
	})
}
