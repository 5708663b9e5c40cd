package kube

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"gantry.deploy/moduleutil"
)

func TestEndpoints(t *testing.T) {
	const (
		paths    = "{paths: [{path: /shop, backend: {service: {name: inner, port: {number: 80}}}}]}"
		services = "apiVersion: v1, kind: Service, "
	)
	nodes, err := Parse(`
{apiVersion: v1, kind: Node, status: {conditions: [{type: Ready, status: 'False'}], addresses: [{type: ExternalIP, address: 192.0.2.1}]}}
---
{apiVersion: v1, kind: Node, status: {conditions: [{type: Ready, status: 'True'}],
  addresses: [{type: InternalIP, address: 10.0.0.1}, {type: ExternalIP, address: 192.0.2.2}]}}`)
	require.NoError(t, err)
	// Each endpoint is given as its port, address, public port and URL.
	for object, want := range map[string]string{
		services + "spec: {ports: [{port: 80, targetPort: web}]}": `[[80, null, null, null]]`,
		services + `spec: {type: LoadBalancer, ports: [{name: a, port: 80}, {name: b, port: 8080}]},
			status: {loadBalancer: {ingress: [{ip: '2001:db8::1'}]}}`: `[[80, "2001:db8::1", 80, "http://[2001:db8::1]"], [8080, "2001:db8::1", 8080, null]]`,
		services + "spec: {externalIPs: [192.0.2.9], ports: [{name: https-admin, port: 8443}]}":      `[[8443, "192.0.2.9", 8443, "https://192.0.2.9:8443"]]`,
		services + "spec: {type: NodePort, ports: [{port: 81, nodePort: 30081, appProtocol: http}]}": `[[81, "192.0.2.2", 30081, "http://192.0.2.2:30081"]]`,
		`apiVersion: networking.k8s.io/v1, kind: Ingress, status: {loadBalancer: {ingress: [{ip: 192.0.2.7}]}},
			spec: {tls: [{hosts: ['*.example.com']}], rules: [{host: a.example.com, http: ` + paths + "}, {http: " + paths + "}]}": `[
			[443, "192.0.2.7", 443, "https://a.example.com/shop"], [80, "192.0.2.7", 80, "http://192.0.2.7/shop"]]`,
	} {
		var rows [][]any
		for _, e := range endpointsOf(t, object, nodes) {
			rows = append(rows, []any{e.Port, e.Address, e.PublicPort, e.URL})
		}
		got, _ := json.Marshal(rows)
		assert.JSONEq(t, want, string(got), object)
	}
}

func TestAnEndpointHasEveryKey(t *testing.T) {
	got, _ := json.Marshal(endpointsOf(t, "apiVersion: v1, kind: Service, spec: {ports: [{port: 80, targetPort: web}]}", nil))
	assert.JSONEq(t, `[{"kind": "Service", "name": "a", "namespace": "home", "type": "ClusterIP", "protocol": "TCP", "port": 80,
		"port_name": null, "target_port": "web", "node_port": null, "host": null, "address": null, "public_port": null, "url": null}]`, string(got))
}

func endpointsOf(t *testing.T, fields string, nodes []Object) []Endpoint {
	objects, err := Parse("{metadata: {name: a, namespace: home}, " + strings.ReplaceAll(fields, "\t", " ") + "}")
	require.NoError(t, err)
	a := assigner{task: new(moduleutil.Task)}
	if objects[0].Kind() == "Ingress" {
		return ingressEndpoints(As[networkingv1.Ingress](objects[0]), a)
	}
	return serviceEndpoints(As[corev1.Service](objects[0]), func() string { return readyNodeAddress(nodes) }, a)
}
