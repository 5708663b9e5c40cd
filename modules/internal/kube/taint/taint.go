// Package taint adds and removes the taints of a node.
package taint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// A Taint is an item of the option taints.
type Taint struct {
	// Its key, which must be given.
	Key string
	// Its value. A removal does not look at it.
	Value string
	// What it does to pods that do not tolerate it. A removal without one is for all effects.
	Effect string `choices:"NoSchedule,NoExecute,PreferNoSchedule"`
	// Has no effect. It is there so that a node's own taints can be given.
	TimeAdded string
}

func (t Taint) matches(item any) bool {
	fields, _ := item.(map[string]any)
	return fields["key"] == t.Key && (t.Effect == "" || fields["effect"] == t.Effect)
}

// Check refuses taints that are incomplete, or whose keys are not known yet.
func Check(taints []Taint, needsEffect bool) error {
	for _, t := range taints {
		switch {
		case t.Key == "":
			return errors.New("each of taints needs a key")
		case t.Effect == "" && needsEffect:
			return fmt.Errorf("the taint %s needs an effect", t.Key)
		case moduleutil.HasPlaceholder(t.Key):
			return moduleutil.RequireKnown("taints, at key", t.Key)
		}
	}
	return nil
}

// Add gives the node the taints. With replace, and if one of them is new, it removes the others but for Kubernetes' own.
func Add(node kube.Object, taints []Taint, replace bool) {
	items, _ := node.At("spec", "taints").([]any)
	if replace && slices.ContainsFunc(taints, func(t Taint) bool { return !slices.ContainsFunc(items, t.matches) }) {
		items = slices.DeleteFunc(items, func(item any) bool { return !isAmong(taints, item) && !isOfKubernetes(item) })
	}
	for _, t := range taints {
		if !slices.ContainsFunc(items, t.matches) {
			items = append(items, map[string]any{"key": t.Key, "effect": t.Effect})
		}
		fields := items[slices.IndexFunc(items, t.matches)].(map[string]any)
		fields["value"] = t.Value
		if t.Value == "" {
			delete(fields, "value")
		}
	}
	set(node, items)
}

// Remove takes the taints off the node.
func Remove(node kube.Object, taints []Taint) {
	items, _ := node.At("spec", "taints").([]any)
	set(node, slices.DeleteFunc(items, func(item any) bool { return isAmong(taints, item) }))
}

func set(node kube.Object, items []any) {
	spec, _ := node["spec"].(map[string]any)
	delete(spec, "taints")
	if len(items) > 0 {
		node.Set(items, "spec", "taints")
	}
}

func isAmong(taints []Taint, item any) bool {
	return slices.ContainsFunc(taints, func(t Taint) bool { return t.matches(item) })
}

// isOfKubernetes reports whether a taint tells of the node's condition, as node.kubernetes.io/not-ready does.
func isOfKubernetes(item any) bool {
	fields, _ := item.(map[string]any)
	prefix, _, _ := strings.Cut(kube.Object(fields).Text("key"), "/")
	return prefix == "node.kubernetes.io" || prefix == "node.cloudprovider.kubernetes.io"
}

// Compare returns the fields in which the taints of two states of a node differ. Their paths name each taint, as in
// spec.taints[gpu:NoSchedule].value, so that they stay the same as others come and go.
func Compare(before, after kube.Object) []moduleutil.Field {
	fields := moduleutil.Compare("spec.taints", before.WithNamedTaints().At("spec", "taints"), after.WithNamedTaints().At("spec", "taints"))
	return slices.DeleteFunc(fields, func(field moduleutil.Field) bool {
		return slices.Contains([]string{"name", "key", "timeAdded"}, moduleutil.NameAt(field.Path))
	})
}
