package undo

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

func entry(manager string, second int, fields string, more ...string) string {
	return fmt.Sprintf("{manager: %s, operation: Update, time: 't%d', fieldsV1: {%s}, %s}", manager, second, fields, strings.Join(more, ", "))
}

func live(t *testing.T, kind, uid, content string, entries ...string) kube.Object {
	return object(t, fmt.Sprintf("apiVersion: v1, kind: %s, metadata: {name: web, namespace: shop, uid: %s, resourceVersion: '9', "+
		"creationTimestamp: t1, managedFields: [%s]}, %s", kind, uid, strings.Join(entries, ", "), content))
}

func TestDecisions(t *testing.T) {
	const size, other, both = "'f:spec': {'f:size': {}}", "'f:spec': {'f:other': {}}", "'f:spec': {'f:size': {}, 'f:other': {}}"
	ours, made := entry("us", 2, size), entry("us", 1, size)
	traced := func(p past, writer string) past {
		p.trace = &moduleutil.Trace{After: moduleutil.Version{ID: "u"}, Writers: []string{writer}}
		return p
	}
	changed := past{
		Record: Record{Action: moduleutil.Modify, UID: "u", ResourceVersion: "1", Writers: []string{"us at t1"}}, manager: "us",
		value: &earlier{Edits: []edit{{Path: path{"spec", "size"}, Before: int64(1), After: int64(2)}}},
	}
	added := past{Record: Record{Action: moduleutil.Add}, manager: "us", value: &earlier{Object: object(t, "spec: {size: 2}")}}
	removed := past{
		Record: Record{Action: moduleutil.Remove, UID: "old"}, manager: "us",
		value: &earlier{Object: object(t, "apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: b}")},
	}
	withheld := past{Record: changed.Record, manager: "us"}
	for name, c := range map[string]struct {
		past past
		live kube.Object
		want state
	}{
		"changed":                     {traced(changed, "us at t2"), live(t, "Pod", "u", "spec: {size: 2}", ours), written},
		"changed and killed":          {changed, live(t, "Pod", "u", "spec: {size: 2}", ours), written},
		"never changed":               {changed, live(t, "Pod", "u", "spec: {size: 1}, status: {}", made), unwritten},
		"changed back":                {changed, live(t, "Pod", "u", "spec: {size: 1}", ours), back},
		"a third value":               {changed, live(t, "Pod", "u", "spec: {size: 3}", ours), unrestored},
		"a field that was dropped":    {traced(changed, "us at t2"), live(t, "Pod", "u", "spec: {}", ours), unrestored},
		"set again by another":        {changed, live(t, "Pod", "u", "spec: {size: 2}", entry("on-call", 3, size)), unrestored},
		"another field by another":    {changed, live(t, "Pod", "u", "spec: {size: 2, other: 1}", ours, entry("on-call", 3, other)), written},
		"a later release":             {traced(changed, "us at t2"), live(t, "Pod", "u", "spec: {size: 2, other: 1}", entry("us", 3, both)), unrestored},
		"an autoscaler":               {changed, live(t, "Pod", "u", "spec: {size: 3}", entry("keda", 3, size, "subresource: scale")), back},
		"kubectl scale":               {changed, live(t, "Pod", "u", "spec: {size: 3}", entry("kubectl", 3, size, "subresource: scale")), unrestored},
		"changed and made again":      {changed, live(t, "Pod", "v", "spec: {size: 2}", ours), unrestored},
		"changed and deleted":         {changed, nil, unrestored},
		"withheld":                    {withheld, live(t, "Secret", "u", "data: {}", made), unrestored},
		"withheld and never changed":  {withheld, live(t, "Pod", "u", "status: {}", made), unwritten},
		"added":                       {traced(added, "us at t1"), live(t, "Pod", "u", "spec: {size: 2}", made), written},
		"added and killed":            {added, live(t, "Pod", "u", "spec: {size: 2}", made), written},
		"never added":                 {added, nil, back},
		"added by a later release":    {added, live(t, "Pod", "u", "spec: {size: 3}", made), unrestored},
		"added, killed and rewritten": {added, live(t, "Pod", "u", "spec: {size: 2}", ours), unrestored},
		"added by another":            {added, live(t, "Pod", "u", "spec: {size: 2}", entry("on-call", 1, size)), unrestored},
		"added and made again":        {traced(added, "us at t1"), live(t, "Pod", "v", "spec: {size: 2}", made), unrestored},
		"added and hotfixed":          {added, live(t, "Pod", "u", "spec: {size: 2, other: 1}", made, entry("on-call", 3, other)), unrestored},
		"added and held":              {added, live(t, "Pod", "u", "spec: {size: 2}", made, entry("lb", 3, "'f:metadata': {'f:finalizers': {}}")), written},
		"added and scaled":            {added, live(t, "Pod", "u", "spec: {size: 5}", entry("keda", 3, size, "subresource: scale")), written},
		"added and running":           {added, live(t, "Pod", "u", "spec: {size: 2, restartPolicy: Never}, status: {phase: Running}", made), kept},
		"added and filled":            {added, live(t, "ConfigMap", "u", "spec: {size: 2}", made, entry("k3s", 3, "'f:data': {}")), kept},
		"removed":                     {removed, nil, written},
		"never removed":               {removed, live(t, "ConfigMap", "old", "data: {a: c}"), unwritten},
		"removed and back":            {removed, live(t, "ConfigMap", "u", "data: {a: b}"), back},
		"removed and made otherwise":  {removed, live(t, "ConfigMap", "u", "data: {a: c}"), unrestored},
	} {
		assert.Equal(t, c.want, c.past.decide(c.live).state, name)
	}
}

// record returns what the plan says of a change from before to after, and what a receipt stores of its values.
func record(t *testing.T, before, after kube.Object) (stays, stored string) {
	hidden := func(...kube.Object) map[string]bool { return map[string]bool{"spec.hidden": true} }
	recorder := NewRecorder(new(moduleutil.Task), Facts{Manager: "us"}, hidden)
	var change moduleutil.Change
	recorder.Add(&apply.Transition{Previous: before, Live: before, Desired: after, Method: apply.Replace}, 0, &change)
	data, err := json.Marshal(recorder.Values)
	require.NoError(t, err)
	return change.Stays, string(data)
}

func TestNoSecretIsStored(t *testing.T) {
	const pod, secret = "apiVersion: example.test/v1, kind: Widget, ", "apiVersion: v1, kind: Secret, "
	const service = "apiVersion: v1, kind: Service, "
	applied := func(definition string) string {
		return fmt.Sprintf("metadata: {annotations: {%s: '%s'}}, ", kube.LastAppliedAnnotation, object(t, definition).JSON())
	}
	both := func(content string) string { return pod + applied(content) + content }
	const running = "spec: {containers: [{name: a, env: [{name: DB_PASSWORD, value: "
	const password = "spec: {env: [{name: DB_PASSWORD, value: MARK-1}], image: "
	for name, c := range map[string]struct {
		before, after string
		isWithheld    bool
	}{
		"a changed Secret":          {secret + "data: {a: MARK}", secret + "data: {a: eA==}", true},
		"a removed Secret":          {secret + "data: {a: MARK}", "", true},
		"an added Secret":           {"", secret + "data: {a: MARK}", false},
		"an added key":              {secret + "data: {a: MARK}", secret + "data: {a: MARK, b: MARK}", false},
		"a label of a Secret":       {secret + "data: {a: MARK}", secret + "metadata: {labels: {a: b}}, data: {a: MARK}", false},
		"what a secret replaces":    {pod + "spec: {url: MARK}", pod + "spec: {url: 'sql://me:hunter22@db'}", true},
		"a hidden field":            {pod + "spec: {hidden: MARK}", pod + "spec: {hidden: b}", true},
		"a removed hidden field":    {pod + "spec: {hidden: MARK}", "", true},
		"an added hidden field":     {"", service + "spec: {hidden: MARK, type: NodePort}", false},
		"a removed password":        {pod + password + "a}", "", true},
		"beside a password":         {both(password + "a}"), both(password + "b}"), false},
		"a first client-side apply": {pod + password + "a}", both(password + "b}"), false},
		"a dropped definition":      {both(password + "a}"), pod + password + "b}", true},
		"a workload's password":     {both(running + "MARK-1}]}]}"), both(running + "MARK-2}]}]}"), true},
		"a stale definition":        {pod + applied("spec: {old: MARK}") + "spec: {size: 1}", "", false},
	} {
		var states [2]kube.Object
		for i, text := range []string{c.before, c.after} {
			if text != "" {
				states[i] = object(t, text)
				states[i].Set("web", "metadata", "name")
			}
		}
		_, stored := record(t, states[0], states[1])
		assert.NotContains(t, stored, "MARK", name)
		assert.Equal(t, c.isWithheld, strings.Contains(stored, moduleutil.Masked), "%s: %s", name, stored)
	}
}

func TestThePlanSaysWhatStays(t *testing.T) {
	const claim = "apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: web}, "
	const set = "apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}, spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, "
	const settings = "apiVersion: v1, kind: ConfigMap, metadata: {name: web}, "
	for _, c := range []struct{ before, after, want string }{
		{"", claim, "may hold data"},
		{claim, "", "its data does not come back"},
		{claim + "spec: {resources: {requests: {storage: 1Gi}}}", claim + "spec: {resources: {requests: {storage: 2Gi}}}", "cannot shrink"},
		{set + "replicas: 1}", set + "replicas: 2}", "would delete claims"},
		{set + "replicas: 2}", set + "replicas: 1}", "without the data"},
		{settings, settings + "immutable: true", "immutable"},
		{"apiVersion: batch/v1, kind: Job, metadata: {name: web}", "", "would run again"},
		{"apiVersion: v1, kind: Pod, metadata: {name: web, ownerReferences: [{controller: true}]}", "", "its controller"},
		{settings, "", ""},
		{"", settings, ""},
	} {
		var states [2]kube.Object
		for i, text := range []string{c.before, c.after} {
			if text != "" {
				states[i] = object(t, text)
			}
		}
		stays, _ := record(t, states[0], states[1])
		assert.Contains(t, stays, c.want, c)
		assert.Equal(t, c.want == "", stays == "", c)
	}
}

func TestAnOriginOfTheFirstReleaseIsRead(t *testing.T) {
	const facts = `{"manager": "us", "namespace": "shop", "objects": [
		{"action": "modify", "apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "web", "uid": "u", "resourceVersion": "1"},
		{"action": "add", "apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "generateName": "run-", "position": 1},
		{"action": "remove", "apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "old", "uid": "v"}]}`
	values := map[string]string{
		"ConfigMap web": `{"edits": [{"path": ["data", "a"], "before": "1", "after": "2"}]}`,
		"ConfigMap old": `{"object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "old", "namespace": "shop"}}}`,
	}
	const drawn = "run-rjwt2"
	generated := live(t, "ConfigMap", "w", "")
	generated.Set(drawn, "metadata", "name")
	generated.Set("0123456789abcdef-3.1", "metadata", "annotations", "gantry.deploy/plan")
	client := kubetest.Connect(t, kubetest.Replies(map[string]string{
		"/api/v1":                                     `{"groupVersion": "v1", "resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`,
		"/api/v1/namespaces/shop/configmaps/web":      string(live(t, "ConfigMap", "u", "data: {a: '2'}").JSON()),
		"/api/v1/namespaces/shop/configmaps/" + drawn: string(generated.JSON()),
	}))
	order := Order{Stamp: "0123456789abcdef-3", Value: func(name string, into any) (bool, error) {
		return true, json.Unmarshal([]byte(values[name]), into)
	}}
	require.NoError(t, json.Unmarshal([]byte(facts), &order.Facts))
	reversal, err := Read(t.Context(), client, order, 0)
	require.NoError(t, err)
	var changes []string
	for _, change := range reversal.Changes() {
		changes = append(changes, fmt.Sprint(change.Action, " ", change.Name, change.Fields))
	}
	assert.Equal(t, []string{"add old[]", "modify web[{data.a 2 1}]", "remove " + drawn + "[]"}, changes)
}
