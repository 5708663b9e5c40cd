// Package origin keeps the values that a task changes in a [moduleutil.Origin], and reads them back for an undo.
//
// A receipt stores them, so their names and their form must not change.
package origin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gantry.deploy/moduleutil"
)

// A pair holds one field before and after a task's writes. Each side is a mapping with that field's key, by which a
// credential is recognized. It is empty where the field is unset.
type pair struct {
	Before map[string]any `json:"before"`
	After  map[string]any `json:"after"`
}

// A Naming gives the name under which a reviewer knows a field.
type Naming func(key string) string

// Option names a field of a request as the module's options do.
func Option(field string) string { return moduleutil.SnakeCase(field) }

// Tag names a tag of the task's target.
func Tag(key string) string { return "tag " + key }

// Values holds the Values of a [moduleutil.Origin].
type Values map[string]any

// Put keeps the fields with those keys of two structs or maps, each as a value of its own. It returns the keys.
func (v Values) Put(name Naming, before, after any, keys ...string) []string {
	only := func(whole any, key string) map[string]any {
		fields, _ := moduleutil.Encode(whole, func(field string) string { return field }).(map[string]any)
		maps.DeleteFunc(fields, func(other string, _ any) bool { return other != key })
		return fields
	}
	for _, key := range keys {
		v[name(key)] = pair{Before: only(before, key), After: only(after, key)}
	}
	return keys
}

// A Reader reads what [Values.Put] has kept.
type Reader struct {
	// Value is [moduleutil.Undo.Value].
	Value func(name string, into any) (isKept bool, err error)
	// Withheld names the values that were asked for, and that the receipt does not hold.
	Withheld []string
	// Err is the first error.
	Err error
}

// Get decodes the fields with those keys into two structs or maps. It returns the keys of those that were kept.
func (r *Reader) Get(name Naming, before, after any, keys ...string) []string {
	whole := pair{Before: map[string]any{}, After: map[string]any{}}
	kept := slices.Clone(keys)
	for _, key := range keys {
		var field pair
		isKept, err := r.Value(name(key), &field)
		r.note(err)
		if !isKept {
			r.Withheld = append(r.Withheld, name(key))
			kept = slices.DeleteFunc(kept, func(other string) bool { return other == key })
		}
		maps.Copy(whole.Before, field.Before)
		maps.Copy(whole.After, field.After)
	}
	r.note(cmp.Or(moduleutil.Decode(whole.Before, before), moduleutil.Decode(whole.After, after)))
	return kept
}

func (r *Reader) note(err error) {
	if r.Err == nil && err != nil {
		r.Err = fmt.Errorf("the receipt's earlier values cannot be read: %w", err)
	}
}

// ReportWithheld names the values of a resource, such as "Service web", that an undo does not have.
func ReportWithheld(task *moduleutil.Task, resource string, names []string) {
	for _, name := range names {
		task.Unrestoredf("%s keeps its %s, since only the apply itself knew the earlier value", resource, name)
	}
}

// ReportChanged names the values of a resource that an undo leaves to whoever has changed them.
func ReportChanged(task *moduleutil.Task, resource string, names []string) {
	for _, name := range names {
		task.Unrestoredf("%s keeps its %s, which somebody has changed since", resource, name)
	}
}

// NoteDeletion records that the task has deleted its target, which had that ARN and version. A zero version alone would
// not tell that from a task that was killed.
func NoteDeletion(task *moduleutil.Task, arn string, was moduleutil.Version) {
	task.Leave(moduleutil.Version{})
	task.LeaveTrace(moduleutil.Trace{Key: arn, Before: moduleutil.Version{ID: was.ID, Revision: was.Revision}})
}

// HasDeleted reports whether the task to undo has called [NoteDeletion].
func HasDeleted(traces []moduleutil.Trace) bool {
	return slices.ContainsFunc(traces, func(trace moduleutil.Trace) bool { return trace.After.ID == "" })
}
