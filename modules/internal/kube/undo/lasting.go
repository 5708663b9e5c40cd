package undo

import (
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/dangers"
)

// This file says what an undo leaves as the task has made it. The plan and the undo both take that from here.

const mayHoldData = "it may hold data by then, so it stays"

func whyAdditionStays(o kube.Object, manager string) string {
	switch {
	case dangers.HoldsData(o, manager):
		return mayHoldData
	case o.IsDefaultAccount():
		return "Kubernetes would make it again, so it stays"
	}
	return ""
}

// afterRemoval says what an undo does about a removed object: what it leaves on purpose, what is lost, and whether the
// object is not made again.
func afterRemoval(live kube.Object, isEmpty bool, manager string) (stays, lost string, isLeft bool) {
	switch kind := live.GroupKind(); {
	case kind == "PersistentVolume", kind == "PersistentVolumeClaim", strings.HasSuffix(kind, ".snapshot.storage.k8s.io") && live.Kind() != "VolumeSnapshotClass":
		return "", "its data does not come back, and an empty one is not made in its place", true
	case live.Runs():
		return "it would run again, so it does not come back", "", true
	case live.Controller() != nil:
		return "making it again is left to its controller", "", true
	case kind == "Namespace", kind == kube.DefinitionKind && !isEmpty:
		return "", "it comes back without the objects that went with it", false
	case kind != kube.DefinitionKind && kind != "Secret" && kind != "ConfigMap" && dangers.HoldsData(live, manager):
		return "it comes back without any data that went with it", "", false
	}
	return "", "", false
}

// A lasting is a change that cannot be taken back whole. paths names the fields that an undo leaves for that reason.
type lasting struct {
	applies func(before, after kube.Object) bool
	paths   []path
	reason  string
}

var lastings = []lasting{
	{
		applies: func(_, after kube.Object) bool { return after.GroupKind() == kube.DefinitionKind },
		paths:   []path{{"spec"}},
		reason:  "its objects may use the new schema by then, so that stays",
	},
	{
		applies: func(_, after kube.Object) bool { return after.GroupKind() == "PersistentVolumeClaim" },
		paths:   []path{{"spec", "resources"}},
		reason:  "a claim cannot shrink, so its size stays",
	},
	{
		applies: func(_, after kube.Object) bool {
			return after["immutable"] == true && (after.IsSecret() || after.GroupKind() == "ConfigMap")
		},
		paths:  []path{{"immutable"}, {"data"}, {"binaryData"}},
		reason: "it becomes immutable, so its data stays",
	},
	{
		applies: func(before, after kube.Object) bool {
			return replicas(after) > replicas(before) && deletesClaims(before)
		},
		paths:  []path{{"spec", "replicas"}},
		reason: "scaling it down would delete claims, so its replicas stay",
	},
	{
		applies: func(before, after kube.Object) bool {
			return replicas(after) < replicas(before) && deletesClaims(after)
		},
		reason: "the replicas that go come back without the data of their claims",
	},
}

func replicas(o kube.Object) int64 {
	count, _ := o.At("spec", "replicas").(int64)
	return count
}

func deletesClaims(o kube.Object) bool {
	return o.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
}

// withoutLasting returns the edits that an undo takes back, and why the others stay.
func withoutLasting(edits []edit, before, after kube.Object) (_ []edit, reason string) {
	for _, l := range lastings {
		isLasting := func(e edit) bool { return slices.ContainsFunc(l.paths, e.Path.beginsWith) }
		if l.applies(before, after) && (l.paths == nil || slices.ContainsFunc(edits, isLasting)) {
			return slices.DeleteFunc(edits, isLasting), l.reason
		}
	}
	return edits, ""
}

// isRunning reports whether o is a Job or the like that is at work. One that cannot start is not.
func isRunning(o kube.Object) bool {
	ready, _ := o.At("status", "ready").(int64)
	return o.Runs() && (ready > 0 || o.Text("status", "phase") == "Running")
}
