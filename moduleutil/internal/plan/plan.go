// Package plan describes what one task is about to do. It compares documents to find the changes, computes a plan's
// digest, and renders a plan for a terminal.
package plan

import "time"

// An Action is what a plan does to one resource.
type Action string

// The actions of a plan. Unknown is for a change whose effect cannot be told beforehand.
const (
	Add     Action = "add"
	Modify  Action = "modify"
	Replace Action = "replace"
	Remove  Action = "remove"
	Import  Action = "import"
	Unknown Action = "unknown"
)

// Values lists the actions, the most dangerous first.
func (Action) Values() []Action { return []Action{Replace, Remove, Unknown, Modify, Add, Import} }

// IsDestructive reports whether the action can destroy something.
func (a Action) IsDestructive() bool { return a == Replace || a == Remove || a == Unknown }

// A Field is one value that changes. Before or After is nil where there is no value.
type Field struct {
	Path   string `json:"path"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

// A Change is what happens to one resource.
type Change struct {
	Action Action `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	// Namespace is that of an object in a cluster. It tells the reviewer where the change is, since one task may write to
	// several.
	Namespace string `json:"-"`
	// Conditional marks a replacement that is only possible.
	Conditional bool    `json:"conditional"`
	Fields      []Field `json:"fields"`
	// Caution tells the reviewer what else the change takes with it, such as "its 12 objects". It is not
	// part of what is approved.
	Caution string `json:"caution,omitempty"`
	// IsEmpty marks a container, such as a CRD, that was looked into and holds nothing.
	IsEmpty bool `json:"-"`
	// MountsClaim marks a workload whose pods keep data on a persistent volume claim.
	MountsClaim bool `json:"-"`
	// Retention says what becomes of a resource that is removed or replaced. It is empty if that is not known.
	Retention Retention `json:"-"`
	// Runs marks a change that starts something which ends by itself, such as a migration.
	Runs bool `json:"-"`
	// Stays says why an undo cannot take the change back, such as "it may hold data by then, so it stays". Without it,
	// that is said of a run, a replacement and a loss of data, unless IsReversible is set.
	Stays        string `json:"-"`
	IsReversible bool   `json:"-"`
	// Dangers is filled in by the plan's Assess.
	Dangers []Danger `json:"-"`
	// Grants tells the reviewer which rights are new: the verbs on each resource, or the holders of each
	// role. It is empty if none are, and nil if that was not worked out.
	Grants map[string][]string `json:"-"`
	// Version is for a resource that others can write without moving the version of the plan's target,
	// such as one object of a release. The change is then approved only for this version, and only from
	// the Before values of its fields. An ID or Revision that cannot be foreseen is left empty.
	Version *Version `json:"-"`
	// Writers is for a resource that has a Version and cannot store a stamp. Each item names who last wrote a part of
	// what the change overwrites, and ends with the time of that write. The change is approved only while the resource
	// has no other writers.
	Writers []string `json:"-"`
	// Key identifies a resource without a stamp within its account or cluster. It is the same in every task that writes
	// the resource.
	Key string `json:"-"`
	// Writer is set when a resource without a stamp is created or changed. It is the name under which the service will
	// record this write.
	Writer string `json:"-"`
	// Holds is set when a resource without a stamp is removed. It maps each of the resource's writers to the paths of
	// the data that this writer has set. A rerun uses it to tell whether the plan itself created the resource again.
	Holds map[string][]string `json:"-"`
	// Found may be set for a removal in a real run. The Before of each field is what the resource held. It is never shown
	// or stored, and lets a rescue bring back just that.
	Found []Field `json:"-"`
}

// A Retention is what a deletion policy does with a resource that is removed or replaced.
type Retention string

// The retentions.
const (
	Deleted     Retention = "deleted"
	Snapshotted Retention = "snapshotted"
	Retained    Retention = "retained"
)

// A Version identifies one state of a resource. A resource that does not exist has no ID or Revision.
type Version struct {
	// ID tells the resource from an earlier or later one of the same name, as a UID does.
	ID string `json:"id,omitempty"`
	// Revision moves with each write that matters, and never moves back. Refusals quote it, so it reads
	// well after "is at": "revision 4", "deployment ecs-svc/12".
	Revision string `json:"revision,omitempty"`
	// Stamp is what the last write left on the resource, if that was under an approved plan. It must be
	// empty once anybody else has written since.
	Stamp string `json:"-"`
	// At is when the resource was last written, if the service tells. It is needed for a resource that the
	// plan could not read, because its name was not known yet. For one that does not exist, it is when
	// the last one of its name was created.
	At time.Time `json:"-"`
}

// A Plan is what a task is about to do.
//
// Its digest must be the same for a check run and for the real run that follows on another machine, so
// credentials, paths, times and random values stay out. Content, Live and Files are never shown. They
// may be anything that encodes as JSON, secrets included.
type Plan struct {
	// Target identifies the thing deployed to. Anything but a [Target] is hashed, and not shown.
	Target any
	// Version is the state in which the target was found.
	Version Version
	// Progress says whether the task that left the Version's stamp finished its work.
	Progress Progress
	// Live holds the observed values that the task manages and that Version does not follow.
	Live any
	// Unversioned holds the beginnings of the paths of those Settings that others can write without moving
	// Version. They are approved only from their Before values, even where the plan wrote the target last.
	Unversioned []string
	// Content holds the desired state that the task's options resolve to.
	Content any
	// Files stands for all that the task read besides its options, such as a template or a chart, by
	// content. It must not depend on the live state, nor on the value of any option.
	Files any

	// Settings are changes that belong to no resource.
	Settings []Field
	Changes  []Change
	// Drift lists what others have changed and the task leaves as it is. Each field's Before is the declared
	// value, and its After the live one. It is shown to the reviewer, and is no part of the digest.
	// A resource whose check failed is listed too, with the action [Unknown].
	Drift []Change
	// Assess attaches to the changes what is at stake in them. It may be nil.
	Assess Assessor

	// Deferred marks a task that only stores the changes for another to make, as in a change set. Both
	// have one digest, and in a playbook's plan the entry of one does not approve the other.
	Deferred bool
	// Stored is for such a task that finds its changes stored already, and so has none to make. The result shows
	// that plan in this one's place, and deny and expect_plan apply to it.
	Stored *Plan
	// Repeats marks a task that writes on every run, whatever it finds, as one that starts a job does.
	// Its stamp on the target then means that it is [Applied].
	Repeats bool
	// Restores is set by a task that does nothing but take the target back to an earlier state. It is the
	// Revision that the target's Version had then.
	Restores string
	// Origin is what an undo needs to take the changes back. Without one, it cannot.
	Origin *Origin
}

// Empty reports whether the plan changes nothing.
func (p Plan) Empty() bool { return len(p.Settings) == 0 && len(p.Changes) == 0 }
