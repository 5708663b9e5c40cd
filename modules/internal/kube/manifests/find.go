package manifests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/hide"
	"gantry.deploy/modules/internal/kube/readiness"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// A Search holds the options of the k8s_info module.
type Search struct {
	// The API version of the objects.
	APIVersion string `name:"api_version" aliases:"api,version" default:"v1"`
	// Their kind.
	Kind string `option:"required"`
	// The name of one object.
	Name string
	// The namespace to look in; all if omitted.
	Namespace string
	// Selectors such as `app=web` or `tier in (web, api)`, which must all match.
	LabelSelectors []string
	// Selectors such as `status.phase=Running`, which must all match.
	FieldSelectors []string
	readiness.Waiting
	// Paths such as `metadata.managedFields`, which the result leaves out.
	HiddenFields []string
	// Whether to return only the objects' metadata, with the kind `PartialObjectMetadata`. A long list is then much smaller.
	MetadataOnly bool `default:"false"`
	access.Connection
}

// Found is the result of the k8s_info module.
type Found struct {
	// The objects, with the data of Secrets. In a check run, they are as earlier tasks would leave them.
	Resources []map[string]any `json:"resources"`
	// Whether the cluster serves the kind.
	APIFound bool `json:"api_found"`
	// Says so where it does not.
	Msg string `json:"msg,omitempty"`
}

// Find returns the objects that match the search. With the option wait, it waits until at least one exists,
// and then until all are ready.
func Find(ctx context.Context, task *moduleutil.Task, s Search) (Found, error) {
	found := Found{Resources: []map[string]any{}}
	hidden, err := hide.Parse(s.HiddenFields)
	if err != nil {
		return found, err
	}
	client, err := s.Connect(task)
	if err != nil {
		return found, err
	}
	like := kube.New(s.APIVersion, s.Kind, s.Namespace, s.Name)
	unserved, err := client.Discovery.ScopeAsSpelled(ctx, like)
	if err != nil {
		return found, err
	}
	var objects []kube.Object
	switch {
	case unserved != nil, moduleutil.HasPlaceholder([]any{s.LabelSelectors, s.FieldSelectors}):
	case moduleutil.HasPlaceholder(like): // Only an earlier task's plan can hold it, so there is nothing to wait for.
		objects, err = s.list(ctx, client.Reader, like)
	case s.Wait && !task.IsReplay() && !client.Planned.HasChanges(ctx): // What is only planned would be waited for in vain.
		objects, err = s.await(ctx, client.Reader, like)
	default:
		objects, err = s.list(ctx, client.Reader, like)
	}
	if err == nil && task.ShowsUnknowns() {
		err = s.markIfUnknown(ctx, client, like, objects)
	}
	// A list is not found if its CRD has been deleted since the kind was looked up.
	found.APIFound = unserved == nil && !apierrors.IsNotFound(err)
	if !found.APIFound {
		found.Msg = fmt.Sprintf("Failed to find API for resource with apiVersion %q and kind %q", s.APIVersion, s.Kind)
		return found, nil
	}
	for _, o := range objects {
		isKnown := s.MetadataOnly || client.Planned.Reveal(ctx, o)
		if !isKnown {
			task.Warnf("%s will be written by an earlier task, and only the apply can tell its data, so that is masked.", o)
		}
	}
	kube.ConcealSecrets(task, objects...)
	for _, o := range objects {
		found.Resources = append(found.Resources, hidden.Without(s.part(kube.WithAssigned(task, o, o.IsPlanned()))))
	}
	return found, err
}

// part returns as much of an object as the search asks for.
func (s Search) part(o kube.Object) kube.Object {
	if !s.MetadataOnly {
		return o
	}
	if o.IsSecret() { // An annotation may hold its data.
		o.MaskCopies()
	}
	return kube.Object{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": o["metadata"]}
}

// markIfUnknown marks the task's result as unknown if the apply may find other objects than this check has.
func (s Search) markIfUnknown(ctx context.Context, client *kube.Client, like kube.Object, found []kube.Object) (err error) {
	var isUnknown bool
	switch {
	case s.Name != "" && len(found) == 1 && found[0].IsPlanned():
	case moduleutil.HasPlaceholder([]any{like, s.LabelSelectors, s.FieldSelectors}):
		isUnknown = true
	case s.Wait && len(found) == 0: // The task expects something to appear.
		isUnknown = client.Planned.HasChanges(ctx)
	default:
		isUnknown, err = client.Planned.SetsOffControllers(ctx, like)
	}
	if isUnknown {
		client.Task().MarkResultUnknown()
	}
	return err
}

func (s Search) list(ctx context.Context, reader *kube.Reader, like kube.Object) ([]kube.Object, error) {
	selectors := slices.Clone(s.FieldSelectors)
	if s.Name != "" && len(s.LabelSelectors)+len(selectors) == 0 && reader.Discovery().RequireNamespace(ctx, like) == nil {
		live, err := reader.Get(ctx, like)
		if live == nil {
			return nil, err
		}
		return []kube.Object{live}, nil
	} else if s.Name != "" {
		selectors = append(selectors, fields.OneTermEqualSelector("metadata.name", s.Name).String())
	}
	listed, err := reader.List(ctx, kube.Query{
		Like: like, Labels: strings.Join(s.LabelSelectors, ","), Fields: strings.Join(selectors, ","), MetadataOnly: s.MetadataOnly && !s.Wait,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list %s objects: %w", s.Kind, err)
	}
	return listed, nil
}

// await looks again whenever an object vanishes meanwhile, as a pod does that another replaces.
func (s Search) await(ctx context.Context, reader *kube.Reader, like kube.Object) (objects []kube.Object, err error) {
	for deadline := time.Now().Add(s.Timeout()); ; {
		left := func() time.Duration { return max(0, time.Until(deadline)).Round(time.Second) }
		objects, err = s.awaitAny(ctx, reader, like, left())
		if len(objects) == 0 {
			return nil, err
		}
		ready, err := s.UntilReady(ctx, reader, objects, wait.Options{Timeout: left()})
		if errors.Is(err, wait.ErrVanished) && time.Now().Before(deadline) {
			continue
		}
		if len(ready) > 0 {
			objects = ready // They are all of one kind, so all or none were waited for.
		}
		return objects, err
	}
}

func (s Search) awaitAny(ctx context.Context, reader *kube.Reader, like kube.Object, timeout time.Duration) (objects []kube.Object, err error) {
	var outage error
	err = await.Until(ctx, timeout, func(ctx context.Context) (bool, error) {
		objects, outage = s.list(ctx, reader, like)
		if outage != nil && !reader.Connection().IsTransient(outage) {
			return false, outage
		}
		return len(objects) > 0, nil
	})
	switch {
	case errors.Is(err, await.ErrTimeout) && outage == nil:
		reader.Task().Warnf("No such %s appeared within %s.", s.Kind, s.Timeout())
		return nil, nil
	case errors.Is(err, await.ErrTimeout):
		return nil, fmt.Errorf("%w: %w", err, outage)
	}
	return objects, err
}
