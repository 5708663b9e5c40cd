package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatAnObjectRefersTo(t *testing.T) {
	for spec, want := range map[string][]Reference{
		"containers: [{name: a}]":                                               nil,
		"metadata: {labels: {secret: a}}, selector: {secret: a}":                nil,
		"data: {secretName: a}":                                                 nil,
		"serviceAccountName: a":                                                 {{"ServiceAccount", "a", "", false}},
		"imagePullSecrets: [{name: a}, {name: b}]":                              {{"Secret", "a", "", false}, {"Secret", "b", "", false}},
		"tls: [{secretName: a}]":                                                {{"Secret", "a", "", false}},
		"volumes: [{name: v, secret: {secretName: a, optional: true}}]":         {{"Secret", "a", "", true}},
		"volumes: [{name: v, csi: {nodePublishSecretRef: {name: a}}}]":          {{"Secret", "a", "", false}},
		"containers: [{envFrom: [{secretRef: {name: a, optional: true}}]}]":     {{"Secret", "a", "", true}},
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: a, key: k}}}]}]": {{"Secret", "a", "k", false}},
		"initContainers: [{envFrom: [{configMapRef: {name: a}}]}]":              {{"ConfigMap", "a", "", false}},
		"volumes: [{projected: {sources: [{configMap: {name: a, items: [{key: k}, {key: l}]}}]}}]": {
			{"ConfigMap", "a", "k", false}, {"ConfigMap", "a", "l", false},
		},
	} {
		pod := "spec: {" + spec + "}"
		job := "spec: {template: {" + pod + "}}"
		for _, content := range []string{spec, pod, job, "spec: {jobTemplate: {" + job + "}}"} {
			objects, err := Parse("{apiVersion: v1, kind: Any, " + content + "}")
			require.NoError(t, err)
			assert.Equal(t, want, References(objects[0]), content)
		}
	}
}
