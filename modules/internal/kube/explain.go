package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	explainTimeout = 10 * time.Second
	// Replicas fail alike, so a few lines about each object tell it all.
	mostExplained = 10
	mostPods      = 3
	mostEvents    = 5
)

// explain returns lines on why each object lags. What cannot be read is left out, since the
// failure itself must get through.
func (c *Client) explain(ctx context.Context, laggards []laggard) []string {
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	warnings := map[string][]Object{}
	var lines []string
	for i, l := range laggards {
		lines = append(lines, fmt.Sprintf("- %s: %s", l.object, l.lack))
		namespace := l.object.Namespace()
		if i >= mostExplained || namespace == "" {
			continue
		}
		if _, listed := warnings[namespace]; !listed {
			warnings[namespace], _ = c.List(ctx, Query{Like: New("v1", "Event", namespace, ""), Fields: "type=Warning"})
		}
		pods, _ := c.podsOf(ctx, l.object)
		pods = slices.DeleteFunc(pods, func(pod Object) bool { return pod.is("Ready") })
		pods = pods[:min(len(pods), mostPods)]
		for _, pod := range pods {
			for _, reason := range podReasons(as[corev1.Pod](pod)) {
				lines = append(lines, fmt.Sprintf("  - %s: %s", pod, reason))
			}
		}
		lines = append(lines, eventLines(warnings[namespace], append(pods, l.object))...)
	}
	return lines
}

func (c *Client) podsOf(ctx context.Context, o Object) ([]Object, error) {
	if o.groupKind() == "Pod" {
		return []Object{o}, nil
	}
	selector := selectorOf(o)
	if selector == "" {
		return nil, nil
	}
	return c.List(ctx, Query{Like: New("v1", "Pod", o.Namespace(), ""), Labels: selector})
}

// selectorOf returns the label selector of a workload's pods, or "" for another kind.
func selectorOf(o Object) string {
	switch fields, _ := o.at("spec", "selector").(map[string]any); {
	case o.at("spec", "template") == nil || fields == nil:
		return ""
	case o.groupKind() == "ReplicationController":
		return labels.Set(o.Texts("spec", "selector")).String()
	default:
		selector, err := metav1.LabelSelectorAsSelector(as[metav1.LabelSelector](fields))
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
func eventLines(events, objects []Object) []string {
	var lines []string
	for _, event := range slices.SortedStableFunc(slices.Values(events), func(a, b Object) int {
		return strings.Compare(b.Text("lastTimestamp"), a.Text("lastTimestamp"))
	}) {
		about := as[corev1.Event](event).InvolvedObject
		concerns := slices.ContainsFunc(objects, func(o Object) bool {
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
