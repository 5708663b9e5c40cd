package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// accountTimeout is how long Kubernetes may take to make the default ServiceAccount of a new namespace.
const accountTimeout = 10 * time.Second

// A Selection says which objects are edited.
type Selection struct {
	// Like gives the kind, the namespace and perhaps a name. Reading respells its kind in place.
	Like kube.Object
	// Labels and Fields are the options label_selectors and field_selectors.
	Labels, Fields []string
	// MayBeMissing makes it no error if the named object does not exist.
	MayBeMissing bool
}

// Workloads holds the options that select one workload or several.
type Workloads struct {
	// Their API version.
	APIVersion string `name:"api_version" aliases:"api,version" default:"v1"`
	// Their kind.
	Kind string
	// The name of one. Without it, the task is for all in the namespace that the selectors match.
	Name *string
	// The namespace. Selectors search all if it is omitted.
	Namespace string
	// Selectors such as `app=web` or `tier in (web, api)`, which must all match.
	LabelSelectors []string `option:"unordered"`
}

// Selection returns what the options select. It refuses a name whose variable came out empty.
func (w Workloads) Selection() (Selection, error) {
	if w.Name != nil && *w.Name == "" {
		return Selection{}, errors.New("name is empty, and would match every object")
	}
	return Selection{Like: kube.New(w.APIVersion, w.Kind, w.Namespace, ptr.Deref(w.Name, "")), Labels: w.LabelSelectors}, nil
}

func (s Selection) target() moduleutil.Target {
	target := kube.Target([]kube.Object{s.Like})
	if s.Like.Name() == "" {
		target.Name = strings.TrimSpace(target.Name + " " + strings.Join(slices.Sorted(slices.Values(slices.Concat(s.Labels, s.Fields))), ","))
	}
	return target
}

// find returns the selected objects, with the data of planned Secrets. A named one that does not match counts as missing.
func (s Selection) find(ctx context.Context, client *kube.Client) (objects []kube.Object, err error) {
	matches, err := s.matcher()
	if err != nil {
		return nil, err
	}
	unserved, err := client.Discovery.ScopeAsSpelled(ctx, s.Like)
	switch {
	case err != nil:
		return nil, err
	case unserved != nil:
		return nil, kube.Unserved(s.Like)
	case s.Like.Name() == "":
		objects, err = s.list(ctx, client)
	default:
		objects, err = s.get(ctx, client)
	}
	for _, o := range objects {
		client.Planned.Unmask(ctx, o)
	}
	return slices.DeleteFunc(objects, func(o kube.Object) bool { return !matches(o) }), err
}

// matcher returns a test for the selectors. They are not left to the server, which knows no planned object.
func (s Selection) matcher() (func(kube.Object) bool, error) {
	if slices.ContainsFunc(slices.Concat(s.Labels, s.Fields), func(selector string) bool { return strings.TrimSpace(selector) == "" }) {
		return nil, errors.New("a selector is empty, and would match every object")
	}
	if err := cmp.Or(moduleutil.RequireKnown("label_selectors", s.Labels), moduleutil.RequireKnown("field_selectors", s.Fields)); err != nil {
		return nil, err
	}
	byLabels, err := labels.Parse(strings.Join(s.Labels, ","))
	if err != nil {
		return nil, fmt.Errorf("cannot read label_selectors: %w", err)
	}
	byFields, err := fields.ParseSelector(strings.Join(s.Fields, ","))
	if err != nil {
		return nil, fmt.Errorf("cannot read field_selectors: %w", err)
	}
	selectable := func(o kube.Object) fields.Set {
		return fields.Set{"metadata.name": o.Name(), "metadata.namespace": o.Namespace()}
	}
	for _, requirement := range byFields.Requirements() {
		if !selectable(nil).Has(requirement.Field) {
			return nil, fmt.Errorf("field_selectors takes metadata.name and metadata.namespace, and not %s", requirement.Field)
		}
	}
	return func(o kube.Object) bool {
		return byLabels.Matches(labels.Set(o.Texts("metadata", "labels"))) && byFields.Matches(selectable(o))
	}, nil
}

// list searches all namespaces only by a selector.
func (s Selection) list(ctx context.Context, client *kube.Client) ([]kube.Object, error) {
	err := moduleutil.RequireKnown("namespace", s.Like.Namespace())
	if err == nil && len(s.Labels)+len(s.Fields) == 0 {
		err = client.Discovery.RequireNamespace(ctx, s.Like)
	}
	if err != nil {
		return nil, err
	}
	listed, err := client.Reader.List(ctx, kube.Query{Like: s.Like, Labels: strings.Join(s.Labels, ",")})
	if err != nil {
		return nil, fmt.Errorf("cannot list %s objects: %w", s.Like.Kind(), err)
	}
	return listed, nil
}

func (s Selection) get(ctx context.Context, client *kube.Client) ([]kube.Object, error) {
	if err := client.Discovery.RequireNamespace(ctx, s.Like); err != nil {
		return nil, err
	}
	live, err := client.Reader.Get(ctx, s.Like)
	if live == nil && err == nil && s.Like.IsDefaultAccount() {
		live, err = comingAccount(ctx, client, s.Like)
	}
	switch {
	case err != nil:
		return nil, err
	case live != nil:
		return []kube.Object{live}, nil
	}
	return nil, cmp.Or(moduleutil.RequireKnown("name", s.Like.Name()), moduleutil.RequireKnown("namespace", s.Like.Namespace()))
}

func (s Selection) notFound(task *moduleutil.Task) error {
	task.Return("reason", "Not Found")
	var where string
	if s.Like.Namespace() != "" {
		where = " in the namespace " + s.Like.Namespace()
	}
	if len(s.Labels) > 0 {
		where += " among those that match label_selectors"
	}
	return fmt.Errorf("%s was not found%s", s.Like, where)
}

// comingAccount returns the default ServiceAccount of a namespace that is planned or has just been made, or else nil.
func comingAccount(ctx context.Context, client *kube.Client, like kube.Object) (live kube.Object, err error) {
	switch namespace, err := client.Reader.Get(ctx, kube.New("v1", "Namespace", "", like.Namespace())); {
	case namespace.IsPlanned():
		return like.Clone(), nil
	case namespace == nil && err == nil:
		return nil, nil
	}
	err = await.Until(ctx, accountTimeout, func(ctx context.Context) (_ bool, err error) {
		live, err = client.Reader.Get(ctx, like)
		return live != nil, err
	})
	if errors.Is(err, await.ErrTimeout) {
		return nil, nil
	}
	return live, err
}
