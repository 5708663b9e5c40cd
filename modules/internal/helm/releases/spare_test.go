package releases

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

func TestWhatAnUndoSpares(t *testing.T) {
	object := func(apiVersion, kind, rest string) kube.Object {
		objects, err := kube.Parse("{apiVersion: " + apiVersion + ", kind: " + kind + ", " + rest + "}")
		require.NoError(t, err)
		return objects[0]
	}
	const named = "metadata: {name: a, resourceVersion: '1'}"
	managed := func(fields string) string {
		return "metadata: {name: a, resourceVersion: '1', finalizers: [b], managedFields: [{manager: other, operation: Update, fieldsV1: " + fields + "}]}"
	}
	one, two := object("apps/v1", "Deployment", named+", spec: {replicas: 1}"), object("apps/v1", "Deployment", named+", spec: {replicas: 2}")
	claim, job := object("v1", "PersistentVolumeClaim", named), object("batch/v1", "Job", named)
	set := func(replicas, whenScaled string) kube.Object {
		return object("apps/v1", "StatefulSet", named+", spec: {volumeClaimTemplates: [{}], replicas: "+replicas+
			", persistentVolumeClaimRetentionPolicy: {whenScaled: "+whenScaled+"}}")
	}
	const admission, webhook = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
	const goesBack, silent, kept, fails = "goes back", "silent", "kept", "fails"
	for name, c := range map[string]struct {
		apply.Transition
		writer, path, expected string
	}{
		"changed":              {apply.Transition{Previous: two, Live: two, Desired: one}, "", "", goesBack},
		"changed by another":   {apply.Transition{Previous: two, Live: two, Desired: one}, "kubectl", "", fails},
		"changed and scaled":   {apply.Transition{Previous: two, Live: two, Desired: one}, "kube-controller-manager", "", goesBack},
		"only scaled":          {apply.Transition{Previous: one, Live: two, Desired: one}, "kube-controller-manager", "", silent},
		"only edited":          {apply.Transition{Previous: one, Live: two, Desired: one}, "kubectl", "", kept},
		"a new claim":          {apply.Transition{Previous: claim, Live: claim}, "", "", kept},
		"a claim that grew":    {apply.Transition{Live: claim, Desired: claim}, "", "spec.resources.requests.storage", kept},
		"a claim that is gone": {apply.Transition{Desired: claim}, "", "", fails},
		"fewer replicas":       {apply.Transition{Live: set("3", "Retain"), Desired: set("2", "Retain")}, "", "", goesBack},
		"fewer claims":         {apply.Transition{Live: set("3", "Delete"), Desired: set("2", "Delete")}, "", "", fails},
		"an earlier job":       {apply.Transition{Desired: job}, "", "", kept},
		"a new job":            {apply.Transition{Previous: job, Live: job}, "", "", goesBack},
		"added and finalized": {
			apply.Transition{Previous: one, Live: object("apps/v1", "Deployment", managed(`{"f:metadata": {"f:finalizers": {}}}`)+", spec: {replicas: 1}")},
			"other", "", goesBack,
		},
		"added and extended": {
			apply.Transition{Previous: one, Live: object("apps/v1", "Deployment", managed(`{"f:spec": {"f:paused": {}}}`)+", spec: {replicas: 1, paused: true}")},
			"other", "", fails,
		},
		"added and given a CA": {
			apply.Transition{
				Previous: object(admission, webhook, named+", webhooks: [{name: c}]"),
				Live:     object(admission, webhook, managed(`{"f:webhooks": {}}`)+", webhooks: [{name: c, clientConfig: {caBundle: eA==}}]"),
			},
			"other", "", goesBack,
		},
	} {
		change := moduleutil.Change{Action: moduleutil.Modify, Kind: c.Subject().Kind(), Fields: []moduleutil.Field{{Path: c.path}}}
		if c.writer != "" {
			change.Writers = []string{c.writer + " at 2026-01-01T00:00:00Z"}
		}
		actual := goesBack
		switch ruled := (sparer{wasWritten: true}).rule(change, &c.Transition); {
		case ruled.isFailure:
			actual = fails
		case ruled.spares && ruled.reason != "":
			actual = kept
		case ruled.spares:
			actual = silent
		}
		assert.Equal(t, c.expected, actual, name)
	}
}
