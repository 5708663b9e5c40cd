package dangers

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/modules/internal/danger/dangertest"
	"gantry.deploy/moduleutil"
)

const (
	add     = moduleutil.Add
	modify  = moduleutil.Modify
	replace = moduleutil.Replace
	remove  = moduleutil.Remove
	unknown = moduleutil.Unknown
)

var (
	change = dangertest.Change
	data   = dangertest.Data
	access = dangertest.Access
	outage = dangertest.Outage
)

type cases = map[string]dangertest.Case

func TestDestruction(t *testing.T) {
	table := cases{
		"a namespace": {Change: change(remove, "Namespace"), Want: data(danger.RankNamespace, "everything in it goes too", "")},
		"a CRD": {
			Change: change(remove, definitionKind, "spec.versions[v1].served", true, nil),
			Want:   data(danger.RankObjectsOfKind, "every object of its kind goes too, in any namespace", ""),
		},
		"an empty CRD": {
			Change: moduleutil.Change{Action: remove, Kind: definitionKind, IsEmpty: true},
			Want:   data(danger.RankEmptyContainer, "it has no objects now, and any that are made before the apply go too", ""),
		},
		"a secret": {
			Change: change(remove, "Secret", "data.key", "x", nil),
			Want:   data(danger.RankSecret, "its values are lost, unless they are kept elsewhere", ""),
		},
		"a replaced secret":    {Change: change(replace, "Secret"), Want: dangertest.General(replace)},
		"an unknown claim":     {Change: change(unknown, "PersistentVolumeClaim"), Want: data(danger.RankPossibleLoss, "it may be replaced, and its data lost", "")},
		"an unknown namespace": {Change: change(unknown, "Namespace"), Want: dangertest.General(unknown)},
		"a hook":               {Change: moduleutil.Change{Action: replace, Kind: "Job", Runs: true}, Want: dangertest.OfRun()},
		"a network policy": {
			Change: change(remove, "NetworkPolicy"),
			Want:   slices.Concat(dangertest.General(remove), access(danger.RankOpenRule, "the traffic that it blocked is let through", "")),
		},
	}
	addKinds := func(want []moduleutil.Danger, kinds ...string) {
		for _, kind := range kinds {
			table[kind] = dangertest.Case{Change: change(remove, kind), Want: want}
		}
	}
	addKinds(data(danger.RankStore, "its data is lost, unless a policy retains it", ""), "PersistentVolume", "VolumeSnapshot")
	addKinds(data(danger.RankStore, "its data is lost, unless its volume's reclaim policy is Retain", ""), "PersistentVolumeClaim")
	addKinds(outage(danger.RankStopped, "it stops serving", ""), "CronJob", "DaemonSet", "Deployment", "Ingress", "Service", "StatefulSet")
	addKinds(dangertest.General(remove), "ConfigMap", "Job", "SecretStore", "VolumeSnapshotPolicy", "PersistentVolumeAttachment")
	dangertest.Run(t, Assess, table)
}

func TestExposure(t *testing.T) {
	const host, outside = "a container gets the host's privileges", "it is reachable from outside the cluster"
	const webhook, aggregate = "it can see, change or refuse requests to the cluster", "rbac.authorization.k8s.io/aggregate-to-view"
	table := cases{
		"an added network policy": {Change: change(add, "NetworkPolicy", "spec.policyTypes", nil, "Ingress")},
		"a schema":                {Change: change(modify, definitionKind, "spec.default.privileged", nil, true, "spec.default.replicas", 1, 0)},
	}
	for _, c := range []struct {
		kind, path   string
		wide, narrow any
		want         []moduleutil.Danger
	}{
		{"Pod", "securityContext.privileged", true, false, access(danger.RankPrivileged, host, "privileged: true")},
		{"Pod", "securityContext.allowPrivilegeEscalation", true, false, access(danger.RankPrivileged, host, "allowPrivilegeEscalation: true")},
		{"Pod", "spec.hostPID", true, false, access(danger.RankPrivileged, host, "hostPID: true")},
		{"Pod", "spec.hostIPC", true, false, access(danger.RankPrivileged, host, "hostIPC: true")},
		{"Pod", "spec.hostNetwork", true, false, access(danger.RankPrivileged, host, "hostNetwork: true")},
		{"Pod", "securityContext.capabilities.add", []any{"SYS_ADMIN"}, nil, access(danger.RankCapabilities, host, `add: ["SYS_ADMIN"]`)},
		{"Pod", "spec.volumes[root].hostPath.path", "/", nil, access(danger.RankHostFiles, "a container can reach the host's files", `path: "/"`)},
		{"MutatingWebhookConfiguration", "webhooks[a].clientConfig.url", "u", nil, access(danger.RankWebhook, webhook, `url: "u"`)},
		{"MutatingWebhookConfiguration", "webhooks[a].rules[0].resources", "*", nil, access(danger.RankWebhook, webhook, `resources: "*"`)},
		{"ValidatingWebhookConfiguration", "webhooks[a].failurePolicy", "Fail", nil, access(danger.RankWebhook, webhook, `failurePolicy: "Fail"`)},
		{"NetworkPolicy", "spec.ingress[0].ports[0].port", 80, nil, access(danger.RankNetworkPolicy, "what it lets through changes", "port: 80")},
		{"Service", "spec.type", "LoadBalancer", "ClusterIP", access(danger.RankExternalService, outside, `type: "LoadBalancer"`)},
		{"Ingress", "spec.rules[0].host", "shop.test", nil, access(danger.RankIngress, outside, `host: "shop.test"`)},
		{
			"ClusterRole", `metadata.labels["` + aggregate + `"]`, "true", "false",
			access(danger.RankAggregation, "all who hold a built-in role get its rights", aggregate+`: "true"`),
		},
	} {
		table["widened "+c.path] = dangertest.Case{Change: change(modify, c.kind, c.path, c.narrow, c.wide), Want: c.want}
		table["narrowed "+c.path] = dangertest.Case{Change: change(modify, c.kind, c.path, c.wide, c.narrow)}
	}
	dangertest.Run(t, Assess, table)
}

func TestRights(t *testing.T) {
	type grants = map[string][]string
	granting := func(action moduleutil.Action, kind string, given grants) moduleutil.Change {
		c := change(action, kind, "rules[0].verbs", nil, "get")
		c.Grants = given
		return c
	}
	strongest := func(rank int, detail string) []moduleutil.Danger {
		return access(rank, "it is a new role with strong rights", detail)
	}
	table := cases{
		"nothing new": {Change: granting(modify, "Role", grants{})},
		"the powerful first": {
			Change: granting(modify, "ClusterRole", grants{"leases": {"get"}, "pods": {"get"}, "jobs": {"get", "list"}, "secrets": {"get"}}),
			Want:   access(danger.RankEscalation, "it newly allows", "get on secrets; get, list on jobs; get on leases, pods"),
		},
		"every verb":    {Change: granting(modify, "Role", grants{"services": {"*"}}), Want: access(danger.RankOrdinaryRights, "it newly allows", "* on services")},
		"an added role": {Change: granting(add, "Role", grants{"pods": {"get"}, "configmaps": {"update"}})},
		"an added role that only reads and reports": {
			Change: granting(add, "ClusterRole", grants{"jobs.batch": {"list"}, "events": {"create"}, "widgets/status.a.example": {"patch"}}),
		},
		"an added role that writes anywhere": {
			Change: granting(add, "ClusterRole", grants{"configmaps": {"update"}}), Want: strongest(danger.RankNewResourceRights, "update on configmaps"),
		},
		"an administrator": {
			Change: granting(add, "ClusterRole", grants{"*.*": {"*"}}), Want: access(danger.RankAllRights, "it gets an administrator's rights", "* on *.*"),
		},
		"every webhook": {
			Change: granting(add, "ClusterRole", grants{"validatingwebhookconfigurations.admissionregistration.k8s.io": {"get", "update"}}),
			Want:   strongest(danger.RankEscalation, "get, update on validatingwebhookconfigurations.admissionregistration.k8s.io"),
		},
		"jobs":                 {Change: granting(add, "Role", grants{"jobs.batch": {"create"}}), Want: strongest(danger.RankEscalation, "create on jobs.batch")},
		"another group's jobs": {Change: granting(add, "Role", grants{"jobs.a.example": {"create"}})},
		"an added powerful role": {
			Change: granting(add, "Role", grants{"*.apps": {"get"}, "pods": {"get"}, "roles": {"bind"}}),
			Want:   access(danger.RankAllRights, "it is a new role with strong rights", "get on *.apps; bind on roles"),
		},
		"a binding within the task": {Change: granting(add, "RoleBinding", grants{"Role web": {"ServiceAccount shop/web"}})},
		"a binding to another namespace": {
			Change: granting(add, "RoleBinding", grants{"Role web": {"ServiceAccount shop/web", "ServiceAccount far/web"}}),
			Want:   access(danger.RankOrdinaryRights, "it gives", "Role web to ServiceAccount shop/web, ServiceAccount far/web"),
		},
		"grants that were not worked out": {
			Change: change(modify, "ClusterRole", "rules[0].resources", []any{"pods"}, []any{"jobs", "pods", "secrets"}),
			Want:   access(danger.RankEscalation, "it may grant more", "new: secrets, jobs"),
		},
		"dropped resource names": {
			Change: change(modify, "Role", "rules[0].resourceNames", []any{"one"}, nil),
			Want:   []moduleutil.Danger{{Risk: moduleutil.Access, Rank: danger.RankOrdinaryRights, Reason: "it may grant more", IsGeneral: true}},
		},
		"a label": {Change: change(modify, "Role", "metadata.labels.name", "a", "admin")},
	}
	dangertest.Run(t, Assess, table, change(add, "Role"), change(add, "ServiceAccount"))
}

func TestPowerfulWords(t *testing.T) {
	for rank, words := range map[int][]string{
		danger.RankAllRights: {
			"*", "*.apps", "ClusterRole cluster-admin", "Group Administrators", "Group system:masters", "User system:anonymous",
			"Group system:authenticated", "Group system:unauthenticated", "Group system:serviceaccounts",
		},
		danger.RankEscalation: {
			"secrets", "secrets.*", "pods/exec", "pods/attach", "nodes/proxy", "serviceaccounts/token", "escalate", "bind", "impersonate",
			"ClusterRole admin", "edit",
		},
		danger.RankOrdinaryRights: {"pods", "pods/log", "get", "ClusterRole view", "Role admin", "Group system:serviceaccounts:shop"},
	} {
		for _, word := range words {
			assert.Equal(t, rank, rbac.Powers.Rank(word), word)
		}
	}
}

func TestOutages(t *testing.T) {
	dropped := func(detail string) []moduleutil.Danger {
		return outage(danger.RankPartlyStopped, "a container or a secret is dropped", detail)
	}
	dangertest.Run(t, Assess, cases{
		"a container":    {Change: change(modify, "Pod", "spec.containers[proxy].name", "proxy", nil), Want: dropped("spec.containers[proxy]")},
		"a secret's key": {Change: change(modify, "Secret", "data.a", "x", nil, "data.b", "x", "y"), Want: dropped("data.a")},
		"a reference":    {Change: change(modify, "Pod", "env[A].secretKeyRef.name", "keys", nil), Want: dropped("env[A].secretKeyRef.name")},
		"another key":    {Change: change(modify, "ConfigMap", "data.a", "x", nil)},
	})
}

func TestDefinitions(t *testing.T) {
	spec := func(version string) string {
		return "spec.versions[" + version + "].schema.openAPIV3Schema.properties.spec.properties."
	}
	unserved := outage(danger.RankPartlyStopped, "it stops serving the version", "v1beta1")
	dropped := data(danger.RankSchemaFields, "its objects may lose the fields that its schema drops", "spec.auth, spec.size")
	dropped[0].Stays = "the fields that its objects lose do not come back"
	dangertest.Run(t, Assess, cases{
		"versions": {Change: change(modify, definitionKind, "spec.versions[v1beta1].served", true, false, "spec.versions[v1alpha1].served", false, nil), Want: unserved},
		"fields": {
			Change: change(modify, definitionKind,
				spec("v1")+"auth.properties.type.type", "string", nil, spec("v1")+"auth.type", "object", nil, spec("v1")+"size.type", "integer", nil,
				spec("v1")+"port.type", "integer", nil, spec("v1")+"port.x-kubernetes-int-or-string", nil, true,
				spec("v1")+"name.description", "Its name.", nil, spec("v1")+"colour.type", nil, "string",
				spec("v1beta1")+"old.type", "string", nil, "spec.versions[v1beta1].served", true, nil),
			Want: slices.Concat(unserved, dropped),
		},
	})
}

func TestAnotherChartOrMajorVersionIsADanger(t *testing.T) {
	for _, c := range []struct {
		path          string
		before, after any
		detail        string
	}{
		{"chart", "argo-cd-7.8.0", "argo-cd-9.1.0", "argo-cd-7.8.0 to argo-cd-9.1.0"},
		{"chart", "web-v1.0.0", "shop-v1.0.0", "web-v1.0.0 to shop-v1.0.0"},
		{"chart", "argo-cd-7.8.0", "argo-cd-7.9.0", ""},
		{"chart", nil, "web-1.0.0", ""},
		{"chart", "web-1.0.0", nil, ""},
		{"values.image", "web-1.0.0", "web-2.0.0", ""},
	} {
		report := moduleutil.Report{Settings: []moduleutil.Field{{Path: c.path, Before: c.before, After: c.after}}}
		Assess(moduleutil.Target{}, &report)
		var want []moduleutil.Danger
		if c.detail != "" {
			reason := "moves to another chart or major version, which may need steps that no plan shows"
			want = []moduleutil.Danger{{Risk: moduleutil.Unverified, Reason: reason, Detail: c.detail}}
		}
		assert.Equal(t, want, report.Dangers, "%v", c)
	}
}

func TestOnlyJobsAndPodsThatAreHooksRun(t *testing.T) {
	listed := []any{"Job/web", "Pod/web", "ConfigMap/web"}
	hooks := moduleutil.Report{Settings: []moduleutil.Field{{Path: "hooks.pre-upgrade", After: listed}}}
	assert.True(t, Runs(hooks, change(replace, "Job")))
	assert.True(t, Runs(hooks, change(add, "Pod")))
	assert.False(t, Runs(hooks, change(add, "ConfigMap")))
	assert.False(t, Runs(hooks, moduleutil.Change{Action: add, Kind: "Job", Name: "other"}))
	assert.False(t, Runs(moduleutil.Report{Settings: []moduleutil.Field{{Path: "values.jobs", After: listed}}}, change(add, "Job")))
}

func TestEvictions(t *testing.T) {
	const taint = "spec.taints[gpu:NoExecute]"
	evicted := outage(danger.RankStopped, "the pods that do not tolerate its NoExecute taint are evicted", "")
	dangertest.Run(t, Assess, cases{
		"a new taint":      {Change: change(modify, "Node", taint+".effect", nil, "NoExecute"), Want: evicted},
		"one by its index": {Change: change(modify, "Node", "spec.taints[0].effect", "NoSchedule", "NoExecute"), Want: evicted},
		"a new value":      {Change: change(modify, "Node", taint+".value", "a", nil), Want: evicted},
		"its removal":      {Change: change(modify, "Node", taint+".effect", "NoExecute", nil, taint+".value", "a", nil)},
		"another effect":   {Change: change(modify, "Node", "spec.taints[gpu:NoSchedule].effect", nil, "NoSchedule")},
	})
}
