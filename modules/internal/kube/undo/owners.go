package undo

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/apply"
)

// isPlainWrite reports whether an entry of managedFields is the one that an undo's own write goes under.
func isPlainWrite(entry kube.Object, manager string) bool {
	return entry.Text("manager") == manager && entry.Text("operation") == "Update" && entry.Text("subresource") == ""
}

// IsControllers reports whether an entry of live's managedFields is that of an autoscaler or a controller, whose write is no
// hotfix. A controller shows itself by also writing the status, or by setting nothing but finalizers and owners.
// A restart counts as its write, whoever has asked for it.
func IsControllers(entry, live kube.Object) bool {
	manager := entry.Text("manager")
	if isRestart(entry) {
		return true
	}
	if strings.HasPrefix(manager, "kubectl") || manager == access.Manager {
		return false
	}
	writesStatus := slices.ContainsFunc(live.Items("metadata", "managedFields"), func(other kube.Object) bool {
		return other.Text("manager") == manager && other.Text("subresource") == "status"
	})
	rest := entry["fieldsV1"]
	for _, key := range []string{"f:finalizers", "f:ownerReferences"} {
		rest = path{"f:metadata", key}.put(rest, nil)
	}
	onlyHolds := len(members(rest)) == 1 && isEmpty(member(rest, "f:metadata"))
	return apply.IsOfKubernetes(entry) || entry.Text("subresource") != "" || writesStatus || onlyHolds
}

// isRestart reports whether an entry of managedFields holds nothing but what kubectl rollout restart sets.
func isRestart(entry kube.Object) bool {
	restartedAt := fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
	return fieldsOf(entry).Leaves().Equals(fieldpath.NewSet(restartedAt))
}

// handedBack returns live's managedFields with the manager's fields owned as they were before its task, or nil if they
// are. Otherwise the next server-side apply of an earlier owner would conflict with the undo. Each entry that changes
// gets the time of the last write, so that the plan does not fit the object again.
func handedBack(live kube.Object, before []kube.Object, manager string) (entries []any) {
	now, earlier := map[string]*fieldpath.Set{}, map[string]*fieldpath.Set{}
	headings := map[string]kube.Object{}
	for _, entry := range before {
		earlier[identity(entry)], headings[identity(entry)] = fieldsOf(entry), entry
	}
	own, gainedByOthers, lastWrite := fieldpath.NewSet(), fieldpath.NewSet(), ""
	for _, entry := range live.Items("metadata", "managedFields") {
		id, fields := identity(entry), fieldsOf(entry)
		now[id], headings[id], lastWrite = fields, entry, max(lastWrite, entry.Text("time"))
		if entry.Text("manager") == manager {
			own = own.Union(fields)
		} else {
			gainedByOthers = gainedByOthers.Union(fields.Difference(orEmpty(earlier[id])))
		}
	}
	differs := false
	for _, id := range slices.Sorted(maps.Keys(headings)) {
		entry, has, had := maps.Clone(headings[id]), orEmpty(now[id]), orEmpty(earlier[id])
		gets := has.Union(had.Intersection(own))
		if entry.Text("manager") == manager {
			gets = had.Difference(gainedByOthers)
		}
		if !gets.Equals(has) || entry.Text("manager") == manager {
			encoded, _ := gets.ToJSON() // It is made of sets that were decoded.
			fields, _ := kube.FromJSON(encoded)
			entry["fieldsV1"], entry["time"] = map[string]any(fields), lastWrite
		}
		differs = differs || !gets.Equals(has)
		if !gets.Empty() {
			entries = append(entries, map[string]any(entry))
		}
	}
	if !differs {
		return nil
	}
	return entries
}

// identity tells an entry of managedFields from the others, as the server does.
func identity(entry kube.Object) string {
	parts := []string{entry.Text("manager"), entry.Text("operation"), entry.Text("subresource")}
	if entry.Text("operation") == "Update" {
		parts = append(parts, entry.Text("apiVersion"))
	}
	return strings.Join(parts, "\x00")
}

func fieldsOf(entry kube.Object) *fieldpath.Set {
	encoded, _ := entry["fieldsV1"].(map[string]any)
	fields := fieldpath.NewSet()
	_ = fields.FromJSON(bytes.NewReader(kube.Object(encoded).JSON())) // The server has written it.
	return fields
}

func orEmpty(fields *fieldpath.Set) *fieldpath.Set {
	if fields == nil {
		return fieldpath.NewSet()
	}
	return fields
}
