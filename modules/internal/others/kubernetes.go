package others

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/moduleutil"
)

// isClusterProgram reports whether a word of a command names a program that takes a namespace with -n.
func isClusterProgram(word string) bool {
	return slices.Contains([]string{"kubectl", "helm", "oc", "helmfile", "flux"}, path.Base(word))
}

func (t task) isForCluster() bool {
	return strings.HasPrefix(t.module, "k8s") || strings.HasPrefix(t.module, "helm") ||
		slices.ContainsFunc(t.Words, isClusterProgram)
}

// namespace returns the one that the task names, or that of its first object.
func (t task) namespace() string {
	// In a longer command, an earlier program may have a flag of the same name.
	if at := slices.IndexFunc(t.Words, isClusterProgram); at >= 0 {
		t.Words = t.Words[at:]
	}
	namespace := cmp.Or(t.text("namespace", "release_namespace"), t.flag("-n", "--namespace"))
	for _, o := range t.objects() {
		namespace = cmp.Or(namespace, o.Namespace)
	}
	return namespace
}

// objectRemovals returns those of a task of the module k8s, with the dangers that they have in a task of Gantry's.
func (t task) objectRemovals() []moduleutil.Change {
	report := moduleutil.Report{Changes: t.objects()}
	for i := range report.Changes {
		report.Changes[i].Action = moduleutil.Remove
	}
	dangers.Assess(moduleutil.Target{}, &report)
	return report.Changes
}

// A manifest holds as much of an object as names it.
type manifest struct{ kind, name, namespace string }

// objects returns the kind, name and namespace of each object that a task of the module k8s names.
func (t task) objects() (objects []moduleutil.Change) {
	if t.module != "k8s" {
		return nil
	}
	var given []manifest
	for _, source := range []any{t.Arguments["definition"], t.Arguments["resource_definition"], t.Arguments["inline"], t.Files["src"], t.Files["template"]} {
		given = append(given, manifestsIn(source)...)
	}
	if given == nil {
		given = []manifest{{}}
	}
	for _, m := range given {
		o := moduleutil.Change{
			Kind: cmp.Or(m.kind, t.text("kind")), Name: cmp.Or(m.name, t.text("name")), Namespace: cmp.Or(m.namespace, t.text("namespace")),
		}
		// The module finds a kind whatever its case, and by its short name too.
		for kind, short := range shortNames {
			if slices.Contains([]string{strings.ToLower(kind), strings.ToLower(kind) + "s", short}, strings.ToLower(o.Kind)) {
				o.Kind = kind
			}
		}
		if o.Kind == "Namespace" {
			o.Namespace = o.Name
		}
		if o.Kind != "" {
			objects = append(objects, o)
		}
	}
	return objects
}

// shortNames holds the kinds whose removal loses data.
var shortNames = map[string]string{
	"Namespace": "ns", "PersistentVolumeClaim": "pvc", "PersistentVolume": "pv", "CustomResourceDefinition": "crd", "Secret": "secret",
}

// manifestsIn reads a definition, a list of them or a YAML text, as far as it can be read.
func manifestsIn(source any) (found []manifest) {
	switch source := source.(type) {
	case []any:
		for _, item := range source {
			found = append(found, manifestsIn(item)...)
		}
	case map[string]any:
		if items, isList := source["items"].([]any); isList {
			return manifestsIn(items)
		}
		var m manifest
		metadata, _ := source["metadata"].(map[string]any)
		m.kind, _ = source["kind"].(string)
		m.name, _ = metadata["name"].(string)
		m.namespace, _ = metadata["namespace"].(string)
		found = []manifest{m}
	case string:
		documents := yaml.NewDecoder(strings.NewReader(source))
		for {
			var document any
			if documents.Decode(&document) != nil {
				break
			}
			if _, isText := document.(string); !isText {
				found = append(found, manifestsIn(document)...)
			}
		}
	}
	return found
}
