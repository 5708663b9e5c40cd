package releases

import (
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
)

// referredKinds maps each field by which a pod names an object that it needs to the kind of that object.
var referredKinds = map[string]string{
	"configMap": "ConfigMap", "configMapRef": "ConfigMap", "configMapKeyRef": "ConfigMap",
	"secret": "Secret", "secretName": "Secret", "secretRef": "Secret", "secretKeyRef": "Secret",
	"imagePullSecrets": "Secret", "nodePublishSecretRef": "Secret",
	"serviceAccount": "ServiceAccount", "serviceAccountName": "ServiceAccount",
}

// losesKey reports whether going back takes a key that the task has added out of a ConfigMap or a Secret.
func losesKey(t *apply.Transition) bool {
	for _, section := range []string{"data", "binaryData"} {
		for key := range mapping(t.Previous[section]) {
			if t.Desired.At(section, key) == nil && t.Live.At(section, key) != nil {
				return true
			}
		}
	}
	return false
}

// refersTo reports whether user names a ConfigMap, Secret or ServiceAccount of its namespace.
func refersTo(user, used kube.Object) bool {
	var isIn func(key string, value any) bool
	isIn = func(key string, value any) bool {
		if referredKinds[key] == used.Kind() && (value == used.Name() || nameOf(value) == used.Name()) {
			return true
		}
		for key, member := range mapping(value) {
			if isIn(key, member) {
				return true
			}
		}
		items, _ := value.([]any)
		return slices.ContainsFunc(items, func(item any) bool { return isIn(key, item) })
	}
	return user.Namespace() == used.Namespace() && isIn("", map[string]any(user))
}
