package cluster

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// The bindings of a cluster's stamp. It is "writing" before a task's calls, and "finished" with the last of them.
const writing, finished = "writing", "finished"

// Write creates, updates or deletes the cluster. It warns of each setting that ECS's replies do not show as
// planned.
func (c Cluster) Write(ctx context.Context, found State, change Change) (after State, err error) {
	change.tags = change.tags.Stamped(c.Client.Task.Stamp(), finished)
	c.Client.Task.Leave(moduleutil.Version{ID: c.name()})
	switch {
	case c.Goal == "absent":
		return found, c.deleteOnceDrained(ctx, found)
	case found.exists():
		after.Cluster = new(*found.Cluster)
		err = c.update(ctx, after.Cluster, change)
	default:
		after.Cluster, err = c.create(ctx, found, change)
	}
	if err != nil {
		return after, fmt.Errorf("cannot write cluster %s: %w", c.Spec.Name, err)
	}
	stored := settingsOf(after.live())
	wanted := c.Spec.over(stored)
	if given, live := wanted.ServiceConnectDefaults, stored.ServiceConnectDefaults; given != nil && live != nil && network.MayName(given.Namespace, live.Namespace) {
		wanted.ServiceConnectDefaults = live
	}
	if differences := model.Diff(model.Only(stored, change.differing...), model.Only(wanted, change.differing...)); len(differences) > 0 {
		c.Client.Task.Warnf("ECS did not store cluster %s as it was sent: %s.", c.Spec.Name, c.Client.DescribeDifferences(differences))
	}
	return after, nil
}

// create creates the cluster. The call is safe to repeat, since ECS answers the same request with the same
// cluster.
func (c Cluster) create(ctx context.Context, found State, change Change) (*types.Cluster, error) {
	if _, err := c.await(ctx, found, "to be deleted", func(now State) bool { return !now.hasStatus("DEPROVISIONING") }); err != nil {
		return nil, err
	}
	change.wanted.ClusterName, change.wanted.Tags = new(c.name()), tagging.List(change.tags.After)
	reply, err := api.Send(ctx, c.Client, c.Client.ECS.CreateCluster, change.wanted, nil)
	return reply.Cluster, err
}

// update sends the change and records it in cluster. It takes from each reply only what that call changes, since a
// reply may leave out the rest.
func (c Cluster) update(ctx context.Context, cluster *types.Cluster, change Change) error {
	if change.tags.HasRoomForStamp() {
		begun := tagging.Options{}.Plan(cluster.Tags).Stamped(c.Client.Task.Stamp(), writing)
		if err := tagging.Write(ctx, c.Client, cluster.ClusterArn, begun); err != nil {
			return err
		}
	}
	differing := model.Only(change.wanted, change.differing...)
	request := model.Convert[ecs.UpdateClusterInput](differing)
	if sent := model.Given(request); len(sent) > 0 {
		request.Cluster = cluster.ClusterArn
		reply, err := api.Send(ctx, c.Client, c.Client.ECS.UpdateCluster, request, nil)
		if err != nil {
			return err
		}
		model.CopyFields(cluster, *reply.Cluster, sent...)
	}
	if differing.CapacityProviders != nil || differing.DefaultCapacityProviderStrategy != nil {
		// The call replaces both lists, and takes neither as nil.
		reply, err := api.Send(ctx, c.Client, c.Client.ECS.PutClusterCapacityProviders, ecs.PutClusterCapacityProvidersInput{
			Cluster: cluster.ClusterArn, CapacityProviders: append([]string{}, change.wanted.CapacityProviders...),
			DefaultCapacityProviderStrategy: append([]types.CapacityProviderStrategyItem{}, change.wanted.DefaultCapacityProviderStrategy...),
		}, nil)
		if err != nil {
			return err
		}
		model.CopyFields(cluster, *reply.Cluster, "CapacityProviders", "DefaultCapacityProviderStrategy", "AttachmentsStatus")
	}
	cluster.Tags = append([]types.Tag{}, change.tags.Over(cluster.Tags)...)
	return tagging.Write(ctx, c.Client, cluster.ClusterArn, change.tags)
}

// deleteOnceDrained deletes the cluster. It retries while ECS refuses because the tasks of deleted services are
// still stopping.
func (c Cluster) deleteOnceDrained(ctx context.Context, found State) error {
	var refusal error
	// The write gets ctx itself, so that the deadline cannot cut it off halfway.
	err := await.Until(ctx, c.Client.Timeout, func(context.Context) (done bool, _ error) {
		refusal = c.delete(ctx)
		code := aws.Code(refusal)
		if found.Cluster.ActiveServicesCount > 0 || code != "ClusterContainsServicesException" && code != "ClusterContainsTasksException" {
			return true, nil
		}
		c.Client.Task.Progressf("waiting for cluster %s to drain", c.Spec.Name)
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("%w\nWaiting for it to drain: %w", refusal, err)
	}
	if refusal == nil {
		origin.NoteDeletion(c.Client.Task, ptr.ToString(found.Cluster.ClusterArn), moduleutil.Version{ID: c.name()})
	}
	return refusal
}

func (c Cluster) delete(ctx context.Context) error {
	reply, err := api.Send(ctx, c.Client, c.Client.ECS.DeleteCluster, ecs.DeleteClusterInput{Cluster: &c.Spec.Name}, func(ctx context.Context) (bool, error) {
		now, err := c.read(ctx)
		return !now.exists(), err
	})
	if (State{Cluster: reply.Cluster}).hasStatus(api.Active) {
		err = api.ErrStillActive
	}
	if err != nil {
		return fmt.Errorf("cannot delete cluster %s: %w", c.Spec.Name, err)
	}
	return nil
}

// Await waits while ECS sets the cluster up or, for the goal has_instances, until a container instance has registered.
func (c Cluster) Await(ctx context.Context, state State) (_ State, err error) {
	if c.Goal == "has_instances" {
		state, err = c.await(ctx, state, "to have a container instance", func(now State) bool {
			return !now.exists() || now.Cluster.RegisteredContainerInstancesCount > 0
		})
		if err == nil && !state.exists() && !c.Client.Task.CheckMode {
			err = fmt.Errorf("cluster %s does not exist", c.Spec.Name)
		}
		return state, err
	}
	state, err = c.await(ctx, state, "to be set up", func(now State) bool { // A new cluster may be missing from the first reads.
		return now.Cluster != nil && !now.hasStatus("PROVISIONING") && ptr.ToString(now.Cluster.AttachmentsStatus) != "UPDATE_IN_PROGRESS"
	})
	switch {
	case err != nil:
	case state.hasStatus("FAILED"):
		err = fmt.Errorf("cluster %s is FAILED: ECS could not set up its capacity providers. Check those, delete the cluster, and run again", c.Spec.Name)
	case !state.exists():
		err = fmt.Errorf("cluster %s was deleted while it was set up", c.Spec.Name)
	case ptr.ToString(state.Cluster.AttachmentsStatus) == "UPDATE_FAILED":
		err = fmt.Errorf("the attachments of cluster %s are UPDATE_FAILED: ECS could not set up its capacity providers or "+
			"its Service Connect namespace", c.Spec.Name)
	}
	return state, err
}

// await reads the cluster until reached is true. It makes no call in check mode, nor if that is true of the last
// state.
func (c Cluster) await(ctx context.Context, last State, goal string, reached func(State) bool) (State, error) {
	if reached(last) || c.Client.Task.CheckMode {
		return last, nil
	}
	err := c.Client.Conn.Until(ctx, c.Client.Timeout, func(ctx context.Context) (bool, error) {
		now, err := c.read(ctx)
		if err == nil {
			last = *now
			c.Client.Task.Progressf("waiting for cluster %s %s", c.Spec.Name, goal)
		}
		return reached(last), err
	})
	if err != nil {
		return last, fmt.Errorf("waiting for cluster %s %s: %w", c.Spec.Name, goal, err)
	}
	return last, nil
}
