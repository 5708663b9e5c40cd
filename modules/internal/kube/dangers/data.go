package dangers

import (
	"slices"
	"strings"
)

// disposable lists, by API group, the kinds whose objects are only settings, and take nothing along that is not. A nil
// list stands for every kind of its group.
var disposable = map[string][]string{
	"":                             {"Endpoints", "LimitRange", "Pod", "PodTemplate", "ReplicationController", "ResourceQuota", "Service", "ServiceAccount"},
	"admissionregistration.k8s.io": nil,
	"apiregistration.k8s.io":       nil,
	"apps":                         {"DaemonSet", "Deployment", "ReplicaSet"},
	"autoscaling":                  nil,
	"batch":                        nil,
	"discovery.k8s.io":             nil,
	"flowcontrol.apiserver.k8s.io": nil,
	"networking.k8s.io":            {"Ingress", "IngressClass", "NetworkPolicy"},
	"node.k8s.io":                  nil,
	"policy":                       nil,
	"rbac.authorization.k8s.io":    nil,
	"scheduling.k8s.io":            nil,
	"storage.k8s.io":               {"StorageClass"},

	"gateway.networking.k8s.io": {"GRPCRoute", "HTTPRoute", "ReferenceGrant", "TCPRoute", "TLSRoute", "UDPRoute"},
	"monitoring.coreos.com":     {"PodMonitor", "Probe", "PrometheusRule", "ServiceMonitor"},
	"networking.istio.io":       {"DestinationRule", "Gateway", "ServiceEntry", "VirtualService"},
}

// HoldsData reports whether removing an object may lose data, or take others' objects with it. That is so for every kind
// that is not known to be harmless. The object is a manifest or a live object that manager has added: a Secret or a
// ConfigMap holds only what it was given, unless another manager has put data in it.
func HoldsData(object map[string]any, manager string) bool {
	apiVersion, _ := object["apiVersion"].(string)
	kind, _ := object["kind"].(string)
	group := apiVersion[:max(0, strings.Index(apiVersion, "/"))]
	switch {
	case group == "" && (kind == "ConfigMap" || kind == "Secret"):
		return hasOthersData(object, manager)
	case group == "apps" && kind == "StatefulSet":
		claims, _ := at(object, "spec", "volumeClaimTemplates").([]any)
		return len(claims) > 0 && at(object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	}
	kinds, isListed := disposable[group]
	return !isListed || kinds != nil && !slices.Contains(kinds, kind)
}

func hasOthersData(object map[string]any, manager string) bool {
	if object["type"] == "kubernetes.io/service-account-token" { // Kubernetes fills it in, and would again.
		return false
	}
	entries, _ := at(object, "metadata", "managedFields").([]any)
	return slices.ContainsFunc(entries, func(entry any) bool {
		return at(entry, "manager") != manager && (at(entry, "fieldsV1", "f:data") != nil || at(entry, "fieldsV1", "f:binaryData") != nil)
	})
}

// at returns the value at a path of mappings, or nil.
func at(value any, path ...string) any {
	for _, key := range path {
		mapping, _ := value.(map[string]any)
		value = mapping[key]
	}
	return value
}
