package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPrunedPaths(t *testing.T) {
	const keeps = "x-kubernetes-preserve-unknown-fields: true"
	for _, c := range []struct {
		schema, spec string
		want         []string
	}{
		{"{type: array, " + keeps + ", items: {type: object}}", "[{a: 1}]", nil},
		{"{type: array, items: {type: object}}", "[{a: 1}]", []string{"spec[0].a"}},
		{"{type: object, " + keeps + ", properties: {a: {type: object}}}", "{a: {b: 1}, c: 1}", []string{"spec.a.b"}},
		{"{type: object, additionalProperties: {type: object}}", "{a: {b: 1}}", []string{"spec.a.b"}},
		{"{type: object, x-kubernetes-embedded-resource: true}", "{kind: A, metadata: {name: a}, b: 1}", []string{"spec.b"}},
	} {
		definition := parseOne(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
spec: {versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: `+c.schema+`}}}}]}}`)
		widget := parseOne(t, "{apiVersion: a.example/v1, kind: Widget, metadata: {name: a}, spec: "+c.spec+"}")
		given := widget.Clone()
		assert.Equal(t, c.want, prunedPaths(widget, definition), c.schema)
		assert.Equal(t, given, widget)
	}
}
