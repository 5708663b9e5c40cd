package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/parallel"
)

// The most that the API allows.
const (
	servicesPerPage     = 100
	servicesPerDescribe = 10
)

// List returns the ARNs of a cluster's services.
func List(ctx context.Context, client *api.Client, cluster string) ([]string, error) {
	arns := []string{}
	pages := ecs.NewListServicesPaginator(client.ECS,
		&ecs.ListServicesInput{Cluster: &cluster, MaxResults: ptr.Int32(servicesPerPage)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot list the services of cluster %s: %w", cluster, err)
		}
		arns = append(arns, page.ServiceArns...)
	}
	return arns, nil
}

// DescribeAll reads services in concurrent batches. It returns them in order, and those not found.
func DescribeAll(
	ctx context.Context, client *api.Client, cluster string, names []string,
) (found []types.Service, missing []types.Failure, err error) {
	replies, err := parallel.Map(ctx, api.ConcurrentReads, slices.Collect(slices.Chunk(names, servicesPerDescribe)),
		func(ctx context.Context, batch []string) (*ecs.DescribeServicesOutput, error) {
			reply, err := client.ECS.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: batch})
			if err != nil {
				return nil, err
			}
			return reply, api.UnlessMissing(reply.Failures)
		})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the services of cluster %s: %w", cluster, err)
	}
	for _, reply := range replies {
		found, missing = append(found, reply.Services...), append(missing, reply.Failures...)
	}
	return found, missing, nil
}
