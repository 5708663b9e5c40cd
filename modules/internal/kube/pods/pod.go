// Package pods runs a command in a pod and reads a pod's log, for the modules k8s_exec and k8s_log. It also tells what a check
// can know of a pod.
package pods

import (
	"context"
	"fmt"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// A Pod is one as a task finds it.
type Pod struct {
	Namespace, Name string
	// Live is nil if the cluster has no such pod, or an earlier task of a check would write or remove it.
	Live kube.Object
	// MayChange tells, in a check, that earlier tasks may make or replace the pod, or that it is still starting.
	MayChange bool
}

// Find reads a pod. Its names may hold placeholders.
func Find(ctx context.Context, client *kube.Client, namespace, name string) (Pod, error) {
	pod, like := Pod{Namespace: namespace, Name: name, MayChange: true}, kube.New("v1", "Pod", namespace, name)
	if moduleutil.HasPlaceholder(like) {
		return pod, nil
	}
	found, err := client.Reader.Get(ctx, like)
	if err != nil {
		return pod, err
	}
	switch task := client.Task(); {
	case found.IsPlanned(), task.FollowsUnseenChanges(), task.CheckMode && found.Text("status", "phase") == "Pending":
	case found == nil && !client.Planned.IsRemoved(ctx, like.ID()):
		pod.MayChange, err = client.Planned.MayMakeNamedPod(ctx, like)
	case found != nil && found.Items("metadata", "ownerReferences") == nil: // No controller replaces it.
		pod.MayChange = false
	default:
		pod.MayChange, err = client.Planned.SetsOffControllers(ctx, like)
	}
	if !found.IsPlanned() {
		pod.Live = found
	}
	return pod, err
}

// mayChange reports whether the earlier tasks of a check may make or replace any pod of a namespace.
func mayChange(ctx context.Context, client *kube.Client, namespace string) (bool, error) {
	if client.Task().FollowsUnseenChanges() {
		return true, nil
	}
	return client.Planned.SetsOffControllers(ctx, kube.New("v1", "Pod", namespace, ""))
}

// Missing returns the error for a pod that does not exist, in kubernetes.core's words.
func (p Pod) Missing() error {
	return fmt.Errorf("Pod %s/%s not found.", p.Namespace, p.Name) //nolint:revive,staticcheck // Playbooks compare it.
}

// Containers returns the names of the live pod's containers, without its init containers.
func (p Pod) Containers() (names []string) {
	for _, container := range p.Live.Items("spec", "containers") {
		names = append(names, container.Text("name"))
	}
	return names
}

// CheckRunning returns an error unless a command can start in one of the pod's containers. Its texts are kubernetes.core's.
//
//nolint:staticcheck // Playbooks compare them.
func (p Pod) CheckRunning(container string) error {
	if p.Live == nil {
		return p.Missing()
	}
	for _, kind := range []string{"container", "initContainer", "ephemeralContainer"} {
		if named(p.Live.Items("spec", kind+"s"), container) == nil {
			continue
		}
		if named(p.Live.Items("status", kind+"Statuses"), container).At("state", "running") == nil {
			return fmt.Errorf("Pod container %s is not started", container)
		}
		return nil
	}
	return fmt.Errorf("Pod has no container %s", container)
}

func named(items []kube.Object, name string) kube.Object {
	for _, item := range items {
		if item.Text("name") == name {
			return item
		}
	}
	return nil
}

// ContainerField returns a plan's field for the container. given is the task's option, which the plan holds the task to. Without
// it, the plan only shows the one that was found, since the apply may meet another pod.
func ContainerField(given, found string) moduleutil.Field {
	switch {
	case given != "":
		return moduleutil.Field{Path: "container", After: given}
	case found == "":
		found = "(the pod's first)"
	}
	return moduleutil.Field{Path: "container", After: moduleutil.Bookkeeping{Value: found}}
}

// writes holds the paths at which the earlier tasks of a check would write in a pod, each after its namespace and a colon. Pods
// may share a volume, so a write counts for all of its namespace.
var writes = moduleutil.Store[bool]{Kind: "path in a pod"}

// PredictWrite records for [MayBeWritten] that a task would write at or below a path.
func PredictWrite(forecast *moduleutil.Forecast, namespace, path string) {
	if moduleutil.HasPlaceholder(namespace) {
		namespace = ""
	}
	writes.Put(forecast, namespace+":"+asFolder(path), new(true))
}

// MayBeWritten reports whether an earlier task of a check may have written at, above or below a path in a namespace's pods.
func MayBeWritten(ctx context.Context, client *kube.Client, namespace, path string) (bool, error) {
	planned, err := writes.All(ctx, client.Task(), client.Connection, "")
	path = asFolder(path)
	for key := range planned {
		where, written, _ := strings.Cut(key, ":")
		if (where == namespace || where == "") && (strings.HasPrefix(written, path) || strings.HasPrefix(path, written)) {
			return true, err
		}
	}
	return false, err
}

// asFolder ends a path with a slash. A path that is relative or unknown may be anywhere.
func asFolder(path string) string {
	if !strings.HasPrefix(path, "/") || moduleutil.HasPlaceholder(path) {
		return "/"
	}
	return strings.TrimSuffix(path, "/") + "/"
}
