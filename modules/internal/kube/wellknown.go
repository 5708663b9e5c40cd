package kube

// wellKnown holds the resources of common kinds, which need no discovery request. Every cluster since Kubernetes 1.19
// serves them, and a stable API version keeps its names and scopes.
var wellKnown = map[kindName]resource{
	{"v1", "ConfigMap"}:             {plural: "configmaps", namespaced: true},
	{"v1", "Event"}:                 {plural: "events", namespaced: true},
	{"v1", "LimitRange"}:            {plural: "limitranges", namespaced: true},
	{"v1", "Namespace"}:             {plural: "namespaces"},
	{"v1", "Node"}:                  {plural: "nodes"},
	{"v1", "PersistentVolume"}:      {plural: "persistentvolumes"},
	{"v1", "PersistentVolumeClaim"}: {plural: "persistentvolumeclaims", namespaced: true},
	{"v1", "Pod"}:                   {plural: "pods", namespaced: true},
	{"v1", "ResourceQuota"}:         {plural: "resourcequotas", namespaced: true},
	{"v1", "Secret"}:                {plural: "secrets", namespaced: true},
	{"v1", "Service"}:               {plural: "services", namespaced: true},
	{"v1", "ServiceAccount"}:        {plural: "serviceaccounts", namespaced: true},

	{"apps/v1", "ControllerRevision"}: {plural: "controllerrevisions", namespaced: true},
	{"apps/v1", "DaemonSet"}:          {plural: "daemonsets", namespaced: true},
	{"apps/v1", "Deployment"}:         {plural: "deployments", namespaced: true},
	{"apps/v1", "ReplicaSet"}:         {plural: "replicasets", namespaced: true},
	{"apps/v1", "StatefulSet"}:        {plural: "statefulsets", namespaced: true},
	{"batch/v1", "Job"}:               {plural: "jobs", namespaced: true},

	{"networking.k8s.io/v1", "Ingress"}:       {plural: "ingresses", namespaced: true},
	{"networking.k8s.io/v1", "IngressClass"}:  {plural: "ingressclasses"},
	{"networking.k8s.io/v1", "NetworkPolicy"}: {plural: "networkpolicies", namespaced: true},

	{"rbac.authorization.k8s.io/v1", "ClusterRole"}:        {plural: "clusterroles"},
	{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"}: {plural: "clusterrolebindings"},
	{"rbac.authorization.k8s.io/v1", "Role"}:               {plural: "roles", namespaced: true},
	{"rbac.authorization.k8s.io/v1", "RoleBinding"}:        {plural: "rolebindings", namespaced: true},

	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"}:   {plural: "mutatingwebhookconfigurations"},
	{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"}: {plural: "validatingwebhookconfigurations"},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition"}:               {plural: "customresourcedefinitions"},
	{"scheduling.k8s.io/v1", "PriorityClass"}:                             {plural: "priorityclasses"},
	{"storage.k8s.io/v1", "StorageClass"}:                                 {plural: "storageclasses"},
}
