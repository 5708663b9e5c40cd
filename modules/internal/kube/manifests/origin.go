package manifests

import (
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/undo"
	"gantry.deploy/moduleutil"
)

// Facts are those of a k8s task's origin. A receipt stores them, so later releases must read what this one writes.
type Facts struct {
	undo.Facts
	Inventory *inventoryChange `json:"inventory,omitempty"`
}

// An inventoryChange tells how a task changes the list of its inventory.
type inventoryChange struct {
	Name    string           `json:"name"`
	IsNew   bool             `json:"new,omitempty"`
	Added   []inventoryEntry `json:"added,omitempty"`
	Dropped []inventoryEntry `json:"dropped,omitempty"`
}

// origin returns what an undo of the changes needs, and notes in them what it will leave.
func (d deployment) origin(found survey, changes []moduleutil.Change) *moduleutil.Origin {
	positions := map[*apply.Transition]int{}
	for position, t := range found.all {
		positions[t] = position
	}
	recorder := undo.NewRecorder(d.client.Task(), undo.Facts{Manager: d.manager(), Namespace: d.Namespace}, d.hidden.Paths)
	recorder.Declared = d.declared
	for t, change := range found.Paired(changes) {
		recorder.Add(t, positions[t], change)
	}
	facts := Facts{Facts: recorder.Facts}
	if p := found.pruning; p != nil {
		facts.Inventory = &inventoryChange{
			Name: p.name, IsNew: p.stored == nil, Added: entriesFor(without(p.desired, p.listed)), Dropped: entriesFor(without(p.listed, p.desired)),
		}
	}
	return &moduleutil.Origin{Facts: facts, Values: recorder.Values}
}

// without returns the objects that are not among the others.
func without(objects, others []kube.Object) []kube.Object {
	byID := kube.ByID(others)
	return slices.DeleteFunc(slices.Clone(objects), func(o kube.Object) bool { return byID[o.ID()] != nil })
}
