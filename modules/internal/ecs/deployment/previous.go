package deployment

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/parallel"
)

// revisionsPerDescribe is the most revisions that one DescribeServiceRevisions call takes.
const revisionsPerDescribe = 20

// previous is the task definition that a service ran before its present one. That need not be the
// family's revision before, which may never have been deployed, or never have worked.
type previous struct {
	name string
	// isNewer is true if it is newer than the present one. The service has then gone back from it already, and
	// deploying it would undo that rollback.
	isNewer bool
}

func findPrevious(ctx context.Context, client *api.Client, live *types.Service, history []types.ServiceDeployment) (previous, error) {
	arns, present := provenRevisions(history), ptr.ToString(live.TaskDefinition)
	revisions, err := client.DescribeServiceRevisions(ctx, arns)
	if err != nil {
		return previous{}, fmt.Errorf("cannot read the revisions of service %s: %w", ptr.ToString(live.ServiceName), err)
	}
	slices.SortFunc(revisions, func(a, b types.ServiceRevision) int {
		return slices.Index(arns, ptr.ToString(a.ServiceRevisionArn)) - slices.Index(arns, ptr.ToString(b.ServiceRevisionArn))
	})
	at := slices.IndexFunc(revisions, func(r types.ServiceRevision) bool { return !api.Names(ptr.ToString(r.TaskDefinition), present) })
	if at < 0 {
		return previous{}, fmt.Errorf("ECS's history shows no successful deployment of service %s with anything but %s: "+
			"give ecs_service the task_definition to go back to", ptr.ToString(live.ServiceName), api.ShortName(present))
	}
	name := api.ShortName(ptr.ToString(revisions[at].TaskDefinition))
	both, err := parallel.Map(ctx, api.ConcurrentReads, []string{name, present}, func(ctx context.Context, name string) (*taskdef.Revision, error) {
		return taskdef.Describe(ctx, client, name)
	})
	switch {
	case err != nil:
		return previous{}, err
	case both[0] != nil && both[1] != nil && isNewer(both[0].TaskDefinition, both[1].TaskDefinition):
		return previous{name: name, isNewer: true}, nil
	case !both[0].IsActive():
		return previous{}, fmt.Errorf("service %s ran %s before, which has been deregistered: register a copy from the options "+
			"that ecs_taskdefinition_info returns, and deploy that", ptr.ToString(live.ServiceName), name)
	}
	return previous{name: name}, nil
}

// provenRevisions returns the service revisions that were deployed with success, the latest first.
// What the oldest deployment replaced comes last, since its own deployment has left ECS's history.
func provenRevisions(history []types.ServiceDeployment) []string {
	var arns []string
	add := func(revision types.ServiceRevisionSummary) {
		if arn := ptr.ToString(revision.Arn); !slices.Contains(arns, arn) && len(arns) < revisionsPerDescribe {
			arns = append(arns, arn)
		}
	}
	for i, deployment := range history {
		if deployment.Status == types.ServiceDeploymentStatusSuccessful && deployment.TargetServiceRevision != nil {
			add(*deployment.TargetServiceRevision)
		}
		if i == len(history)-1 && len(deployment.SourceServiceRevisions) == 1 {
			add(deployment.SourceServiceRevisions[0])
		}
	}
	return arns
}

func isNewer(a, b types.TaskDefinition) bool {
	if ptr.ToString(a.Family) == ptr.ToString(b.Family) {
		return a.Revision > b.Revision
	}
	return ptr.ToTime(a.RegisteredAt).After(ptr.ToTime(b.RegisteredAt))
}
