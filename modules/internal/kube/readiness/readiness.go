// Package readiness waits for objects as the options wait and wait_condition ask.
package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/wait"
)

// Waiting holds the options for a wait.
type Waiting struct {
	// Whether to wait: for `wait_condition`, or else for Deployments, DaemonSets, StatefulSets, Pods and
	// OpenShift's ClusterOperators to be ready.
	Wait bool `default:"false" option:"pacing"`
	// An entry of `status.conditions` to wait for.
	WaitCondition Condition `option:"pacing"`
	// Seconds to wait, for all objects together.
	WaitTimeout int `default:"120" validate:"min=0" option:"pacing"`
	// Has no effect. Polling starts fast and backs off.
	WaitSleep int `default:"5" option:"pacing"`
}

// A Condition is an entry of status.conditions that a task waits for.
type Condition struct {
	// Its type, such as `Ready`.
	Type string
	// Its status.
	Status string `default:"True" choices:"True,False,Unknown"`
	// Its reason, if that matters.
	Reason string
}

// Timeout returns how long the wait may take.
func (w Waiting) Timeout() time.Duration { return time.Duration(w.WaitTimeout) * time.Second }

// workloads are the kinds that kubernetes.core waits for. Any other is ready once it exists.
var workloads = []string{"Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "Pod", clusterOperator}

const clusterOperator = "ClusterOperator.config.openshift.io"

// healthy holds the conditions of an OpenShift ClusterOperator that is ready.
var healthy = []Condition{{Type: "Available"}, {Type: "Degraded", Status: "False"}, {Type: "Progressing", Status: "False"}}

// UntilReady waits for the objects, and returns those that it waited for as they are then. One that has
// been deleted since it arrived is as it was in the end, if the server still knows.
func (w Waiting) UntilReady(ctx context.Context, reader *kube.Reader, objects []kube.Object, options wait.Options) ([]kube.Object, error) {
	var err error
	options.Strategy = wait.Watcher
	if w.WaitCondition.Type != "" {
		err = wait.Until(ctx, reader, objects, options, wait.Goal{Name: w.WaitCondition.String(), Pending: pendingFor(reader, w.WaitCondition)})
	} else {
		objects = slices.DeleteFunc(slices.Clone(objects), func(o kube.Object) bool { return !slices.Contains(workloads, o.GroupKind()) })
		options.Rules = map[string]wait.Pending{clusterOperator: pendingFor(reader, healthy...), "StatefulSet.apps": wait.StatefulSetReady}
		err = wait.UntilReady(ctx, reader, objects, options)
	}
	if err != nil {
		return nil, err
	}
	live, err := reader.GetAll(ctx, objects, "")
	if err != nil {
		return nil, err
	}
	for i, seen := range objects {
		if live[i] == nil {
			live[i], _ = reader.LastState(ctx, seen) // It only enriches the result.
		}
		if live[i] == nil {
			live[i] = seen
		}
	}
	return live, nil
}

func (c Condition) String() string { return c.Type + "=" + cmp.Or(c.Status, "True") }

// pendingFor judges an object by all of the conditions. One that is gone, as a Job with a short time to
// live may be, is judged as it was in the end.
func pendingFor(reader *kube.Reader, conditions ...Condition) wait.Pending {
	return func(ctx context.Context, seen, live kube.Object) (pending string, err error) {
		isGone := live == nil
		if isGone {
			live, err = reader.LastState(ctx, seen)
			if err != nil {
				return "", fmt.Errorf("was deleted, and its last state cannot be read: %w", err)
			}
		}
		for _, condition := range conditions {
			pending, err = condition.pending(live)
			if pending != "" && isGone {
				return "", errors.New("does not exist any more")
			} else if pending != "" || err != nil {
				break
			}
		}
		return pending, err
	}
}

func (c Condition) pending(live kube.Object) (string, error) {
	found := live.Condition(c.Type)
	generation, _ := live.At("metadata", "generation").(int64)
	observed, isTold := cmp.Or(found.At("observedGeneration"), live.At("status", "observedGeneration")).(int64)
	switch {
	case isTold && observed < generation:
		return "its controller has not seen the change yet", nil
	case found.Text("status") == cmp.Or(c.Status, "True") && (c.Reason == "" || found.Text("reason") == c.Reason):
		return "", nil
	case live.GroupKind() == "Job.batch" && live.Is("Failed"):
		return "", fmt.Errorf("failed: %s", live.Condition("Failed").Text("message"))
	case found == nil:
		return "has no condition " + c.Type, nil
	}
	return fmt.Sprintf("%s is %s: %s", c.Type, found.Text("status"), cmp.Or(found.Text("message"), found.Text("reason"), "no reason given")), nil
}
