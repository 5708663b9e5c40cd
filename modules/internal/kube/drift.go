package kube

import (
	"context"
	"maps"
	"net/url"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"gantry.deploy/moduleutil"
)

// differences returns the fields of written that live has other values for, from live to written.
// What the server or others added is no difference, nor is another spelling of the same value.
func differences(written, live Object) []moduleutil.Field {
	written, live = essence(written), essence(live)
	fields := compareSettled(written, live)
	if len(fields) == 0 {
		return nil
	}
	// Merging excuses items that others added to a list, such as a sidecar. It confuses items that
	// share their key, such as one port for TCP and UDP.
	if merged := compareSettled(Overlay(live, written), live); len(merged) < len(fields) {
		return merged
	}
	return fields
}

func compareSettled(written, live Object) []moduleutil.Field {
	canonical := map[string]any(written)
	if typed := builtIn(written); typed != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(written, typed) == nil {
		canonical, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	}
	settled := settle(map[string]any(live), map[string]any(written), canonical)
	if reflect.DeepEqual(settled, map[string]any(live)) { // The usual case, and much the cheaper test.
		return nil
	}
	return moduleutil.Compare("", live, settled)
}

// essence returns o without what the server keeps for itself.
func essence(o Object) Object {
	trimmed := maps.Clone(o)
	delete(trimmed, "status")
	metadata := map[string]any{}
	for _, key := range []string{"labels", "annotations"} {
		if value := o.at("metadata", key); value != nil {
			metadata[key] = value
		}
	}
	trimmed["metadata"] = metadata
	return trimmed
}

// settle returns written, with live's value wherever the two mean the same. canonical is written as
// the server would spell it: 500m for 0.5, and nothing for a zero that it fills in or a field that
// it does not know.
func settle(live, written, canonical any) any {
	if canonical == nil && (written != false || live == nil) {
		return live
	}
	switch written := written.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		canonicalFields, _ := canonical.(map[string]any)
		settled := map[string]any{}
		maps.Copy(settled, liveFields)
		for key, value := range written {
			if value := settle(liveFields[key], value, canonicalFields[key]); value != nil {
				settled[key] = value
			}
		}
		if len(settled) == 0 {
			return live
		}
		return settled
	case []any:
		liveItems, _ := live.([]any)
		canonicalItems, _ := canonical.([]any)
		if len(written) == 0 && len(liveItems) == 0 {
			return live
		}
		settled := make([]any, len(written))
		for i, item := range written {
			settled[i] = settle(counterpart(liveItems, item, i), item, counterpart(canonicalItems, nil, i))
		}
		return settled
	}
	if reflect.DeepEqual(live, canonical) {
		return live
	}
	return written
}

// counterpart returns the one item that has like's name, or else the one at index.
func counterpart(items []any, like any, index int) any {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		return Object(fields).Text("name")
	}
	if name := nameOf(like); name != "" && (index >= len(items) || nameOf(items[index]) != name) {
		index = slices.IndexFunc(items, func(item any) bool { return nameOf(item) == name })
	}
	if index < 0 || index >= len(items) {
		return nil
	}
	return items[index]
}

// confirm has the server rehearse the repair of drift, since only it knows what an admission
// webhook rewrites or a schema prunes. Without its answer, the drift stands as suspected.
func (c *Client) confirm(ctx context.Context, written, live Object, suspected []moduleutil.Field) []moduleutil.Field {
	p, patchErr := newPatch(written, written, live, Restore)
	path, pathErr := c.objectPath(ctx, live)
	if patchErr != nil || pathErr != nil {
		return suspected
	}
	r := p.request(path)
	r.query = url.Values{"dryRun": {"All"}, "fieldManager": {c.manager}}
	got, _ := c.call(ctx, r)
	repaired, err := got.object()
	if err != nil {
		return suspected
	}
	if len(moduleutil.Compare("", essence(live), essence(repaired))) == 0 {
		return nil
	}
	lasting := differences(written, repaired)
	return slices.DeleteFunc(suspected, func(field moduleutil.Field) bool {
		return slices.ContainsFunc(lasting, func(other moduleutil.Field) bool { return reflect.DeepEqual(field, other) })
	})
}
