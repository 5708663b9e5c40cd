// Package undo takes back what a task has written to Kubernetes objects. A [Recorder] notes beforehand what that will
// take, and a [Reversal] reads the objects, decides on each, and writes.
//
// Objects have no stamp. That a plan wrote one last is told by its UID, its managedFields and its values.
package undo

import (
	"cmp"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// Facts say which objects a task was about to write. A receipt stores them, and the [earlier] value of each object, so
// later releases must read what this one writes.
type Facts struct {
	// Manager is the task's field manager, and Namespace the one that names leave out.
	Manager   string `json:"manager"`
	Namespace string `json:"namespace,omitempty"`
	// Objects are in the order of writing.
	Objects []Record `json:"objects,omitempty"`
}

// A Record identifies one object, and the state in which the task found it.
type Record struct {
	// Action is add, modify or remove.
	Action     moduleutil.Action `json:"action"`
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Namespace  string            `json:"namespace,omitempty"`
	Name       string            `json:"name,omitempty"`
	// GenerateName and Position, which is the object's among the task's, are for one that has no name.
	GenerateName string `json:"generateName,omitempty"`
	Position     int    `json:"position,omitempty"`

	UID             string   `json:"uid,omitempty"`
	ResourceVersion string   `json:"resourceVersion,omitempty"`
	Writers         []string `json:"writers,omitempty"`

	// Stays says what an undo leaves on purpose, and Lost what it cannot bring back.
	Stays string `json:"stays,omitempty"`
	Lost  string `json:"lost,omitempty"`
	// IsLeft marks an object that an undo does not write at all.
	IsLeft bool `json:"left,omitempty"`
}

// An earlier holds the user's values that an undo of one object needs.
type earlier struct {
	// Edits are for a changed object.
	Edits []edit `json:"edits,omitempty"`
	// HasSecrets tells that a plan must not show the edits.
	HasSecrets bool `json:"sensitive,omitempty"`
	// Withheld leads to the secret fields that Edits lacks. The value that [withheldName] names then has all edits.
	Withheld []path `json:"withheld,omitempty"`
	// Object is a removed object. For an added one, it is what tells it from another of its name, and holds no secret.
	Object kube.Object `json:"object,omitempty"`
	// IsUntried marks an added object that had no dry run, and that a webhook may therefore have rewritten.
	IsUntried bool `json:"untried,omitempty"`
	// Owners are the object's managedFields, if the task takes fields from other entries than an undo writes under.
	Owners []kube.Object `json:"owners,omitempty"`
}

// like returns an object with the record's identity.
func (r Record) like() kube.Object { return kube.New(r.APIVersion, r.Kind, r.Namespace, r.Name) }

// shownName returns the name as a plan spells it.
func (r Record) shownName(namespace string) string {
	name := cmp.Or(r.Name, r.GenerateName)
	if r.Namespace != "" && r.Namespace != namespace {
		return r.Namespace + "/" + name
	}
	return name
}

// valueName returns the name of the object's [earlier] value in the origin.
func (r Record) valueName(namespace string) string {
	if apply.IsBuiltIn(r.like()) {
		return r.Kind + " " + r.shownName(namespace)
	}
	return r.like().GroupKind() + " " + r.shownName(namespace)
}
