package wait

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
)

const (
	explainTimeout = 10 * time.Second
	// Replicas fail alike, so a few lines about each object tell it all.
	mostExplained = 10
	mostPods      = 3
	mostEvents    = 5
)

// explain returns lines on why each object is pending. What cannot be read is left out, since the
// failure itself must get through.
func explain(ctx context.Context, reader *kube.Reader, pending []*subject) []string {
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	warnings := map[string][]kube.Object{}
	var lines []string
	for i, s := range pending {
		lines = append(lines, fmt.Sprintf("- %s: %s", s.seen, s.pending))
		namespace := s.seen.Namespace()
		if i >= mostExplained {
			continue
		}
		if namespace == "" {
			lines = append(lines, remainingObjects(ctx, reader, s.seen)...)
			continue
		}
		if _, listed := warnings[namespace]; !listed {
			warnings[namespace], _ = reader.List(ctx, kube.Query{Like: kube.New("v1", "Event", namespace, ""), Fields: "type=Warning"})
		}
		pods, _ := podsOf(ctx, reader, s.seen)
		pods = slices.DeleteFunc(pods, func(pod kube.Object) bool { return pod.Is("Ready") })
		pods = pods[:min(len(pods), mostPods)]
		for _, pod := range pods {
			for _, reason := range podReasons(kube.As[corev1.Pod](pod)) {
				lines = append(lines, fmt.Sprintf("  - %s: %s", pod, reason))
			}
		}
		lines = append(lines, eventLines(warnings[namespace], append(pods, s.seen))...)
		for _, pod := range pods {
			if log := logLines(ctx, reader, pod); log != nil {
				lines = append(lines, log...)
				break
			}
		}
	}
	return lines
}

// remainingObjects names the custom resources that keep their deleted CRD from going.
func remainingObjects(ctx context.Context, reader *kube.Reader, crd kube.Object) (lines []string) {
	if crd.GroupKind() != kube.DefinitionKind || !crd.IsTerminating() {
		return nil
	}
	apis := reader.Discovery().Expect(crd)
	if len(apis) == 0 {
		return nil
	}
	remaining, _ := reader.List(ctx, kube.Query{Like: kube.New(apis[0], crd.Text("spec", "names", "kind"), "", ""), MetadataOnly: true})
	for _, o := range remaining[:min(len(remaining), mostExplained)] {
		lines = append(lines, "  - "+joinWords(o.Kind()+" "+path.Join(o.Namespace(), o.Name()), whyStillThere(o)))
	}
	return lines
}

func podsOf(ctx context.Context, reader *kube.Reader, o kube.Object) ([]kube.Object, error) {
	if o.GroupKind() == "Pod" {
		return []kube.Object{o}, nil
	}
	selector := selectorOf(o)
	if selector == "" {
		return nil, nil
	}
	return reader.List(ctx, kube.Query{Like: kube.New("v1", "Pod", o.Namespace(), ""), Labels: selector})
}

// selectorOf returns the label selector of a workload's pods, or "" for another kind.
func selectorOf(o kube.Object) string {
	switch fields, _ := o.At("spec", "selector").(map[string]any); {
	case o.At("spec", "template") == nil || fields == nil:
		return ""
	case o.GroupKind() == "ReplicationController":
		return labels.Set(o.Texts("spec", "selector")).String()
	default:
		selector, err := metav1.LabelSelectorAsSelector(kube.As[metav1.LabelSelector](fields))
		if err != nil {
			return ""
		}
		return selector.String()
	}
}

func podReasons(pod *corev1.Pod) []string {
	var reasons []string
	if pod.Status.Reason != "" {
		reasons = append(reasons, joinWords(pod.Status.Reason, pod.Status.Message))
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			reasons = append(reasons, joinWords(condition.Reason, condition.Message))
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		name, state := "container "+container.Name, container.State
		if state.Waiting != nil {
			reasons = append(reasons, joinWords(name, state.Waiting.Reason, state.Waiting.Message))
		} else if state.Running != nil && !container.Ready {
			reasons = append(reasons, name+": running, but not ready")
		}
		for _, end := range []*corev1.ContainerStateTerminated{state.Terminated, container.LastTerminationState.Terminated} {
			if end != nil && end.ExitCode != 0 {
				reasons = append(reasons, joinWords(name, fmt.Sprintf("exit code %d", end.ExitCode), end.Reason, end.Message))
				break
			}
		}
	}
	if len(reasons) == 0 {
		return []string{string(pod.Status.Phase)}
	}
	return reasons
}

// eventLines returns the latest warnings about the objects.
func eventLines(events, objects []kube.Object) []string {
	var lines []string
	for _, event := range slices.SortedStableFunc(slices.Values(events), func(a, b kube.Object) int {
		return strings.Compare(b.Text("lastTimestamp"), a.Text("lastTimestamp"))
	}) {
		about := kube.As[corev1.Event](event).InvolvedObject
		concerns := slices.ContainsFunc(objects, func(o kube.Object) bool {
			// A Deployment's pods are made, or refused, under its ReplicaSets.
			if o.Kind() == "Deployment" && about.Kind == "ReplicaSet" {
				hash, isNamedAfter := strings.CutPrefix(about.Name, o.Name()+"-")
				return isNamedAfter && !strings.Contains(hash, "-")
			}
			return about.Kind == o.Kind() && about.Name == o.Name() && (about.UID == "" || string(about.UID) == o.UID())
		})
		line := "  - " + joinWords("warning on "+about.Kind+" "+about.Name, event.Text("reason"), event.Text("message"))
		if concerns && len(lines) < mostEvents && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// joinWords joins the parts that are not empty with colons, on one line.
func joinWords(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(strings.Fields(strings.Join(parts, ": ")), " ")
}
