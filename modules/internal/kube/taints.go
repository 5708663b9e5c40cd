package kube

import "maps"

// A node's taints are one value to the API server, but users and controllers each keep their own in it. So plans and undos
// tell them apart by key and effect.

// WithNamedTaints returns a copy of a node in which each taint has a name, such as gpu:NoSchedule. It returns any other
// object as it is.
func (o Object) WithNamedTaints() Object {
	return o.withTaints(func(taint Object) { taint["name"] = taint.Text("key") + ":" + taint.Text("effect") })
}

// WithoutTaintNames is the reverse of [Object.WithNamedTaints].
func (o Object) WithoutTaintNames() Object {
	return o.withTaints(func(taint Object) { delete(taint, "name") })
}

func (o Object) withTaints(change func(taint Object)) Object {
	if o.GroupKind() != "Node" {
		return o
	}
	o = o.Clone()
	for _, taint := range o.Items("spec", "taints") {
		change(taint)
	}
	return o
}

// WithoutTaints returns a shallow copy of a node without its taints, and any other object as it is.
func (o Object) WithoutTaints() Object {
	spec, hasSpec := o["spec"].(map[string]any)
	if !hasSpec || o.GroupKind() != "Node" {
		return o
	}
	o, spec = maps.Clone(o), maps.Clone(spec)
	delete(spec, "taints")
	o["spec"] = spec
	return o
}
