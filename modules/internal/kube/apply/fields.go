package apply

import (
	"fmt"
	"reflect"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// An update is the predicted effect of a write to an existing object.
type update struct {
	// next is what the write makes of the live object, before the server fills in defaults.
	next kube.Object
	// fields are all that it changes. wiped are those of them that no manifest had declared.
	fields, wiped []moduleutil.Field
}

// Expected returns the predicted state of the object after [Set.Write].
func (t *Transition) Expected() kube.Object {
	if t.Live == nil {
		return t.Desired
	} else if t.dryRun != nil {
		return kube.WithoutMadeUp(t.dryRun, t.Live, t.Desired)
	}
	u, _ := t.update("") // It has been worked out once, for the plan.
	return u.next
}

// Foresee returns what an update asks the live object to become, and what the server is expected to store.
func (t *Transition) Foresee(manager string) (asked, stored kube.Object) {
	u, _ := t.update(manager) // It has been worked out once, for the plan.
	asked = Respelled(u.next)
	// The dry run of a server-side apply lacks the writes before and after it, which drop fields that it does not own.
	if t.dryRun == nil || t.Method == ServerSide && (t.Live.IsSecret() || len(predecessors(t.Live, manager)) > 0) {
		return asked, asked
	}
	return asked, t.Expected()
}

// DryRunReply returns the server's reply to the dry run of the write, or nil if there was none.
func (t *Transition) DryRunReply() kube.Object { return t.dryRun }

// mayUpdate rules out most objects cheaply.
func (t *Transition) mayUpdate() bool {
	return len(t.Drift) > 0 || t.Claims || t.Method == Replace || t.Method == Merge || !reflect.DeepEqual(t.Previous, t.Desired)
}

// update predicts the write without the server, so that a user who may only read gets the same plan.
// The dry run adds just the fields that others have set and that the write would wipe.
func (t *Transition) update(manager string) (u update, err error) {
	if !t.mayUpdate() {
		return update{next: t.Live}, nil
	}
	if t.Method == Exact {
		return t.exactUpdate(), nil
	}
	baseline, declared := t.baseline(), t.Previous
	if t.owned != nil {
		baseline = Overlay(t.owned, baseline)
	}
	if t.owned != nil && declared == nil { // As when a release takes back an object that it had kept.
		declared = baseline
	}
	d, err := t.draft(baseline, declared)
	if err != nil {
		return u, err
	}
	live, next := essence(t.Live), essence(d.next)
	u.next = d.next
	u.fields = slices.DeleteFunc(slices.Clone(d.fields), func(field moduleutil.Field) bool {
		return reflect.DeepEqual(t.serverKeeps[field.Path], field)
	})
	if t.Method == ServerSide && t.dryRun != nil && len(predecessors(t.Live, manager)) == 0 {
		// A field that is dropped stays while another manager owns it too.
		changed := byPath(moduleutil.Compare("", live, essence(t.dryRun)))
		u.fields = slices.DeleteFunc(u.fields, func(field moduleutil.Field) bool { return field.After == nil && changed[field.Path].Path == "" })
	}
	if hasOtherManager(t.Live, manager) || t.Method == Merge || t.Previous == nil || t.owned != nil {
		u.wiped = t.wiped(live, next, byPath(u.fields))
		u.fields = append(u.fields, u.wiped...)
	}
	return u, nil
}

// wiped returns the values that next lacks and that the server does not fill in again. Without a dry
// run to tell, they are all taken to be wiped if the object or its lists are replaced, and else none.
func (t *Transition) wiped(live, next kube.Object, listed map[string]moduleutil.Field) []moduleutil.Field {
	if t.dryRun == nil && t.Method != Replace && t.Method != Merge {
		return nil
	}
	stored := next
	if t.dryRun != nil {
		stored = essence(t.dryRun)
	}
	changed := byPath(moduleutil.Compare("", live, stored))
	return slices.DeleteFunc(moduleutil.Compare("", live, next), func(field moduleutil.Field) bool {
		_, isListed := listed[field.Path]
		_, changes := changed[field.Path]
		return isListed || !changes || !isZero(field.After) || isZero(field.Before) && field.Before != false
	})
}

// hasOtherManager reports whether anyone else has written more than the object's status.
func hasOtherManager(live kube.Object, manager string) bool {
	entries := live.Items("metadata", "managedFields")
	return len(entries) == 0 && !live.IsPlanned() || slices.ContainsFunc(entries, func(entry kube.Object) bool {
		return entry.Text("manager") != manager && entry.Text("subresource") != "status"
	})
}

// withDefaults returns next as the server is expected to store it. A live value that no manifest
// declared counts as a default, and one that is only spelled otherwise stays as it is.
func withDefaults(live, previous, next, canonical any) any {
	switch next := next.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		previousFields, _ := previous.(map[string]any)
		canonicalFields, _ := canonical.(map[string]any)
		fields := map[string]any{}
		for key, value := range liveFields {
			if next[key] == nil && (previousFields[key] == nil || previousFields[key] == "") {
				fields[key] = value
			}
		}
		for key, value := range next {
			if value == nil {
				continue
			}
			if value := withDefaults(liveFields[key], previousFields[key], value, canonicalFields[key]); value != nil {
				fields[key] = value
			}
		}
		if len(fields) == 0 && live == nil && (previous != nil || canonical == nil) {
			return nil
		}
		return fields
	case []any:
		liveItems, _ := live.([]any)
		previousItems, _ := previous.([]any)
		canonicalItems, _ := canonical.([]any)
		if len(next) == 0 && len(liveItems) == 0 {
			return live
		}
		items := make([]any, len(next))
		for i, item := range next {
			items[i] = withDefaults(counterpart(liveItems, item, i), counterpart(previousItems, item, i), item,
				counterpart(canonicalItems, nil, i))
		}
		return items
	}
	isNew := !reflect.DeepEqual(previous, next)
	switch {
	case canonical != nil && reflect.DeepEqual(live, canonical):
		return live
	case canonical != nil, next == false && live != nil, isNew && !isZero(next), isNew && previous != nil && live != nil:
		return next
	}
	return live // A zero that the server fills in, or a field that it has dropped before.
}

func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	case bool:
		return !value
	case string:
		return value == ""
	}
	return value == nil || fmt.Sprint(value) == "0"
}

func byPath(fields []moduleutil.Field) map[string]moduleutil.Field {
	index := make(map[string]moduleutil.Field, len(fields))
	for _, field := range fields {
		index[field.Path] = field
	}
	return index
}
