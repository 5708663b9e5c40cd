package dangers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestHoldsData(t *testing.T) {
	const claims = "apiVersion: apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{}]"
	for manifest, want := range map[string]bool{
		"apiVersion: v1, kind: PersistentVolumeClaim":                         true,
		"apiVersion: v1, kind: PersistentVolume":                              true,
		"apiVersion: v1, kind: Namespace":                                     true,
		"apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition": true,
		"apiVersion: example.test/v1, kind: Deployment":                       true,
		"apiVersion: example.test/v1, kind: Secret":                           true,
		"apiVersion: monitoring.coreos.com/v1, kind: Prometheus":              true,
		"apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor":          false,
		"apiVersion: apps/v1, kind: Deployment":                               false,
		"apiVersion: batch/v1, kind: Job":                                     false,
		"apiVersion: v1, kind: Service":                                       false,
		"apiVersion: v1, kind: Secret, data: {a: Yg==}":                       false,

		claims + "}": false,
		claims + ", persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}": true,

		"apiVersion: v1, kind: ConfigMap, metadata: {managedFields: [{manager: us, fieldsV1: {'f:data': {}}}]}":          false,
		"apiVersion: v1, kind: ConfigMap, metadata: {managedFields: [{manager: app, fieldsV1: {'f:metadata': {}}}]}":     false,
		"apiVersion: v1, kind: ConfigMap, metadata: {managedFields: [{manager: app, fieldsV1: {'f:binaryData': {}}}]}":   true,
		"apiVersion: v1, kind: Secret, metadata: {managedFields: [{manager: app, fieldsV1: {'f:data': {'f:key': {}}}}]}": true,
	} {
		var object map[string]any
		require.NoError(t, yaml.Unmarshal([]byte("{"+manifest+"}"), &object))
		assert.Equal(t, want, HoldsData(object, "us"), manifest)
	}
}
