// Package scale finds, sets and waits for the number of a workload's replicas.
package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
)

const jobKind = "Job.batch"

var (
	// scalable holds the built-in kinds that have a scale subresource.
	scalable     = []string{"Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "ReplicationController"}
	specReplicas = []string{"spec", "replicas"}
)

// Find returns the path of o's replicas, or of a Job's parallelism, and the number that o has there.
func Find(ctx context.Context, reader *kube.Reader, o kube.Object) (path []string, count int64, err error) {
	switch {
	case o.GroupKind() == jobKind:
		path, count = []string{"spec", "parallelism"}, 1
	case slices.Contains(scalable, o.GroupKind()):
		path, count = specReplicas, 1
	case apply.IsBuiltIn(o):
		err = errors.New("its kind cannot be scaled")
	default:
		path, err = customPath(ctx, reader, o)
	}
	if given, isSet := o.At(path...).(int64); isSet { // An object that is only planned lacks the default.
		count = given
	}
	return path, count, err
}

// customPath reads the path from the CRD. Where there is none, or it may not be read, the usual path must do.
func customPath(ctx context.Context, reader *kube.Reader, o kube.Object) ([]string, error) {
	definition, err := reader.DefinitionOf(ctx, o)
	switch {
	case definition == nil && (err == nil || apierrors.IsForbidden(err)) && o.At(specReplicas...) != nil:
		return specReplicas, nil
	case err != nil:
		return nil, fmt.Errorf("only its CRD tells where its replicas are: %w", err)
	}
	for _, version := range definition.Items("spec", "versions") {
		if path := version.Text("subresources", "scale", "specReplicasPath"); path != "" && version.Text("name") == o.GVK().Version {
			return strings.Split(strings.TrimPrefix(path, "."), "."), nil
		}
	}
	return nil, errors.New("its kind cannot be scaled")
}

// Write takes live to edited, which differs only in its replicas. It uses the scale subresource, for which a user may have the
// right alone. A Job has none.
func Write(ctx context.Context, reader *kube.Reader, writer *kube.Writer, live, edited kube.Object, replicas int64) (kube.Object, error) {
	if live.GroupKind() == jobKind {
		return writer.PatchTo(ctx, live, edited)
	}
	switch err := writer.Scale(ctx, live, replicas); {
	case err != nil:
		return nil, err
	case writer.IsDryRun():
		return edited, nil
	}
	scaled, err := reader.Get(ctx, live)
	if scaled == nil && err == nil {
		return nil, fmt.Errorf("%s was deleted as it was scaled", live)
	}
	return scaled, err
}

// Waiting holds the options for a wait.
type Waiting struct {
	// Whether to wait until a workload that was scaled has just that many replicas, all ready. Jobs and custom resources are
	// not waited for.
	Wait bool `default:"true" option:"pacing"`
	// Seconds to wait, for all workloads together.
	WaitTimeout int `default:"20" validate:"min=0" option:"pacing"`
	// Has no effect. Polling starts fast and backs off.
	WaitSleep int `default:"5" option:"pacing"`
}

// UntilScaled waits until each of Kubernetes' own workloads has just its number of replicas, all of them ready. It returns those
// objects as they are then.
func (w Waiting) UntilScaled(ctx context.Context, reader *kube.Reader, objects []kube.Object) ([]kube.Object, error) {
	objects = slices.DeleteFunc(objects, func(o kube.Object) bool { return !slices.Contains(scalable, o.GroupKind()) })
	options := wait.Options{Timeout: time.Duration(w.WaitTimeout) * time.Second}
	if err := wait.Until(ctx, reader, objects, options, wait.Goal{Name: "scaled", Pending: wait.Scaled}); err != nil {
		return nil, err
	}
	return reader.GetAll(ctx, objects, "")
}
