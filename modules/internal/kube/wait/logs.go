package wait

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"gantry.deploy/modules/internal/kube"
)

const mostLogLines = 10

// logLines returns the end of the output of each container that failed or is not ready.
func logLines(ctx context.Context, reader *kube.Reader, pod kube.Object) (lines []string) {
	typed := kube.As[corev1.Pod](pod)
	for _, container := range slices.Concat(typed.Status.InitContainerStatuses, typed.Status.ContainerStatuses) {
		state := container.State
		crashed := state.Waiting != nil && container.LastTerminationState.Terminated != nil
		failed := state.Terminated != nil && state.Terminated.ExitCode != 0
		if !crashed && !failed && (state.Running == nil || container.Ready) {
			continue
		}
		log, _ := reader.Log(ctx, pod, container.Name, mostLogLines, crashed)
		log = strings.TrimRight(log, "\n")
		if log == "" {
			continue
		}
		if lines == nil {
			concealSecretsOf(ctx, reader, typed)
		}
		lines = append(lines, fmt.Sprintf("  - log of %s, container %s:", pod, container.Name))
		for line := range strings.SplitSeq(reader.Task().Mask(log), "\n") { // First, or indenting would hide a secret of several lines.
			lines = append(lines, fmt.Sprintf("      %.500s", line))
		}
	}
	return lines
}

// concealSecretsOf masks the Secrets that a pod is given, which need not be the task's own.
func concealSecretsOf(ctx context.Context, reader *kube.Reader, pod *corev1.Pod) {
	objects := []kube.Object{kube.New("v1", "Pod", pod.Namespace, pod.Name)}
	for _, name := range secretNames(pod.Spec) {
		secret, _ := reader.Get(ctx, kube.New("v1", "Secret", pod.Namespace, name))
		objects = append(objects, secret)
	}
	kube.ConcealSecrets(reader.Task(), objects...)
}

func secretNames(pod corev1.PodSpec) (names []string) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				names = append(names, variable.ValueFrom.SecretKeyRef.Name)
			}
		}
		for _, source := range container.EnvFrom {
			if source.SecretRef != nil {
				names = append(names, source.SecretRef.Name)
			}
		}
	}
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			names = append(names, volume.Secret.SecretName)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
