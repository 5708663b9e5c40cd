package kube

import (
	"cmp"
	"fmt"

	"gantry.deploy/moduleutil"
)

// WithAssigned returns a copy of o for a task's result. In a plan run, the copy has a placeholder for each
// value that the server has yet to assign, such as a cluster IP. In an apply, the assigned values are
// recorded, so that later tasks can be checked against them. isPlanned means that o is as a task would write
// it, and was not read from the cluster.
func WithAssigned(task *moduleutil.Task, o Object, isPlanned bool) Object {
	if o == nil || !task.Guarded() {
		return o
	}
	o = o.Clone()
	a := assigner{task, assigneeOf(o), isPlanned && task.ShowsUnknowns()}
	metadata, _ := o["metadata"].(map[string]any)
	spec, _ := o["spec"].(map[string]any)
	if o.Text("metadata", "generateName") != "" {
		a.field(metadata, "name", "name")
	}
	a.field(metadata, "uid", "UID")
	switch kind, serviceType := o.GroupKind(), o.Text("spec", "type"); {
	case kind == "PersistentVolumeClaim":
		a.field(spec, "volumeName", "volume")
	case kind == "Ingress.networking.k8s.io":
		a.loadBalancer(o)
	case kind == "Service" && serviceType != "ExternalName" && spec != nil:
		a.field(spec, "clusterIP", "cluster IP")
		if a.isPending && spec["clusterIPs"] == nil {
			spec["clusterIPs"] = []any{spec["clusterIP"]}
		}
		for _, port := range o.Items("spec", "ports") {
			if serviceType == "NodePort" || serviceType == "LoadBalancer" && spec["allocateLoadBalancerNodePorts"] != false {
				a.field(port, "nodePort", fmt.Sprintf("node port for %v/%s", port["port"], cmp.Or(port.Text("protocol"), "TCP")))
			}
		}
		if serviceType == "LoadBalancer" {
			a.loadBalancer(o)
		}
	}
	return o
}

// WithoutMadeUp returns the reply to a dry run without the node ports and cluster IPs that are in none of the
// known states of the object. The server allocated those for the dry run only, and the real write will get
// others.
func WithoutMadeUp(reply Object, known ...Object) Object {
	if reply.GroupKind() != "Service" {
		return reply
	}
	isKnown := map[string]bool{}
	for _, o := range known {
		isKnown[o.Text("spec", "clusterIP")] = true
		for _, port := range o.Items("spec", "ports") {
			isKnown[fmt.Sprint(port["nodePort"])] = true
		}
	}
	reply = reply.Clone()
	if spec, _ := reply["spec"].(map[string]any); !isKnown[reply.Text("spec", "clusterIP")] {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	for _, port := range reply.Items("spec", "ports") {
		if !isKnown[fmt.Sprint(port["nodePort"])] {
			delete(port, "nodePort")
		}
	}
	return reply
}

// assigneeOf names an object alike before and after the server has completed its name.
func assigneeOf(o Object) string {
	name := cmp.Or(o.Text("metadata", "generateName"), o.Name())
	if o.Namespace() != "" {
		name = o.Namespace() + "/" + name
	}
	return o.Kind() + " " + name
}

// An assigner records the values that the server has assigned to one object, or fills in their placeholders.
type assigner struct {
	task     *moduleutil.Task
	assignee string
	// isPending tells that a missing value is yet to come, and gets a placeholder.
	isPending bool
}

func (a assigner) field(fields map[string]any, key, what string) {
	if value := fields[key]; value != nil && value != "" {
		a.task.Assigned(a.assignee+", "+what, fmt.Sprint(value))
	} else if a.isPending && fields != nil {
		fields[key] = a.task.Unassigned(a.assignee + ", " + what)
	}
}

// loadBalancer gives ip and hostname one placeholder, since a plan cannot tell which of them will be set.
func (a assigner) loadBalancer(o Object) {
	path := []string{"status", "loadBalancer", "ingress"}
	a.isPending = a.isPending && len(o.Items(path...)) == 0
	if a.isPending {
		o.Set([]any{map[string]any{}}, path...)
	}
	for _, balancer := range o.Items(path...) {
		a.field(balancer, "ip", "address")
		a.field(balancer, "hostname", "address")
	}
}

// text is [assigner.field] for a field of an [Endpoint].
func (a assigner) text(value *string, what string) *string {
	if value != nil {
		a.task.Assigned(a.assignee+", "+what, *value)
	} else if a.isPending {
		return new(a.task.Unassigned(a.assignee + ", " + what))
	}
	return value
}

// port is [assigner.text] for a port's number, which is 0 if there is none.
func (a assigner) port(number int32, what string) any {
	if number != 0 {
		a.task.Assigned(a.assignee+", "+what, fmt.Sprint(number))
		return number
	} else if a.isPending {
		return a.task.Unassigned(a.assignee + ", " + what)
	}
	return nil
}

// IsDefaultAccount reports whether o is the ServiceAccount that Kubernetes creates in every namespace, a
// moment after the namespace itself. A task that declares it therefore modifies it, even if it does not exist
// yet.
func (o Object) IsDefaultAccount() bool {
	return o.GroupKind() == "ServiceAccount" && o.Name() == "default"
}
