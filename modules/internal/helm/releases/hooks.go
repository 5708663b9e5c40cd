package releases

import (
	"cmp"
	"context"
	"slices"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

const (
	hookAnnotation = "helm.sh/hook"
	// testEvent is that of a chart's tests, which disable_hook does not skip.
	testEvent = "test"

	deleteBeforeCreation = "before-hook-creation"
	deleteAfterSuccess   = "hook-succeeded"
	deleteAfterFailure   = "hook-failed"
)

// hooks holds the Helm hooks that one action runs.
type hooks struct {
	release State
	options Options
	events  []string
	// all are in the order in which they run.
	all []*hook
	// earlier holds the hooks' objects as the release's stored revisions declare them.
	earlier map[kube.ID]kube.Object
	// ran holds those of them whose hooks have run, so that the rights which they give are not new.
	ran map[kube.ID]kube.Object
	// live holds the objects under the hooks' names that were there when planned, or were made since.
	// Any other object is deleted only if it turns out to be the release's own.
	live map[kube.ID]kube.Object
}

type hook struct {
	*sdk.Hook
	objects []*apply.Transition
}

// isDeletedAt reports whether the hook's policy deletes its objects at that moment. A CRD never is,
// since it would take all objects of its kind along.
func (h *hook) isDeletedAt(moment string) bool {
	isDefault := len(h.DeletePolicies) == 0 && moment == deleteBeforeCreation
	return (isDefault || slices.Contains(h.DeletePolicies, moment)) && h.Kind != "CustomResourceDefinition"
}

// declareHooks returns the hooks of rec for the events, not yet observed.
func (s State) declareHooks(ctx context.Context, options Options, rec *storage.Record, events ...string) (*hooks, error) {
	h := &hooks{release: s, options: options, earlier: map[kube.ID]kube.Object{}, live: map[kube.ID]kube.Object{}}
	h.events = slices.DeleteFunc(events, func(event string) bool { return options.SkipHooks && event != testEvent })
	var all []kube.Object
	for _, stored := range rec.Hooks {
		if !slices.ContainsFunc(stored.Events, func(event string) bool { return slices.Contains(h.events, event) }) {
			continue
		}
		objects, err := kube.Parse(stored.Manifest)
		if err != nil {
			return nil, err
		}
		declared := &hook{Hook: stored}
		for _, o := range objects {
			declared.objects = append(declared.objects, &apply.Transition{Desired: o})
		}
		h.all, all = append(h.all, declared), append(all, objects...)
	}
	slices.SortStableFunc(h.all, func(a, b *hook) int { return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name)) })
	if len(all) == 0 {
		return h, nil
	}
	earlier, ran, err := s.storedHookObjects(ctx)
	if err == nil {
		_, err = s.client.Discovery.Scope(ctx, s.namespace, slices.Concat(all, earlier)...)
	}
	h.earlier, h.ran = kube.ByID(earlier), kube.ByID(ran)
	return h, err
}

// storedHookObjects returns the hooks' objects of the revisions in effect, and those among them that have run. The
// deployed revision's come last, so that they win in an index.
func (s State) storedHookObjects(ctx context.Context) (objects, ran []kube.Object, err error) {
	for _, rev := range slices.Backward(s.history.InEffect()) {
		rec, err := s.store.Load(ctx, rev)
		if err != nil {
			return nil, nil, err
		}
		for _, stored := range rec.Hooks {
			parsed, _ := kube.Parse(stored.Manifest) // What does not parse never ran.
			objects = append(objects, parsed...)
			if !stored.LastRun.StartedAt.IsZero() {
				ran = append(ran, parsed...)
			}
		}
	}
	return objects, ran, nil
}

func (h *hooks) of(event string) []*hook {
	return slices.DeleteFunc(slices.Clone(h.all), func(each *hook) bool {
		return !slices.Contains(h.events, event) || !slices.Contains(each.Events, event)
	})
}

func (h *hooks) transitions() (all []*apply.Transition) {
	for _, each := range h.all {
		all = append(all, each.objects...)
	}
	return all
}

// set returns hooks' objects for planning or writing. They get no owner's marks, as in Helm.
func (h *hooks) set(transitions ...*apply.Transition) *apply.Set {
	set := apply.NewSet(h.release.client, apply.Options{Namespace: h.release.namespace, Timeout: h.options.timeout()}, nil, nil)
	set.Transitions = transitions
	return set
}

func (h *hooks) objects() []kube.Object {
	return h.set(h.transitions()...).Objects((*apply.Transition).Subject)
}

// observe reads what is there under the hooks' names.
func (h *hooks) observe(ctx context.Context) error {
	named := slices.DeleteFunc(h.objects(), func(o kube.Object) bool { return o.Name() == "" })
	read, err := h.release.client.Reader.GetAll(ctx, named, "")
	read = slices.DeleteFunc(read, func(o kube.Object) bool { return o == nil })
	kube.ConcealSecrets(h.release.task, slices.Concat(named, read)...)
	h.live = kube.ByID(read)
	return err
}

// isOwn reports whether live is what an earlier run of this release's hook left. Helm puts no owner on
// a hook, and leaves it when the release is removed, so it is told by what the chart itself declares.
func (h *hooks) isOwn(desired, live kube.Object) bool {
	if live.Annotation(hookAnnotation) == "" || h.release.owner().IsAnothers(live) {
		return false
	}
	for _, label := range []string{"app.kubernetes.io/instance", "release"} {
		if instance := live.Text("metadata", "labels", label); instance != "" && desired.Text("metadata", "labels", label) != "" {
			return instance == desired.Text("metadata", "labels", label)
		}
	}
	return h.earlier[desired.ID()] != nil || apply.Holds(live, desired)
}

// displaced returns the object of someone else's that running a hook would delete, or nil.
func (h *hooks) displaced(each *hook, t *apply.Transition) kube.Object {
	if live := h.live[t.Desired.ID()]; live != nil && each.isDeletedAt(deleteBeforeCreation) && !h.isOwn(t.Desired, live) {
		return live
	}
	return nil
}

func (h *hooks) foreign() (objects []kube.Object) {
	for _, each := range h.all {
		for _, t := range each.objects {
			if live := h.displaced(each, t); live != nil {
				objects = append(objects, live)
			}
		}
	}
	return objects
}

// changes lists the hooks' objects. Each is made anew, so it is an addition, unless it differs from the
// release's earlier hook of that name, or takes the place of someone else's object.
func (h *hooks) changes() (changes []moduleutil.Change) {
	for _, each := range h.all {
		for _, t := range each.objects {
			change, desired := h.set().Heading(t), apply.Content(t.Desired)
			change.Action, change.Fields = moduleutil.Add, t.Present(moduleutil.Compare("", nil, desired))
			change.Grants = t.Grants(h.ran[t.Desired.ID()], t.Desired)
			if live := h.displaced(each, t); live != nil {
				change.Action, change.Fields = moduleutil.Replace, t.Present(moduleutil.Compare("", apply.Content(live), desired))
				change.Version = &moduleutil.Version{ID: live.UID()}
			} else if earlier := h.earlier[t.Desired.ID()]; earlier != nil && t.Desired.Name() != "" && !h.release.last.IsPlanned() {
				if fields := t.Present(moduleutil.Compare("", apply.Content(earlier), desired)); len(fields) > 0 {
					change.Action, change.Fields = moduleutil.Modify, fields
				}
			}
			changes = append(changes, change)
		}
	}
	return withStays(changes, isHook)
}

// markRuns sets Runs on each change that has the kind and name of a Job or Pod among the hooks.
func (h *hooks) markRuns(changes []moduleutil.Change) {
	for _, t := range h.transitions() {
		hook := h.set().Heading(t)
		for i, change := range changes {
			if change.Kind == hook.Kind && change.Name == hook.Name && (hook.Kind == "Job" || hook.Kind == "Pod") {
				changes[i].Runs = true
			}
		}
	}
}

// settings tell which of the changes are hooks, and when they run.
func (h *hooks) settings() (fields []moduleutil.Field) {
	for _, event := range h.events {
		var names []string
		for _, each := range h.of(event) {
			for _, t := range each.objects {
				heading := h.set().Heading(t)
				names = append(names, heading.Kind+"/"+heading.Name)
			}
		}
		if names != nil {
			fields = append(fields, moduleutil.Field{Path: "hooks." + event, After: names})
		}
	}
	return fields
}
