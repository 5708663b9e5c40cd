package apply

import (
	"context"
	"slices"
	"strings"
	"sync"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/tree"
)

// This file is the part of lift.go that knows admission policies and webhooks.

const admissionGroup = "admissionregistration.k8s.io"

// isMutatedBy reports whether the write changes what a mutating policy or webhook does to the object. That may mend any fault.
func (r refusal) isMutatedBy(ctx context.Context, w earlierWrite) bool {
	if w.subject.GVK().Group != admissionGroup || !strings.HasPrefix(w.subject.Kind(), "Mutating") {
		return false
	}
	return strings.HasSuffix(w.subject.Kind(), "Binding") || r.isJudgedBy(ctx, w.next) || r.isJudgedBy(ctx, r.cluster.get(ctx, w.subject))
}

// losesValidator reports whether the write changes or removes a validating policy or webhook that judges the object. One that
// is new can only refuse more.
func (r refusal) losesValidator(ctx context.Context, w earlierWrite) bool {
	if w.subject.GVK().Group != admissionGroup {
		return false
	}
	stored := r.cluster.get(ctx, w.subject)
	if policy := stored.Text("spec", "policyName"); policy != "" {
		return r.isJudgedBy(ctx, r.cluster.get(ctx, admissionObject(strings.TrimSuffix(stored.Kind(), "Binding"), policy)))
	}
	return r.isJudgedBy(ctx, stored)
}

// isConsulted reports whether a policy or a webhook that judges the object may go by the written one.
func (r refusal) isConsulted(ctx context.Context, w earlierWrite) bool {
	if !r.knowsJudges(ctx) {
		return !kube.NamesResource(r.answer) && r.mayInformWebhook(ctx, w, nil)
	}
	return slices.ContainsFunc(r.judges(ctx), func(judge kube.Object) bool {
		if judge["webhooks"] == nil {
			return r.isParameter(ctx, w, judge)
		}
		return r.mayInformWebhook(ctx, w, judge)
	})
}

func (r refusal) isParameter(ctx context.Context, w earlierWrite, policy kube.Object) bool {
	if policy.Text("spec", "paramKind", "kind") != w.subject.Kind() {
		return false
	}
	bindings, _ := r.cluster.list(ctx, admissionObject(policy.Kind()+"Binding", ""))
	return slices.ContainsFunc(bindings, func(binding kube.Object) bool {
		name := binding.Text("spec", "paramRef", "name") // Without one, it has a selector.
		return binding.Text("spec", "policyName") == policy.Name() && (name == "" || name == w.subject.Name())
	})
}

// mayInformWebhook is a guess, since a webhook may read anything. It is true of the webhook's own workload and settings, of a
// policy engine's rules, of an object that the refused one names, and of a rival that may give up what both ask for.
func (r refusal) mayInformWebhook(ctx context.Context, w earlierWrite, configuration kube.Object) bool {
	servesIt := func(webhook kube.Object) bool {
		namespace := webhook.Text("clientConfig", "service", "namespace")
		return namespace != "" && namespace == w.subject.Namespace()
	}
	isRule := builtIn(w.subject) == nil && (w.subject.Namespace() == "" || strings.Contains(w.subject.Kind(), "Policy"))
	isRival := w.subject.GroupKind() == r.object.GroupKind() && (w.next == nil || r.cluster.get(ctx, w.subject) != nil)
	return isRule || isRival || slices.ContainsFunc(configuration.Items("webhooks"), servesIt) || r.isNear(w) && names(r.object, w.next)
}

// names reports whether o has the name of another object as a value, outside its metadata.
func names(o, other kube.Object) (isFound bool) {
	content := Content(o)
	delete(content, "metadata")
	tree.Edit(map[string]any(content), func(text string) string {
		isFound = isFound || other != nil && text == other.Name()
		return text
	})
	return isFound
}

var judgeKinds = []string{"ValidatingAdmissionPolicy", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"}

// judges returns the policies and webhook configurations that judge the object, as far as the user may list them.
func (r refusal) judges(ctx context.Context) (judges []kube.Object) {
	for _, kind := range judgeKinds {
		listed, _ := r.cluster.list(ctx, admissionObject(kind, ""))
		judges = append(judges, listed...)
	}
	return slices.DeleteFunc(judges, func(judge kube.Object) bool { return !r.isJudgedBy(ctx, judge) })
}

// knowsJudges reports whether the user may list all policies and webhook configurations.
func (r refusal) knowsJudges(ctx context.Context) bool {
	return !slices.ContainsFunc(judgeKinds, func(kind string) bool {
		_, isKnown := r.cluster.list(ctx, admissionObject(kind, ""))
		return !isKnown
	})
}

// isJudgedBy reports whether a policy or a webhook configuration has a rule for the object's kind.
func (r refusal) isJudgedBy(ctx context.Context, judge kube.Object) bool {
	rules := judge.Items("spec", "matchConstraints", "resourceRules")
	for _, webhook := range judge.Items("webhooks") {
		rules = append(rules, webhook.Items("rules")...)
	}
	return slices.ContainsFunc(rules, func(rule kube.Object) bool {
		covers := func(key, value string) bool {
			listed, _ := rule[key].([]any)
			return slices.ContainsFunc(listed, func(item any) bool { return item == value || item == "*" || item == "*/*" })
		}
		return covers("apiGroups", r.object.GVK().Group) && covers("resources", r.cluster.reader.Discovery().Plural(ctx, r.object))
	})
}

func admissionObject(kind, name string) kube.Object {
	return kube.New(admissionGroup+"/v1", kind, "", name)
}

// storedObjects reads the cluster as a dry run has met it, each thing once. What cannot be read counts as absent.
type storedObjects struct {
	reader *kube.Reader
	// gets and lists hold a function for each [kube.ID] that has been asked for.
	gets, lists sync.Map
}

func (s *storedObjects) get(ctx context.Context, o kube.Object) kube.Object {
	read, _ := s.gets.LoadOrStore(o.ID(), sync.OnceValues(func() (kube.Object, error) { return s.reader.GetStored(ctx, o) }))
	stored, _ := read.(func() (kube.Object, error))()
	return stored
}

func (s *storedObjects) list(ctx context.Context, like kube.Object) (_ []kube.Object, isKnown bool) {
	read, _ := s.lists.LoadOrStore(like.ID(), sync.OnceValues(func() ([]kube.Object, error) {
		return s.reader.ListStored(ctx, kube.Query{Like: like})
	}))
	stored, err := read.(func() ([]kube.Object, error))()
	return stored, err == nil || kube.IsUnserved(err)
}
