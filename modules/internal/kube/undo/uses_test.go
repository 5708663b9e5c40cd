package undo

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatPodsUse(t *testing.T) {
	for spec, want := range map[string][]use{
		"containers: []":                                                                                 nil,
		"containers: [], serviceAccountName: a":                                                          {{"ServiceAccount", "a", "", false}},
		"containers: [], imagePullSecrets: [{name: a}]":                                                  {{"Secret", "a", "", false}},
		"containers: [], volumes: [{name: v, secret: {secretName: a}}]":                                  {{"Secret", "a", "", false}},
		"containers: [{envFrom: [{secretRef: {name: a, optional: true}}]}]":                              {{"Secret", "a", "", true}},
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: a, key: k}}}]}]":                          {{"Secret", "a", "k", false}},
		"containers: [], initContainers: [{envFrom: [{configMapRef: {name: a}}]}]":                       {{"ConfigMap", "a", "", false}},
		"containers: [], volumes: [{projected: {sources: [{configMap: {name: a, items: [{key: k}]}}]}}]": {{"ConfigMap", "a", "k", false}},
	} {
		pod := "spec: {" + spec + "}"
		job := "spec: {template: {" + pod + "}}"
		for _, workload := range []string{pod, job, "spec: {jobTemplate: {" + job + "}}"} {
			assert.Equal(t, want, usesOf(object(t, workload)), workload)
		}
	}
}
