package apply

import (
	"context"
	"fmt"

	"gantry.deploy/modules/internal/kube"
)

// A VanishedError reports that an object was deleted after it was read, so its plan no longer holds. Another
// object of the same name may have been created since.
type VanishedError struct{ object kube.Object }

func (e VanishedError) Error() string {
	return fmt.Sprintf("%s was deleted since the plan was made; run the task again", e.object)
}

// mayHaveVanished reports whether a write to an existing object failed as it would if that were gone.
func mayHaveVanished(err error) bool {
	return kube.IsRace(err) && !kube.IsFieldConflict(err) || kube.IsInvalidAt(err, "metadata.uid")
}

// readAgain returns the object that t has read, as it is now.
func (s *Set) readAgain(ctx context.Context, t *Transition) (kube.Object, error) {
	live, err := s.client.Reader.Get(ctx, t.Desired)
	if err == nil && (live == nil || live.UID() != t.Live.UID()) {
		return nil, VanishedError{t.Desired}
	}
	return live, err
}

// pinnedDesired returns a copy of Desired with the UID of the live object. Without it, a server-side apply
// would make an object anew that has vanished, and so would a replacement of some kinds.
func (t *Transition) pinnedDesired() kube.Object {
	desired := t.Desired.Clone()
	if t.Live.UID() != "" {
		desired.Set(t.Live.UID(), "metadata", "uid")
	}
	return desired
}
