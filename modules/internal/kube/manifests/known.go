package manifests

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jsonfields "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// requireKnown refuses a placeholder in the options that say which objects the task is for.
func (o Options) requireKnown() error {
	err := cmp.Or(
		moduleutil.RequireKnown("label_selectors", o.LabelSelectors),
		moduleutil.RequireKnown("prune", o.Prune),
		moduleutil.RequireKnownPath("src", moduleutil.ExpandPath(o.Src)),
	)
	if err == nil && o.Prune != "" {
		return moduleutil.RequireKnown("namespace, with prune", o.Namespace)
	}
	return err
}

// option returns the name of the option that gives the definitions.
func (s Source) option() string {
	switch {
	case s.Template != nil:
		return "template"
	case s.Src != "":
		return "src"
	}
	return "definition"
}

// requireKnownKind refuses a document that is a placeholder, or whose kind or items are.
func (s Source) requireKnownKind(document any) error {
	fields, isMapping := document.(map[string]any)
	if !isMapping {
		return moduleutil.RequireKnown(s.option(), document)
	}
	if items, isText := fields["items"].(string); isText && moduleutil.HasPlaceholder(items) {
		return moduleutil.RequireKnown(s.option()+", at items", items)
	}
	items, _ := fields["items"].([]any)
	for _, item := range items {
		if err := s.requireKnownKind(item); err != nil {
			return err
		}
	}
	require := func(key, option, fallback string) error {
		if fields[key] == nil {
			return moduleutil.RequireKnown(option, fallback)
		}
		return moduleutil.RequireKnown(s.option()+", at "+key, fields[key])
	}
	return cmp.Or(require("apiVersion", "api_version", s.APIVersion), require("kind", "kind", s.Kind))
}

// anyObject has what can be told of an object whose kind is not built in.
type anyObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     map[string]any    `json:"spec"`
}

// RequireKnownShape refuses a placeholder in a key, or where the object's kind has a mapping, a list or a boolean. It
// can stand only for a text or a number.
func RequireKnownShape(option string, o kube.Object) error {
	if !moduleutil.HasPlaceholder(o) {
		return nil
	}
	shape := reflect.TypeFor[anyObject]()
	if typed, err := scheme.Scheme.New(o.GVK()); err == nil {
		shape = reflect.TypeOf(typed)
	}
	fields := map[string]any(o)
	return cmp.Or(moduleutil.RequireKnownKeys(option, fields), requireShape(option+", at "+o.Kind(), fields, shape))
}

func requireShape(path string, value any, shape reflect.Type) (err error) {
	if shape.Kind() == reflect.Pointer {
		shape = shape.Elem()
	}
	// Quantities, times, ports and bytes are written as texts.
	if reflect.PointerTo(shape).Implements(reflect.TypeFor[json.Unmarshaler]()) || shape == reflect.TypeFor[[]byte]() {
		return nil
	}
	switch value := value.(type) {
	case string:
		if slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice, reflect.Bool}, shape.Kind()) {
			return moduleutil.RequireKnown(path, value)
		}
	case []any:
		for i := 0; i < len(value) && shape.Kind() == reflect.Slice; i++ {
			err = cmp.Or(err, requireShape(fmt.Sprintf("%s[%d]", path, i), value[i], shape.Elem()))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if field := fieldShape(shape, key); field != nil {
				err = cmp.Or(err, requireShape(path+"."+key, value[key], field))
			}
		}
	}
	return err
}

// fieldShape returns the type of a mapping's entry, or nil if the mapping's type has none of that key.
func fieldShape(shape reflect.Type, key string) reflect.Type {
	if shape.Kind() == reflect.Map {
		return shape.Elem()
	}
	field, _, _, _ := jsonfields.LookupPatchMetadataForStruct(shape, key) // The dry run reports a misspelt key.
	return field
}

// requireFound refuses to take an object as absent that could not be looked for. That matters where the task acts only
// on what exists.
func (o Options) requireFound(ctx context.Context, planned *kube.Planned, t *apply.Transition) error {
	subject := t.Subject()
	if o.State == "present" || t.Live != nil || planned.IsRemoved(ctx, subject.ID()) {
		return nil
	}
	return cmp.Or(moduleutil.RequireKnown("name", subject.Name()), moduleutil.RequireKnown("namespace", subject.Namespace()))
}
