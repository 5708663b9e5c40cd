package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
)

// A dry run is judged against the cluster as it is, and the real write comes after others. This file tells which of
// those may lift a refusal: the writes to what the server consults about that object. It goes by the refusal's status
// and causes, and never by its message.

// An earlierWrite comes before the write that was refused.
type earlierWrite struct {
	// subject identifies the object. next is what it becomes, and is nil for a removal.
	subject, next kube.Object
}

// A refusal is the server's answer to the dry run of one object.
type refusal struct {
	// object is as the write would leave it.
	object kube.Object
	answer error
	// isBarred tells that the user may not make the write, so that the object itself was not judged.
	isBarred bool
	cluster  *storedObjects
}

const (
	rbacGroup     = "rbac.authorization.k8s.io"
	priorityClass = "PriorityClass.scheduling.k8s.io"
)

// A reference is a field by which an object names another that the server looks up.
type reference struct {
	from, to string
	path     []string
}

var references = []reference{
	{"Pod", "ServiceAccount", []string{"spec", "serviceAccountName"}},
	{"Pod", "ServiceAccount", []string{"spec", "serviceAccount"}},
	{"Pod", "PriorityClass", []string{"spec", "priorityClassName"}},
	{"Pod", "RuntimeClass", []string{"spec", "runtimeClassName"}},
	{"PersistentVolumeClaim", "StorageClass", []string{"spec", "storageClassName"}},
	{"Ingress", "IngressClass", []string{"spec", "ingressClassName"}},
	{"RoleBinding", "Role", []string{"roleRef", "name"}},
	{"RoleBinding", "ClusterRole", []string{"roleRef", "name"}},
	{"ClusterRoleBinding", "ClusterRole", []string{"roleRef", "name"}},
}

// defaultClasses maps each kind of class to the kinds that depend on which one is the default.
var defaultClasses = map[string][]string{
	"PriorityClass": {"PriorityClass", "Pod"},
	"StorageClass":  {"PersistentVolumeClaim"},
	"IngressClass":  {"Ingress"},
}

// mayBeLiftedBy reports whether the server may answer otherwise after the write.
func (r refusal) mayBeLiftedBy(ctx context.Context, w earlierWrite) bool {
	isForbidden := apierrors.IsForbidden(r.answer)
	switch {
	case r.isBarred:
		return r.mayGainRights(ctx, w)
	case w.next.Defines(r.object), r.isMutatedBy(ctx, w), r.isLimitedBy(w):
		return true
	case isAboutAddress(r.answer):
		return r.gainsAddress(ctx, w)
	case kube.InvalidFields(r.answer) != nil: // The kind's own validation, which for a custom resource a webhook may do.
		return !IsBuiltIn(r.object) && r.losesValidator(ctx, w)
	case isForbidden && (r.changesDefault(ctx, w) || r.gainsQuota(ctx, w)):
		return true
	case isForbidden && r.object.GVK().Group == rbacGroup && r.mayGainRights(ctx, w): // One can only grant what one holds.
		return true
	}
	return r.refersTo(w) || r.losesValidator(ctx, w) || r.isRelabelled(ctx, w) || r.isConsulted(ctx, w)
}

// isNear reports whether the written object is cluster-wide, or in the namespace of the refused one.
func (r refusal) isNear(w earlierWrite) bool {
	return w.subject.Namespace() == "" || w.subject.Namespace() == r.object.Namespace()
}

// refersTo reports whether the write leaves an object that the refused one names, and that the server looks up.
func (r refusal) refersTo(w earlierWrite) bool {
	isDefaultAccount := r.object.GroupKind() == "Pod" && w.next.IsDefaultAccount() && r.object.Text("spec", "serviceAccountName") == ""
	isLookedUp := apierrors.IsForbidden(r.answer) || apierrors.IsNotFound(r.answer)
	return isLookedUp && r.isNear(w) && (isDefaultAccount || slices.ContainsFunc(references, func(ref reference) bool {
		return ref.from == r.object.Kind() && ref.to == w.next.Kind() && r.object.Text(ref.path...) == w.next.Name()
	}))
}

// mayGainRights is true of a binding, and of a role that may be bound already, by its name or by aggregation.
func (r refusal) mayGainRights(ctx context.Context, w earlierWrite) bool {
	if w.next.GVK().Group != rbacGroup || !r.isNear(w) {
		return false
	}
	return w.next.Kind() == "ClusterRole" || w.next["aggregationRule"] != nil || len(newGrants(r.cluster.get(ctx, w.subject), w.next)) > 0
}

func (r refusal) isLimitedBy(w earlierWrite) bool {
	isPod := r.object.GroupKind() == "Pod"
	return w.subject.GroupKind() == "LimitRange" && r.isNear(w) && (isPod || r.object.GroupKind() == "PersistentVolumeClaim") ||
		w.subject.Kind() == "SecurityContextConstraints" && isPod
}

func (r refusal) changesDefault(ctx context.Context, w earlierWrite) bool {
	if !slices.Contains(defaultClasses[w.subject.Kind()], r.object.Kind()) {
		return false
	}
	wasDefault := isDefaultClass(r.cluster.get(ctx, w.subject))
	if r.object.GroupKind() == priorityClass { // There can only be one.
		return wasDefault && !isDefaultClass(w.next)
	}
	return wasDefault != isDefaultClass(w.next)
}

func isDefaultClass(class kube.Object) bool {
	return class["globalDefault"] == true || class.Annotation(strings.ToLower(class.Kind())+".kubernetes.io/is-default-class") == "true"
}

// gainsQuota reports whether the write changes a quota of the namespace, or may free some of one.
func (r refusal) gainsQuota(ctx context.Context, w earlierWrite) bool {
	kind, namespace := w.subject.GroupKind(), r.object.Namespace()
	if namespace == "" || w.subject.Namespace() != namespace {
		return false
	}
	isAlike := kind == r.object.GroupKind()
	mayShrink := isAlike && (kind == "Service" || kind == "Pod") || r.object.GroupKind() == "Pod" && kube.MakesPods(kind)
	if kind != "ResourceQuota" && !mayShrink && (!isAlike || w.next != nil) {
		return false
	}
	quotas, isKnown := r.cluster.list(ctx, kube.New("v1", "ResourceQuota", namespace, ""))
	return (len(quotas) > 0 || !isKnown) && (w.next == nil || r.cluster.get(ctx, w.subject) != nil)
}

// isRelabelled reports whether the write changes the labels or annotations of the object's namespace. Pod security
// goes by those, and so may a policy or a webhook.
func (r refusal) isRelabelled(ctx context.Context, w earlierWrite) bool {
	if w.next.GroupKind() != "Namespace" || w.next.Name() != r.object.Namespace() {
		return false
	}
	stored := r.cluster.get(ctx, w.subject)
	differs := func(section string) bool {
		return !maps.Equal(stored.Texts("metadata", section), w.next.Texts("metadata", section))
	}
	if !differs("labels") && !differs("annotations") {
		return false
	}
	return r.object.GroupKind() == "Pod" || len(r.judges(ctx)) > 0 || !r.knowsJudges(ctx)
}

// isAboutAddress reports whether a Service was refused for nothing but its node ports or cluster IPs.
func isAboutAddress(answer error) bool {
	fields := kube.InvalidFields(answer)
	return fields != nil && !slices.ContainsFunc(fields, func(field string) bool {
		return !strings.HasSuffix(strings.ToLower(field), "nodeport") && !strings.HasPrefix(field, "spec.clusterIP")
	})
}

// gainsAddress reports whether the write makes a Service give up an address that the refused one asks for, or changes
// the range that cluster IPs come from.
func (r refusal) gainsAddress(ctx context.Context, w earlierWrite) bool {
	if w.subject.GroupKind() != "Service" {
		return w.next.Kind() == "ServiceCIDR"
	}
	held, kept := addressesOf(r.cluster.get(ctx, w.subject)), addressesOf(w.next)
	return slices.ContainsFunc(addressesOf(r.object), func(address string) bool {
		return slices.Contains(held, address) && !slices.Contains(kept, address)
	})
}

// addressesOf returns the cluster IPs and node ports that a Service names, and that its type lets it keep.
func addressesOf(service kube.Object) (addresses []string) {
	kind := cmp.Or(service.Text("spec", "type"), "ClusterIP")
	if service.GroupKind() != "Service" || kind == "ExternalName" {
		return nil
	}
	values, _ := service.At("spec", "clusterIPs").([]any)
	values = append(slices.Clone(values), service.At("spec", "clusterIP"))
	if kind == "LoadBalancer" && service.Text("spec", "externalTrafficPolicy") == "Local" {
		values = append(values, service.At("spec", "healthCheckNodePort"))
	}
	for _, port := range service.Items("spec", "ports") {
		if kind != "ClusterIP" {
			values = append(values, port["nodePort"])
		}
	}
	for _, value := range values {
		if !isZero(value) && value != "None" {
			addresses = append(addresses, fmt.Sprint(value))
		}
	}
	return addresses
}

// TakesTurn reports whether o asks for something that only one object can have. Another may have to give that up first,
// so o is not written at the same time as those before it.
func TakesTurn(o kube.Object) bool {
	return o.GroupKind() == priorityClass && isDefaultClass(o) || addressesOf(o) != nil
}
