package kube

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// matcher returns a function that tells whether the server would list an object for q. It is for the objects that are
// only planned.
func (q Query) matcher() (func(Object) bool, error) {
	byLabels, labelsErr := labels.Parse(q.Labels)
	byFields, fieldsErr := fields.ParseSelector(q.Fields)
	if err := cmp.Or(labelsErr, fieldsErr); err != nil {
		return nil, fmt.Errorf("cannot read the selector: %w", err)
	}
	return func(o Object) bool {
		isNear := q.Like.Namespace() == "" || o.Namespace() == "" || o.Namespace() == q.Like.Namespace()
		return isNear && byLabels.Matches(labels.Set(o.Texts("metadata", "labels"))) && byFields.Matches(selectableFields(o, byFields))
	}, nil
}

// unsetFields holds what the server selects by where an object leaves a field out, if that is not the empty text.
var unsetFields = map[string]map[string]string{
	"Namespace": {"status.phase": "Active"},
	"Node":      {"spec.unschedulable": "false"},
	"Pod":       {"spec.hostNetwork": "false", "status.phase": "Pending"},
	"Secret":    {"type": "Opaque"},
}

// selectableFields returns o's values for the fields that the selector names. A field's name is its path.
func selectableFields(o Object, selector fields.Selector) fields.Set {
	values := fields.Set{}
	for _, required := range selector.Requirements() {
		values[required.Field] = unsetFields[o.GroupKind()][required.Field]
		if value := o.At(strings.Split(required.Field, ".")...); value != nil {
			values[required.Field] = fmt.Sprint(value)
		}
	}
	return values
}
