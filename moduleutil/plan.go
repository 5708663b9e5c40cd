package moduleutil

import (
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A Plan is what a task is about to do: the Changes to resources and the Settings that belong to
// none, at a [Target]. Version and Live pin the state that it is for. Content and Files add to the
// digest what no field shows.
type Plan = plan.Plan

// A Version tells one state of a resource from any other, by its ID and Revision. Its Stamp tells which
// approved plan wrote it last. An approval holds for the Version that was planned, and for any that
// carries the plan's own [Task.Stamp].
type Version = plan.Version

// Progress says how far the task got whose stamp is on the target, and so what a rerun of the same approved
// plan does with the changes that it still finds.
type Progress = plan.Progress

// The values of Progress.
const (
	// Unfinished means that the changes are the work that is left. A rerun makes them.
	Unfinished = plan.Unfinished
	// Failed is Unfinished after a write that failed, which has used up any changes that were stored for it.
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

// Masked stands in for a secret in a plan or a message.
const Masked = mask.Masked

// Withheld stands in for a secret in a result. A task that is given it, even in base64, fails before it writes.
const Withheld = mask.Withheld

// KnownAfterApply stands as a [Field]'s After where the value differs on each rendering, or is
// derived from an unknown one. Such a field counts by its path alone, and covers the paths below it.
// As a Before, it is a value that an earlier task of the plan will leave and cannot foresee.
var KnownAfterApply any = unknown.Value{}

// PartlyKnown is a text for a [Field]'s After in which each [UnknownText] stands for any text within its
// line. All else in it is held to the approved plan.
type PartlyKnown = plan.PartlyKnown

// Sensitive wraps a [Field]'s Before or After as its Value, so that it is not shown. The digest
// still covers it. Wrap what [Compare] returns, since it cannot see into one.
type Sensitive = plan.Sensitive

// Bookkeeping wraps, as its Value, a [Field]'s After that is another on a second attempt, such as the
// number of the next revision. It is shown and the digest covers it, but an approved plan does not hold it.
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
