package manifests

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A skip is the outcome of a declared object that the task leaves out, and its position among all outcomes.
type skip struct {
	position int
	outcome  Outcome
}

// choose returns copies of the objects that the task is to write or remove, placed in their namespaces.
func (o Options) choose(ctx context.Context, client *kube.Client, declared []kube.Object, selector labels.Selector) (
	chosen []kube.Object, skipped []skip, err error,
) {
	unserved, err := client.Discovery.ScopeAsSpelled(ctx, declared...)
	if err != nil {
		return nil, nil, err
	}
	task, isUnserved := client.Task(), kube.ByID(unserved)
	for _, object := range declared {
		object = object.Clone()
		object.FoldStringData(nil)
		if task.InRescue() { // It restores what has been written since it was read, and the plan guards that.
			object = withoutState(object)
		}
		found, position := []kube.Object{object}, len(chosen)+len(skipped)
		isFiltered, err := o.isFiltered(ctx, client.Reader, object, selector)
		switch {
		case err != nil:
		case isFiltered:
			found, skipped = nil, append(skipped, skip{position, Outcome{Msg: fmt.Sprintf("%s is filtered by label_selectors.", object)}})
		case isUnserved[object.ID()] != nil && o.State != "present":
			found = nil
			warnOfUnserved(task, object)
		case isUnserved[object.ID()] != nil:
			err = o.checkUnserved(ctx, task, client.Planned, object)
			if err != nil && o.ContinueOnError {
				found, skipped, err = nil, append(skipped, skip{position, Outcome{Error: newFailure(task, err)}}), nil
			}
		case o.State == "absent" && object.Name() == "":
			found, err = o.toRemove(ctx, client.Reader, object, selector)
		case o.State == "patched" && object.Name() == "":
			found, err = o.toPatch(ctx, client.Reader, object, selector)
		default:
			err = o.checkObject(ctx, client.Discovery, object)
			if err == nil && o.AppendHash {
				err = appendHash(task, object)
			}
		}
		if err != nil {
			return nil, nil, err
		}
		chosen = append(chosen, found...)
	}
	if o.State == "absent" {
		return chosen, skipped, nil
	}
	if len(chosen) == 0 && len(declared) > 0 && !selector.Empty() {
		task.Warnf("Nothing matches label_selectors, so the task does nothing.")
	}
	chosen, err = mergeRepeated(chosen)
	return chosen, skipped, err
}

// warnOfUnserved is for a task that needs only the objects that exist. A misspelt kind must not pass in silence.
func warnOfUnserved(task *moduleutil.Task, o kube.Object) {
	task.Warnf("The cluster has no kind %s in %s.", o.Kind(), o.Text("apiVersion"))
}

// mergeRepeated makes one object of those that are given more than once, as patching them in turn would.
func mergeRepeated(objects []kube.Object) (merged []kube.Object, _ error) {
	position := map[kube.ID]int{}
	for _, o := range objects {
		switch i, isRepeated := position[o.ID()]; {
		case !isRepeated || o.Name() == "":
			position[o.ID()], merged = len(merged), append(merged, o)
		case !reflect.DeepEqual(merged[i], o) && (holds(map[string]any(o), isRemoval) || merged[i]["apiVersion"] != o["apiVersion"]):
			return nil, fmt.Errorf("%s is given twice, and the second has a null or another apiVersion: make one definition of them", o)
		default:
			merged[i] = apply.Overlay(merged[i], o)
		}
	}
	return merged, nil
}

// checkUnserved lets a kind pass that may yet come: an operator that an earlier task installs can define it.
func (o Options) checkUnserved(ctx context.Context, task *moduleutil.Task, planned *kube.Planned, object kube.Object) error {
	switch {
	case task.CheckMode && planned.HasChanges(ctx):
		task.Warnf("Unless an earlier task brings the kind %s in %s, this will fail.", object.Kind(), object.Text("apiVersion"))
	case task.CheckMode || !o.Wait:
		return kube.Unserved(object)
	}
	return nil
}

func (o Options) checkObject(ctx context.Context, discovery *kube.Discovery, object kube.Object) error {
	switch {
	case object.Name() == "" && object.Text("metadata", "generateName") == "" && !discovery.IsReview(ctx, object):
		return fmt.Errorf("a %s needs a name: name or generateName is required, unless state patched or absent goes by label_selectors", object.Kind())
	case o.State == "absent":
	case object.IsSecret() && strayKey(object) != "": // The server would drop it, and nothing would mask it.
		return fmt.Errorf("%s has the key %s, which Secrets do not have: put its values under data or stringData", object, strayKey(object))
	case holds(map[string]any(object), isPatchDirective) && object.GroupKind() != kube.DefinitionKind:
		return fmt.Errorf("%s has a patch directive such as $patch, which is not supported: use apply or force", object)
	}
	return discovery.RequireNamespace(ctx, object)
}

func strayKey(secret kube.Object) string {
	for _, key := range slices.Sorted(maps.Keys(secret)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData"}, key) {
			return key
		}
	}
	return ""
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

func isRemoval(key string, value any) bool { return value == nil && key != "creationTimestamp" }
