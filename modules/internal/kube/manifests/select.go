package manifests

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
)

// choose returns the objects that the task is to write or remove, placed in their namespaces.
func (o Options) choose(ctx context.Context, client *kube.Client, declared []kube.Object) ([]kube.Object, error) {
	selector, err := labels.Parse(strings.Join(o.LabelSelectors, ","))
	if err != nil {
		return nil, fmt.Errorf("cannot read label_selectors: %w", err)
	}
	unserved, err := place(ctx, client, declared...)
	if err != nil {
		return nil, err
	}
	var chosen []kube.Object
	isUnserved := kube.ByID(unserved)
	for _, object := range declared {
		found := []kube.Object{object}
		switch {
		case isUnserved[object.ID()] != nil && o.State != "present":
			// Nothing of a kind that is not served exists, but a misspelt kind must not pass in silence.
			client.Task().Warnf("The cluster has no kind %s in %s.", object.Kind(), object.Text("apiVersion"))
			found = nil
		case isUnserved[object.ID()] != nil:
			err = o.bearUnserved(client, object)
		case o.State == "absent" && object.Name() == "":
			found, err = o.selected(ctx, client, object)
		case o.State != "absent" && !selector.Matches(labels.Set(object.Texts("metadata", "labels"))):
			found = nil
		default:
			err = o.checkObject(ctx, client, object)
		}
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, found...)
	}
	return chosen, nil
}

// place is [kube.Client.Place] for kinds as users spell them, such as pods, or Deployment with no API version.
func place(ctx context.Context, client *kube.Client, objects ...kube.Object) (unserved []kube.Object, err error) {
	if unserved, err = client.Place(ctx, "", objects...); unserved == nil {
		return nil, err
	}
	if err := client.Respell(ctx, unserved...); err != nil {
		return nil, err
	}
	return client.Place(ctx, "", unserved...)
}

// bearUnserved lets a kind pass that may yet come: an operator that an earlier task installs can define it.
func (o Options) bearUnserved(client *kube.Client, object kube.Object) error {
	switch task := client.Task(); {
	case task.CheckMode && client.FollowsChanges():
		task.Warnf("Unless an earlier task brings the kind %s in %s, this will fail.", object.Kind(), object.Text("apiVersion"))
	case task.CheckMode || !o.Wait:
		return kube.Unserved(object)
	}
	return nil
}

// selected returns the live objects that a removal without a name is for.
func (o Options) selected(ctx context.Context, client *kube.Client, like kube.Object) ([]kube.Object, error) {
	// A selector whose variable came out empty would match everything.
	if strings.TrimSpace(strings.Join(o.LabelSelectors, "")) == "" && !o.DeleteAll {
		return nil, fmt.Errorf("to remove a %s, give its name, label_selectors that are not empty, or delete_all", like.Kind())
	}
	if err := needsNamespace(ctx, client, like); err != nil {
		return nil, err
	}
	listed, err := client.List(ctx, kube.Query{Like: like, Labels: strings.Join(o.LabelSelectors, ","), MetadataOnly: true})
	for i, item := range listed {
		listed[i] = kube.New(like.Text("apiVersion"), like.Kind(), item.Namespace(), item.Name())
	}
	return listed, err
}

func (o Options) checkObject(ctx context.Context, client *kube.Client, object kube.Object) error {
	isJSONMerge := len(o.MergeType) > 0 && o.MergeType[0] == "merge" && !o.Apply && !o.Force
	switch {
	case object.Name() == "" && object.Text("metadata", "generateName") == "":
		return fmt.Errorf("a %s needs a name", object.Kind())
	case o.State == "absent":
	case object.IsSecret() && strayKey(object) != "": // The server would drop it, and nothing would mask it.
		return fmt.Errorf("%s has the key %s, which Secrets do not have: put its values under data or stringData", object, strayKey(object))
	case holds(map[string]any(object), isPatchDirective) && object.GroupKind() != kube.DefinitionKind:
		return fmt.Errorf("%s has a patch directive such as $patch, which is not supported: use apply or force", object)
	case isJSONMerge && apply.IsBuiltIn(object) && holds(map[string]any(object), isListOfMappings):
		return fmt.Errorf("merge_type merge is not supported for the lists in %s: use apply or force to drop items", object)
	}
	return needsNamespace(ctx, client, object)
}

func strayKey(secret kube.Object) string {
	for _, key := range slices.Sorted(maps.Keys(secret)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData"}, key) {
			return key
		}
	}
	return ""
}

func needsNamespace(ctx context.Context, client *kube.Client, object kube.Object) error {
	isNamespaced, err := client.IsNamespaced(ctx, object)
	if isNamespaced && object.Namespace() == "" {
		return errors.New(strings.TrimSpace(object.String()) + " needs a namespace, in its definition or the task")
	}
	return err
}

// holds reports whether any field, at any depth, passes the test.
func holds(value any, test func(key string, value any) bool) bool {
	if items, isList := value.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return holds(item, test) })
	}
	fields, _ := value.(map[string]any)
	for key, inner := range fields {
		if test(key, inner) || holds(inner, test) {
			return true
		}
	}
	return false
}

func isPatchDirective(key string, _ any) bool {
	return key == "$patch" || key == "$retainKeys" || strings.HasPrefix(key, "$deleteFromPrimitiveList/")
}

func isListOfMappings(_ string, value any) bool {
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool { _, isMapping := item.(map[string]any); return isMapping })
}
