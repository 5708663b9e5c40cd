package undo

import "gantry.deploy/modules/internal/kube"

// A use is a pod's reference to a ConfigMap, Secret or ServiceAccount of its namespace.
type use struct {
	kind, name string
	// key is "" for a use of the whole object.
	key        string
	isOptional bool
}

// podSpec returns the spec of the pods that o runs, or nil if it is no workload.
func podSpec(o kube.Object) kube.Object {
	for _, at := range [][]string{{"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}, {"spec"}} {
		if spec, _ := o.At(at...).(map[string]any); spec["containers"] != nil {
			return spec
		}
	}
	return nil
}

// usesOf returns all that the pods of a workload refer to.
func usesOf(workload kube.Object) (uses []use) {
	add := func(kind string, value any) {
		fields, _ := value.(map[string]any)
		reference := kube.Object(fields)
		name := reference.Text("name") + reference.Text("secretName")
		if name == "" {
			return
		}
		parts := reference.Items("items")
		if len(parts) == 0 {
			parts = []kube.Object{reference}
		}
		for _, part := range parts {
			uses = append(uses, use{kind, name, part.Text("key"), reference["optional"] == true})
		}
	}
	spec := podSpec(workload)
	add("ServiceAccount", item(spec.Text("serviceAccountName")))
	for _, secret := range spec.Items("imagePullSecrets") {
		add("Secret", map[string]any(secret))
	}
	for _, volume := range spec.Items("volumes") {
		for _, source := range append(volume.Items("projected", "sources"), volume) {
			add("ConfigMap", source["configMap"])
			add("Secret", source["secret"])
		}
	}
	for _, container := range append(spec.Items("initContainers"), spec.Items("containers")...) {
		for _, source := range container.Items("envFrom") {
			add("ConfigMap", source["configMapRef"])
			add("Secret", source["secretRef"])
		}
		for _, variable := range container.Items("env") {
			add("ConfigMap", variable.At("valueFrom", "configMapKeyRef"))
			add("Secret", variable.At("valueFrom", "secretKeyRef"))
		}
	}
	return uses
}
