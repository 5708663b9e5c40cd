package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/modules/internal/util/parallel"
)

// An Endpoint is one port of a Service or one rule of an Ingress.
type Endpoint struct {
	// `Service` or `Ingress`.
	Kind string `json:"kind"`
	// The object's name.
	Name string `json:"name"`
	// The object's namespace.
	Namespace string `json:"namespace"`
	// The Service's type, such as `LoadBalancer`, or `Ingress`.
	Type string `json:"type"`
	// The port's name; null if it has none.
	PortName *string `json:"port_name"`
	// `TCP`, `UDP` or `SCTP`.
	Protocol string `json:"protocol"`
	// The Service's port. For an Ingress, 443 if the rule's host has TLS and else 80.
	Port int32 `json:"port"`
	// The number or name of the port that traffic goes on to.
	TargetPort any `json:"target_port"`
	// The number of the port on every node; null if there is none.
	NodePort any `json:"node_port"`
	// The host that an Ingress rule is for; null if there is none.
	Host *string `json:"host"`
	// Where a client outside the cluster connects: the load balancer, else an external IP, else a
	// ready node. Null if there is none.
	Address *string `json:"address"`
	// The number of the port to use with `address`; null if there is no address.
	PublicPort any `json:"public_port"`
	// The URL for a client outside the cluster, where the port's `appProtocol`, name or number tells
	// the scheme; else null. That of an Ingress has the rule's host and first path.
	URL *string `json:"url"`
}

var defaultPorts = map[string]int32{"http": 80, "https": 443}

var endpointKinds = []Object{New("v1", "Service", "", ""), New("networking.k8s.io/v1", "Ingress", "", "")}

// ListExposed returns the Services and Ingresses that match a label selector, for [Reader.Endpoints]. A kind
// that cannot be listed is left out.
func (r *Reader) ListExposed(ctx context.Context, namespace, selector string) []Object {
	lists, _ := parallel.Map(ctx, Concurrency, endpointKinds, func(ctx context.Context, kind Object) ([]Object, error) {
		found, _ := r.List(ctx, Query{Like: New(kind.Text("apiVersion"), kind.Kind(), namespace, ""), Labels: selector})
		return found, nil
	})
	return slices.Concat(lists...)
}

// Endpoints returns the endpoints of the Services and Ingresses that a manifest declares. It reads the live
// objects that are not among known, and passes selector to [Reader.GetAll]. Endpoints only enrich a result, so
// a failed read is a warning.
func (r *Reader) Endpoints(ctx context.Context, manifest, namespace, selector string, known []Object) []Endpoint {
	nodeAddress := sync.OnceValue(func() string {
		nodes, err := r.List(ctx, Query{Like: New("v1", "Node", "", "")})
		if err != nil {
			r.Task().Warnf("Node ports have no address in endpoints, since the nodes cannot be listed: %v", err)
		}
		return readyNodeAddress(nodes)
	})
	var declared []Object
	for _, kind := range endpointKinds {
		declared = append(declared, objectsLike(kind, manifest, namespace)...)
	}
	live := ByID(known)
	read, err := r.GetAll(ctx, slices.DeleteFunc(slices.Clone(declared), func(o Object) bool { return live[o.ID()] != nil }), selector)
	if err != nil {
		r.Task().Warnf("The endpoints are incomplete: %v", err)
	}
	maps.Copy(live, ByID(read))

	endpoints := []Endpoint{}
	for _, o := range declared {
		switch o := live[o.ID()]; {
		case o.IsPlanned() && !r.Task().ShowsUnknowns():
		case o.Kind() == "Service":
			endpoints = append(endpoints, serviceEndpoints(As[corev1.Service](o), nodeAddress, assigner{r.Task(), assigneeOf(o), o.IsPlanned()})...)
		case o.Kind() == "Ingress":
			endpoints = append(endpoints, ingressEndpoints(As[networkingv1.Ingress](o), assigner{r.Task(), assigneeOf(o), o.IsPlanned()})...)
		}
	}
	return endpoints
}

// objectsLike names the manifest's objects of one kind. It parses no document that cannot hold one.
func objectsLike(like Object, manifest, namespace string) []Object {
	var found []Object
	for _, document := range Documents(manifest) {
		if !strings.Contains(document, like.Kind()) {
			continue
		}
		objects, _ := Parse(document) // What does not parse was never applied.
		for _, o := range objects {
			if o.GroupKind() == like.GroupKind() {
				found = append(found, New(like.Text("apiVersion"), o.Kind(), cmp.Or(o.Namespace(), namespace), o.Name()))
			}
		}
	}
	return found
}

func serviceEndpoints(service *corev1.Service, nodeAddress func() string, a assigner) []Endpoint {
	isBalanced := service.Spec.Type == corev1.ServiceTypeLoadBalancer
	a.isPending = a.isPending && (isBalanced || service.Spec.Type == corev1.ServiceTypeNodePort)
	var external string
	if balancers := service.Status.LoadBalancer.Ingress; len(balancers) > 0 {
		external = cmp.Or(balancers[0].IP, balancers[0].Hostname)
	}
	external = cmp.Or(external, cmp.Or(service.Spec.ExternalIPs...))
	var endpoints []Endpoint
	for _, port := range service.Spec.Ports {
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP) // A planned Service lacks the server's defaults.
		e := Endpoint{
			Kind: "Service", Name: service.Name, Namespace: service.Namespace, Type: string(cmp.Or(service.Spec.Type, corev1.ServiceTypeClusterIP)),
			PortName: optional.NonZero(port.Name), Protocol: string(port.Protocol), Port: port.Port,
			TargetPort: cmp.Or(port.TargetPort, intstr.FromInt32(port.Port)),
		}
		var publicPort int32
		if external != "" {
			e.Address, publicPort = &external, port.Port
		} else if port.NodePort != 0 && (!a.isPending || !isBalanced) && nodeAddress() != "" {
			e.Address, publicPort = optional.NonZero(nodeAddress()), port.NodePort
		}
		if scheme := schemeOf(port); scheme != "" && e.Address != nil {
			e.URL = optional.NonZero(origin(scheme, *e.Address, publicPort))
		}
		e.PublicPort = a.port(publicPort, fmt.Sprintf("public port for %d/%s", port.Port, port.Protocol))
		if port.NodePort != 0 || ptr.Deref(service.Spec.AllocateLoadBalancerNodePorts, true) {
			e.NodePort = a.port(port.NodePort, fmt.Sprintf("node port for %d/%s", port.Port, port.Protocol))
		}
		e.Address = a.text(e.Address, "address")
		if schemeOf(port) != "" {
			e.URL = a.text(e.URL, fmt.Sprintf("URL of port %d", port.Port))
		}
		endpoints = append(endpoints, e)
	}
	return endpoints
}

func schemeOf(port corev1.ServicePort) string {
	if port.Protocol != corev1.ProtocolTCP {
		return ""
	}
	named, _, _ := strings.Cut(port.Name, "-")
	if declared := strings.ToLower(ptr.Deref(port.AppProtocol, named)); defaultPorts[declared] != 0 {
		return declared
	}
	for scheme, number := range defaultPorts {
		if port.Port == number && port.AppProtocol == nil {
			return scheme
		}
	}
	return ""
}

func ingressEndpoints(ingress *networkingv1.Ingress, a assigner) []Endpoint {
	rules := ingress.Spec.Rules
	if len(rules) == 0 {
		rules = []networkingv1.IngressRule{{}} // The default backend takes every host.
	}
	var endpoints []Endpoint
	for _, rule := range rules {
		scheme := "http"
		if slices.ContainsFunc(ingress.Spec.TLS, func(tls networkingv1.IngressTLS) bool { return covers(tls.Hosts, rule.Host) }) {
			scheme = "https"
		}
		e := Endpoint{
			Kind: "Ingress", Name: ingress.Name, Namespace: ingress.Namespace, Type: "Ingress",
			PortName: &scheme, Protocol: string(corev1.ProtocolTCP), Port: defaultPorts[scheme], Host: optional.NonZero(rule.Host),
		}
		backend, path := ingress.Spec.DefaultBackend, ""
		if rule.HTTP != nil && len(rule.HTTP.Paths) > 0 {
			backend, path = &rule.HTTP.Paths[0].Backend, rule.HTTP.Paths[0].Path
		}
		if backend != nil && backend.Service != nil {
			e.TargetPort = intstr.Parse(cmp.Or(backend.Service.Port.Name, strconv.Itoa(int(backend.Service.Port.Number))))
		}
		if balancers := ingress.Status.LoadBalancer.Ingress; len(balancers) > 0 {
			e.Address = optional.NonZero(cmp.Or(balancers[0].IP, balancers[0].Hostname))
		}
		if path == "/" || strings.ContainsAny(path, "*()[]|$") {
			path = "" // A pattern is no address.
		}
		if host := cmp.Or(rule.Host, ptr.Deref(e.Address, "")); host != "" && !strings.HasPrefix(host, "*") {
			e.URL = optional.NonZero(origin(scheme, host, e.Port) + path)
		}
		e.Address = a.text(e.Address, "address")
		if rule.Host == "" {
			e.URL = a.text(e.URL, "URL of "+cmp.Or(path, "/"))
		}
		if e.Address != nil {
			e.PublicPort = e.Port
		}
		endpoints = append(endpoints, e)
	}
	return endpoints
}

func covers(certified []string, host string) bool {
	_, parent, _ := strings.Cut(host, ".")
	return len(certified) == 0 || slices.Contains(certified, host) || slices.Contains(certified, "*."+parent)
}

func readyNodeAddress(nodes []Object) string {
	for _, wanted := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeExternalDNS, corev1.NodeInternalIP} {
		for _, node := range nodes {
			if !node.Is("Ready") {
				continue
			}
			for _, address := range As[corev1.Node](node).Status.Addresses {
				if address.Type == wanted {
					return address.Address
				}
			}
		}
	}
	return ""
}

func origin(scheme, host string, port int32) string {
	address := net.JoinHostPort(host, strconv.Itoa(int(port)))
	return scheme + "://" + strings.TrimSuffix(address, ":"+strconv.Itoa(int(defaultPorts[scheme])))
}
