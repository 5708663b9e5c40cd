package apply

import (
	"context"
	"maps"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// An Editor writes the transitions whose method is [Exact].
type Editor interface {
	// Send makes the request that takes t.Live to t.Desired, and holds it to the version of t.Live.
	Send(ctx context.Context, writer *kube.Writer, t *Transition) (kube.Object, error)
	// Rebase is called if somebody has written since t.Live was read. It either finds t's write made, or updates t.Desired
	// for the newer state.
	Rebase(ctx context.Context, t *Transition, live kube.Object) (isMade bool, err error)
}

// Exactly returns the transition from a live object to an edited copy of it.
func Exactly(live, edited kube.Object) *Transition {
	return &Transition{Previous: live, Desired: edited, Live: live, Result: live, Method: Exact}
}

// OutsideContent returns the fields in which two states of an object differ, among those that [Content] leaves out.
func OutsideContent(before, after kube.Object) []moduleutil.Field {
	rest := func(o kube.Object) kube.Object {
		metadata, _ := o["metadata"].(map[string]any)
		metadata = maps.Clone(metadata)
		maps.DeleteFunc(metadata, func(key string, _ any) bool { return slices.Contains(declaredMetadata, key) })
		return kube.Object{"apiVersion": o["apiVersion"], "kind": o["kind"], "metadata": metadata, "status": o["status"]}
	}
	return moduleutil.Compare("", rest(before), rest(after))
}

// exactUpdate is [Transition.update] for the method [Exact]. It leaves out what the dry run shows to come to nothing: a
// default that the server fills in again, and a zero that it drops.
func (t *Transition) exactUpdate() update {
	live := Content(t.Live)
	fields := moduleutil.Compare("", live, Content(Respelled(t.Desired)))
	if t.dryRun != nil {
		changed := byPath(moduleutil.Compare("", live, Content(t.dryRun)))
		fields = slices.DeleteFunc(fields, func(field moduleutil.Field) bool { return isZero(field.After) && changed[field.Path].Path == "" })
	}
	return update{next: t.Desired, fields: fields}
}
