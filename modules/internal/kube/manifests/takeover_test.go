package manifests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func TestWhoElseApplied(t *testing.T) {
	const (
		update, apply  = "operation: Update, time: '2026-02'", "operation: Apply, time: '2026-02'"
		data, finalize = "{f:data: {f:a: {}}}", "{f:metadata: {f:finalizers: {v:a: {}}}}"
	)
	owning := func(section, key string) string { return fmt.Sprintf("{f:metadata: {f:%s: {f:%s: {}}}}", section, key) }
	lastApplied := owning("annotations", kube.LastAppliedAnnotation)
	for _, c := range []struct {
		manager, write, fields string
		isTaken                bool
	}{
		{"argocd-controller", update, lastApplied, true},
		{"argocd-controller", update, owning("annotations", "argocd.argoproj.io/tracking-id"), true},
		{"argocd-controller", update, owning("labels", "app.kubernetes.io/instance"), true},
		{"any-tool", update, owning("annotations", "any.example/definition"), true},
		{"Terraform", apply, data, true},
		{"Terraform", "operation: Apply", data, true},
		{"kubectl-client-side-apply", update, lastApplied, true},
		{"kubectl-client-side-apply", "operation: Update, time: '2025-12'", lastApplied, false},
		{"kubectl-edit", update, data, false},
		{"kubectl-label", update, owning("labels", "app.kubernetes.io/instance"), false},
		{"any-tool", update, owning("annotations", "note"), false},
		{"an-operator", apply, finalize, false},
		{"an-autoscaler", apply + ", subresource: scale", data, false},
	} {
		live, err := kube.Parse(fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata:
  name: old
  resourceVersion: "1"
  annotations:
    %s: "{}"
    argocd.argoproj.io/tracking-id: "shop:/ConfigMap:home/old"
    any.example/definition: '{"kind": "ConfigMap", "metadata": {"name": "old"}}'
    note: an old one
  managedFields:
  - {manager: us, operation: Update, time: "2026-01"}
  - {manager: %s, %s, fieldsV1: %s}
`, kube.LastAppliedAnnotation, c.manager, c.write, c.fields))
		require.NoError(t, err)
		assert.Equal(t, c.isTaken, whoElseApplied(live[0], "us") != "", "%+v", c)
	}
}
