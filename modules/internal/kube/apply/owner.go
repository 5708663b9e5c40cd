package apply

import (
	"errors"
	"fmt"

	"gantry.deploy/modules/internal/kube"
)

// ErrForeign is wrapped in the error for an object that is to be written, but exists and is not the owner's.
var ErrForeign = errors.New("exists and belongs to")

// An Owner describes the owner of a Set's objects, such as a Helm release. A nil Owner marks no object, and
// may change any.
type Owner struct {
	// Labels and Annotations are added to each object. The annotations identify the owner.
	Labels, Annotations map[string]string
	// TakeOver allows changing objects that exist and are not this owner's.
	TakeOver bool
	// Refusal returns the end of the message for such an object, after "ConfigMap web exists and belongs to". It
	// names the other owner and the remedy.
	Refusal func(live kube.Object) string
	// Keep reports whether an object of this owner's that is no longer desired is left in the cluster.
	Keep func(t *Transition) bool
}

// Mark gives object the owner's labels and annotations.
func (o *Owner) Mark(object kube.Object) {
	for section, marks := range o.marks() {
		for key, value := range marks {
			object.Set(value, "metadata", section, key)
		}
	}
}

func (o *Owner) marks() map[string]map[string]string {
	if o == nil {
		return nil
	}
	return map[string]map[string]string{"labels": o.Labels, "annotations": o.Annotations}
}

// Owns reports whether live has all of the owner's marks.
func (o *Owner) Owns(live kube.Object) bool {
	for section, marks := range o.marks() {
		for key, value := range marks {
			if live.Text("metadata", section, key) != value {
				return false
			}
		}
	}
	return true
}

// IsAnothers reports whether live has another owner's annotations. It is false for an object that has none.
func (o *Owner) IsAnothers(live kube.Object) bool {
	for key, value := range o.marks()["annotations"] {
		if mark := live.Annotation(key); mark != "" && mark != value {
			return true
		}
	}
	return false
}

// isMarkPath reports whether a plan's path is that of one of the marks.
func (o *Owner) isMarkPath(path string) bool {
	for section, marks := range o.marks() {
		for key := range marks {
			if path == fmt.Sprintf("metadata.%s[%q]", section, key) {
				return true
			}
		}
	}
	return false
}

// isForeign reports whether nothing shows that the live object was ever the owner's.
func (o *Owner) isForeign(t *Transition) bool {
	return (t.Previous == nil || t.Unconfirmed) && !o.Owns(t.Live)
}

func (o *Owner) keeps(t *Transition) bool {
	return o != nil && (o.isForeign(t) || o.IsAnothers(t.Live) || o.Keep != nil && o.Keep(t))
}

func (o *Owner) checkClaim(t *Transition) error {
	if o == nil || t.Live == nil || o.TakeOver || !o.isForeign(t) {
		return nil
	}
	return fmt.Errorf("%s %w %s", t.Live, ErrForeign, o.Refusal(t.Live))
}
