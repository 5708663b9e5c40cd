package packaging

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/template"
)

// CheckResolved returns an error if any of the resolved resources still has a local path. [Build] replaces only
// paths that are written out literally, and none in a template from S3.
func CheckResolved(resources map[string]template.Entry) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		for _, place := range properties[resources[name].Type] {
			for _, local := range place.localIn(nil, resources[name].Attributes["Properties"], strings.Split(place.path, ".")) {
				problems = append(problems, fmt.Errorf("%s of resource %s is the local path %s, which CloudFormation cannot read. "+
					"A path is packaged only where a local template has it written out, with no function or parameter",
					local.at, name, local.path))
			}
		}
	}
	return errors.Join(problems...)
}

// codeProperties holds the SAM types that need code, with the properties that can give it.
var codeProperties = map[string][]string{
	"AWS::Serverless::Function":     {"CodeUri", "InlineCode", "ImageUri"},
	"AWS::Serverless::LayerVersion": {"ContentUri"},
}

// checkCode fails where the SAM CLI would build an image, or upload the template's whole folder for
// want of a path. Beside a playbook, that folder may hold an inventory and its secrets.
func checkCode(t *template.Template) error {
	var problems []error
	hasGlobalCode, mayGainCode := false, t.HasMacroBesideSAM()
	t.Walk(func(at template.Path, entries map[string]any) {
		hasGlobalCode = hasGlobalCode || at.String() == "Globals.Function" && entries["CodeUri"] != nil
		kind, _ := entries["Type"].(string)
		given, _ := entries["Properties"].(map[string]any)
		sources := codeProperties[kind]
		if image, _ := given["ImageUri"].(string); sources != nil && (strings.HasPrefix(image, ".") || strings.HasPrefix(image, "/")) {
			problems = append(problems, fmt.Errorf("%s has the local image %s: push it, and give its address in ImageUri", at, image))
		}
		isGiven := func(name string) bool {
			return given[name] != nil && given[name] != "" || name == "CodeUri" && hasGlobalCode
		}
		if sources != nil && len(at) > 1 && at[0] == "Resources" && !mayGainCode && !slices.ContainsFunc(sources, isGiven) {
			problems = append(problems, fmt.Errorf("%s has no code: give it %s. The path . packages the template's whole folder",
				at, strings.Join(sources, " or ")))
		}
	})
	return errors.Join(problems...)
}
