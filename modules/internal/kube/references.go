package kube

import "cmp"

// A Reference is one object's use of a ConfigMap, Secret or ServiceAccount of its namespace.
type Reference struct {
	Kind, Name string
	// Key is "" for a use of the whole object.
	Key        string
	IsOptional bool
}

// referredKinds maps each field that names such an object to the kind of that object. Custom resources mostly spell these
// fields as pods do.
var referredKinds = map[string]string{
	"configMap": "ConfigMap", "configMapRef": "ConfigMap", "configMapKeyRef": "ConfigMap",
	"secret": "Secret", "secretName": "Secret", "secretRef": "Secret", "secretKeyRef": "Secret",
	"imagePullSecrets": "Secret", "nodePublishSecretRef": "Secret",
	"serviceAccount": "ServiceAccount", "serviceAccountName": "ServiceAccount",
}

// References returns all that an object of any kind refers to, in no order.
func References(o Object) []Reference { return referencesIn("", map[string]any(o)) }

// referencesIn returns those in the value of a field.
func referencesIn(field string, value any) (references []Reference) {
	kind := referredKinds[field]
	switch value := value.(type) {
	case string:
		if kind != "" {
			return []Reference{{Kind: kind, Name: value}}
		}
	case []any:
		for _, item := range value {
			references = append(references, referencesIn(field, item)...)
		}
	case map[string]any:
		if name := cmp.Or(Object(value).Text("name"), Object(value).Text("secretName")); kind != "" && name != "" {
			return referencesToKeys(Reference{Kind: kind, Name: name, IsOptional: value["optional"] == true}, value)
		}
		for inner, member := range value {
			if !isFreeForm[inner] {
				references = append(references, referencesIn(inner, member)...)
			}
		}
	}
	return references
}

// isFreeForm holds the fields whose keys are the user's own, and so name no object whatever they are called.
var isFreeForm = map[string]bool{"metadata": true, "data": true, "binaryData": true, "stringData": true, "selector": true, "nodeSelector": true}

// referencesToKeys returns a reference for each key that the source of a volume or a variable takes, or one for the whole object.
func referencesToKeys(whole Reference, source Object) (references []Reference) {
	parts := source.Items("items")
	if len(parts) == 0 {
		parts = []Object{source}
	}
	for _, part := range parts {
		whole.Key = part.Text("key")
		references = append(references, whole)
	}
	return references
}
