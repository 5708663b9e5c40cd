package apply

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Entries returns the entries of live's managedFields, but for those of its status.
func Entries(live kube.Object) []kube.Object {
	return slices.DeleteFunc(live.Items("metadata", "managedFields"), func(entry kube.Object) bool { return entry.Text("subresource") == "status" })
}

// Writer spells an entry of managedFields as [moduleutil.Change] does.
func Writer(entry kube.Object) string {
	return entry.Text("manager") + " at " + cmp.Or(entry.Text("time"), moduleutil.UnknownText)
}

// Writers returns the [Writer] of each of live's [Entries], sorted.
func Writers(live kube.Object) (writers []string) {
	for _, entry := range Entries(live) {
		writers = append(writers, Writer(entry))
	}
	slices.Sort(writers)
	return writers
}

// IsOfKubernetes reports whether an entry of managedFields is that of one of Kubernetes' own controllers.
func IsOfKubernetes(entry kube.Object) bool {
	return slices.Contains([]string{"kube-controller-manager", "kube-scheduler", "kubelet", "k3s"}, entry.Text("manager"))
}

// Owned returns the fields of live that a field manager owns through the given operations, which may be Apply
// and Update. It returns nil if there are none.
func Owned(live kube.Object, manager string, operations ...string) (owned kube.Object) {
	for _, entry := range live.Items("metadata", "managedFields") {
		if entry.Text("manager") != manager || !slices.Contains(operations, entry.Text("operation")) || entry.Text("subresource") != "" {
			continue
		}
		part, _ := ownedPart(map[string]any(live.Clone()), entry["fieldsV1"]).(map[string]any)
		part["apiVersion"], part["kind"] = live["apiVersion"], live["kind"]
		if owned == nil {
			owned = part
		} else {
			owned = Overlay(owned, part)
		}
	}
	return owned
}

// ownedPart returns the part of a value that a set in the FieldsV1 format names. Its keys are "f:" and
// a field's name, "k:" and the key of a list's item, or "v:" and an item itself. An empty set is a leaf.
func ownedPart(value, set any) any {
	members, _ := set.(map[string]any)
	if len(members) == 0 {
		return value
	}
	if fields, isMapping := value.(map[string]any); isMapping {
		part := map[string]any{}
		for member, inner := range members {
			if name, isField := strings.CutPrefix(member, "f:"); isField && fields[name] != nil {
				part[name] = ownedPart(fields[name], inner)
			}
		}
		return part
	}
	items, _ := value.([]any)
	part := []any{}
	for _, item := range items {
		for member, inner := range members {
			var key any
			_ = json.Unmarshal([]byte(member[min(2, len(member)):]), &key)
			if values, isKey := key.(map[string]any); isKey && ItemWith(values, []any{item}) != nil || key != nil && !isKey && key == item {
				part = append(part, ownedPart(item, inner))
			}
		}
	}
	return part
}

// ItemWith returns the first mapping of a list that has those values, or nil.
func ItemWith(values map[string]any, list any) any {
	items, _ := list.([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		matches := fields != nil
		for key, value := range values {
			matches = matches && value != nil && fmt.Sprint(fields[key]) == fmt.Sprint(value)
		}
		if matches {
			return item
		}
	}
	return nil
}
