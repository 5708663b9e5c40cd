package apply

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"

	"gantry.deploy/modules/internal/kube"
)

// prunedPaths returns the paths of the fields that the server would drop from a custom resource, once it has that CRD.
// It returns none for a schema that cannot be read, which the dry run of the CRD itself reports.
func prunedPaths(o, definition kube.Object) []string {
	versions := definition.Items("spec", "versions")
	at := slices.IndexFunc(versions, func(version kube.Object) bool { return version.Text("name") == o.GVK().Version })
	if at < 0 {
		return nil
	}
	declared, _ := versions[at].At("schema", "openAPIV3Schema").(map[string]any)
	if declared == nil || definition.At("spec", "preserveUnknownFields") == true {
		return nil
	}
	var properties apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		kube.As[apiextensionsv1.JSONSchemaProps](withoutUnknowns(declared)), &properties, nil)
	if err != nil {
		return nil
	}
	structural, err := structuralschema.NewStructural(&properties)
	if err != nil {
		return nil
	}
	return pruning.PruneWithOptions(map[string]any(o.Clone()), structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
}
