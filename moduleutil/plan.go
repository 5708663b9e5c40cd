package moduleutil

import (
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A Plan describes what a task is about to do to its [Target]: the Changes to resources, and the changes to Settings
// that belong to no resource. Version and Live identify the state that the plan was made for. Content and Files hold the
// task's inputs, which the digest covers and the plan does not show.
type Plan = plan.Plan

// A Version identifies one state of a resource by an ID and a Revision. Its Stamp names the approved plan that wrote the
// resource last. An approval holds for the Version that was planned, and for any that carries the plan's own
// [Task.Stamp].
type Version = plan.Version

// Progress says whether the task that left its stamp on the target finished its work. That decides what a rerun of the
// same approved plan does with the changes that it still finds.
type Progress = plan.Progress

// The values of Progress.
const (
	// Unfinished means that the changes are the work that is left. A rerun makes them.
	Unfinished = plan.Unfinished
	// Failed is like Unfinished, but the write failed. Changes that were stored for it, as in a change set, cannot be
	// used again.
	Failed = plan.Failed
	// Applied means that the work is complete, and the task would only repeat it. A rerun writes nothing.
	Applied = plan.Applied
	// Drifted means that the work was complete, and the changes would undo somebody else's. A rerun is refused.
	Drifted = plan.Drifted
)

// A Target is what a plan acts on: a Kind and a Name, in an Account and Region or in a Cluster and
// Namespace. It is shown to reviewers, so it holds no secret and no path of one machine.
type Target = plan.Target

// A Change is the [Action] on the resource of one Kind and Name, with the Fields that change.
// Conditional marks a replacement that is only possible.
type Change = plan.Change

// A Field is one value that changes at a Path. Before or After is nil where there is no value.
type Field = plan.Field

// An Action is what a plan does to one resource.
type Action = plan.Action

// The actions of a plan. Unknown is for a change whose effect cannot be told beforehand.
const (
	Add     = plan.Add
	Modify  = plan.Modify
	Replace = plan.Replace
	Remove  = plan.Remove
	Import  = plan.Import
	Unknown = plan.Unknown
)

// A Retention is what a deletion policy does with a resource that a [Change] removes or replaces.
type Retention = plan.Retention

// The retentions: the resource is deleted, deleted after a snapshot, or left as it is.
const (
	Deleted     = plan.Deleted
	Snapshotted = plan.Snapshotted
	Retained    = plan.Retained
)

// Masked stands in for a secret in a plan or a message.
const Masked = mask.Masked

// Withheld stands in for a secret in a result. A task that is given it, even in base64, fails before it writes.
const Withheld = mask.Withheld

// KnownAfterApply is used as a [Field]'s After where the value differs on each rendering, or is derived from an unknown
// one. An approved plan then allows any value at the field's path and below it. As a Before, it means a value that an
// earlier task of the plan will write and cannot predict.
var KnownAfterApply any = unknown.Value{}

// PartlyKnown is a string for a [Field]'s After of which only parts are known. Each [UnknownText] in it matches any text
// within its line, and the rest must be the same as in the approved plan.
type PartlyKnown = plan.PartlyKnown

// Sensitive wraps a [Field]'s Before or After as its Value, so that it is not shown. The digest
// still covers it. Wrap what [Compare] returns, since it cannot see into one.
type Sensitive = plan.Sensitive

// Bookkeeping wraps, as its Value, a [Field]'s After that may differ on a second attempt, such as the number of the next
// revision. It is shown and the digest covers it, but it is not compared with the approved plan.
type Bookkeeping = plan.Bookkeeping

// Compare returns the values that differ between two documents, with paths that begin at path.
//
// Both may be anything that encodes as JSON. A missing key equals null, and numbers are compared by
// value. Order in a list counts, so sort first where it means nothing. Mappings in a list are paired
// by their "name" if each has its own, which gives paths such as containers[web].image.
func Compare(path string, before, after any) []Field { return plan.Compare(path, before, after) }

// SlowHash returns 64 hex digits that identify data and are safe to publish even if it holds a weak
// password. It takes tens of milliseconds. Hashes get stored, so the same input always gives the same.
func SlowHash(data, salt []byte) string { return plan.SlowHash(data, salt) }
