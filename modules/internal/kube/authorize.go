package kube

import "context"

// Plural returns the name that RBAC and admission rules have for o's kind, such as deployments.
func (d *Discovery) Plural(ctx context.Context, o Object) string {
	found, _ := d.resource(ctx, kindOf(o)) // A kind that cannot be found fails the caller's next request.
	return found.plural
}

// Lacks reports whether the server says that the user may not use a verb on o, or on its subresource if one is given.
// It is false if the server does not tell.
func (w *Writer) Lacks(ctx context.Context, o Object, verb, subresource string) bool {
	attributes := map[string]any{
		"verb": verb, "group": o.GVK().Group, "resource": w.discovery.Plural(ctx, o), "subresource": subresource, "namespace": o.Namespace(),
	}
	if verb != "create" || subresource != "" { // A new object's name is not in its request's path.
		attributes["name"] = o.Name()
	}
	review := Object{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": map[string]any{"resourceAttributes": attributes}}
	reply, _ := w.DryRun(false).Create(ctx, review)
	return reply.At("status", "allowed") == false
}
