package apply

import (
	"fmt"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// A draft holds the patch for an update and its expected result, computed without the server. Computing it is
// costly, so the dry run, the plan, the write and the verification share one draft, and must not change it.
type draft struct {
	// patch is empty for a replacement.
	patch kube.Patch
	// next is what the write makes of the live object, before the server fills in defaults.
	next kube.Object
	// fields are those that the server is expected to store differently.
	fields []moduleutil.Field

	// inputs is the fingerprint of the objects that the draft was made from.
	inputs uint64
	method Method
}

// draft works out the write from baseline to t.Desired, unless it has already for the same inputs.
// declared tells the fields that a manifest had from the server's defaults, and may be nil.
func (t *Transition) draft(baseline, declared kube.Object) (_ *draft, err error) {
	inputs := fingerprint([]any{baseline, declared, t.Desired, t.Live})
	if last := t.lastDraft; last != nil && last.method == t.Method && last.inputs == inputs {
		return last, nil
	}
	d := &draft{next: t.Desired, inputs: inputs, method: t.Method}
	if t.Method != Replace {
		d.patch, d.next, err = newPatch(baseline, t.Desired, t.Live, t.Method)
		if err != nil {
			return nil, fmt.Errorf("cannot work out the patch for %s: %w", t.Desired, err)
		}
		share(d.next, t.Live)
	}
	live, next := essence(t.Live), essence(d.next)
	var previous map[string]any
	if declared != nil {
		previous = essence(declared)
	}
	d.fields = moduleutil.Compare("", live, withDefaults(map[string]any(live), previous, map[string]any(next), canonical(next)))
	t.lastDraft = d
	return d, nil
}
