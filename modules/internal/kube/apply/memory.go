package apply

import (
	"hash/maphash"
	"runtime/debug"

	"gantry.deploy/modules/internal/kube"
)

// A Set holds several states of each object at once, and decoded JSON takes many times the room of its text. So a
// later state shares with the live one what they have in common, and no state is copied just to be compared.

// limitGarbage makes the collector run more often for thousands of declarations. By default it lets the heap double,
// which is what keeps a small task fast.
func limitGarbage(declarations int) {
	const many, percent = 2000, 70
	if declarations >= many {
		debug.SetGCPercent(percent)
	}
}

// share puts live's mappings and lists in the place of the equal ones within state. Neither may be changed after that.
func share(state, live kube.Object) {
	for key, value := range state {
		state[key], _ = shared(value, live[key])
	}
}

// shareFieldSets has each live object share with the one before it the sets of fields that their managers own. Those
// are the larger part of a small object, and alike in objects from one template.
func shareFieldSets(objects []kube.Object) {
	var before []kube.Object
	for _, o := range objects {
		entries := o.Items("metadata", "managedFields")
		for i := range min(len(entries), len(before)) {
			share(entries[i], before[i])
		}
		before = entries
	}
}

// shared returns live if value is equal to it, and else value with those of its parts replaced that are.
func shared(value, live any) (_ any, isEqual bool) {
	switch value := value.(type) {
	case map[string]any:
		fields, isMapping := live.(map[string]any)
		isEqual = isMapping && len(fields) == len(value)
		for key, entry := range value {
			other, has := fields[key]
			kept, isSame := shared(entry, other)
			value[key], isEqual = kept, isEqual && has && isSame
		}
	case []any:
		items, isList := live.([]any)
		isEqual = isList && len(items) == len(value)
		for i := range min(len(items), len(value)) {
			var isSame bool
			value[i], isSame = shared(value[i], items[i])
			isEqual = isEqual && isSame
		}
	default:
		isEqual = value == live
	}
	if isEqual {
		return live, true
	}
	return value, false
}

var seed = maphash.MakeSeed()

// fingerprint returns a hash of decoded JSON, which holds within this process.
func fingerprint(value any) (hash uint64) {
	type part struct {
		key  string
		hash uint64
	}
	switch value := value.(type) {
	case kube.Object:
		if value != nil {
			return fingerprint(map[string]any(value))
		}
	case map[string]any:
		hash = maphash.String(seed, "{}")
		for key, entry := range value { // A sum does not depend on the order.
			hash += maphash.Comparable(seed, part{key, fingerprint(entry)})
		}
	case []any:
		hash = maphash.String(seed, "[]")
		for _, item := range value {
			hash = maphash.Comparable(seed, [2]uint64{hash, fingerprint(item)})
		}
	default:
		return maphash.Comparable(seed, value)
	}
	return hash
}
