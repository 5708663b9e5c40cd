package dangers

import (
	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

const definitionKind = "CustomResourceDefinition"

var rules = danger.Rules{
	Stores:        []string{"PersistentVolume", "VolumeSnapshot"},
	StoreSettings: []string{"Attachment", "Policy"},
	Workloads:     []string{"CronJob", "DaemonSet", "Deployment", "Ingress", "Service", "StatefulSet"},
	Losses: []danger.Loss{
		{Kind: "Namespace", Rank: danger.RankNamespace, Reason: "everything in it goes too"},
		{Kind: definitionKind, When: isEmpty, Rank: danger.RankEmptyContainer, Reason: "it has no objects now, and any that are made before the apply go too"},
		{Kind: definitionKind, Rank: danger.RankObjectsOfKind, Reason: "every object of its kind goes too, in any namespace"},
		{Kind: "PersistentVolumeClaim", Rank: danger.RankStore, Reason: "its data is lost, unless its volume's reclaim policy is Retain"},
		{Kind: "Secret", When: isRemoval, Rank: danger.RankSecret, Reason: "its values are lost, unless they are kept elsewhere"},
	},
	Exposures: []danger.Exposure{
		{
			Rank: danger.RankWebhook, Reason: "it can see, change or refuse requests to the cluster",
			Kind: `WebhookConfiguration$`, Path: `^webhooks.*\.(url|resources|failurePolicy)$`,
		},
		{Rank: danger.RankNetworkPolicy, Reason: "what it lets through changes", Kind: `^NetworkPolicy$`, Path: `^spec`, SkipsAdded: true},
		{
			Rank: danger.RankExternalService, Reason: "it is reachable from outside the cluster",
			Kind: `^Service$`, Path: `^spec\.type$`, Value: `LoadBalancer|NodePort`,
		},
		{Rank: danger.RankIngress, Reason: "it is reachable from outside the cluster", Kind: `^Ingress$`, Path: `\.host$`},
		{
			Rank: danger.RankAggregation, Reason: "all who hold a built-in role get its rights",
			Kind: `^ClusterRole$`, Path: `^metadata\.labels.*/aggregate-to-`, Value: `true`,
		},
	},
	Safeguards: safeguards,
	Secrets:    []danger.Fields{{Kind: `^Secret$`, Path: `^data`}, {Path: `\.secretKeyRef\.name$`}},
}

var rbac = danger.Policy{
	Reason: "it may grant more",
	Kind:   `^(Cluster)?Role(Binding)?$`,
	Path:   `^(rules|aggregationRule|roleRef|subjects)`,
	Words:  `\.(verbs|resources|nonResourceURLs|name)$`,
	Powers: danger.Powers{
		All: `^\*($|\.)|:\*$|Administrator|\bcluster-admin$|\bsystem:(masters|anonymous|(un)?authenticated|serviceaccounts)$`,
		Escalating: `^(secrets|(pods|nodes)/(exec|attach|proxy)|serviceaccounts/token)(\.\*)?$` +
			`|^(escalate|bind|impersonate)$|^(ClusterRole )?(admin|edit)$`,
	},
}

// controlling matches the resources whose writer can run a pod as any service account in reach, or steer the whole cluster.
const controlling danger.Pattern = `^(pods|pods/ephemeralcontainers|replicationcontrollers|(cron)?jobs|deployments|(daemon|stateful|replica)sets` +
	`|(mutating|validating)(webhookconfigurations|admissionpolicies|admissionpolicybindings)|apiservices|customresourcedefinitions` +
	`|(cluster)?role(binding)?s|certificatesigningrequests/approval|nodes|namespaces|persistentvolumes)` +
	`(\.(\*|apps|batch|extensions|[a-z.]+\.k8s\.io))?( named .*)?$`

// reporting matches the resources that a controller writes only to report, to take a lock or to ask.
const reporting danger.Pattern = `^(events|leases|\w+reviews|[\w-]+/(status|finalizers))(\.| |$)`

func isEmpty(change moduleutil.Change) bool { return change.IsEmpty }

func isRemoval(change moduleutil.Change) bool { return change.Action == moduleutil.Remove }
