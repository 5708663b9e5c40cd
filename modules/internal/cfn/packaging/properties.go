package packaging

import (
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/template"
)

// A form is how a local path is stored in S3.
type form int

const (
	// asFile stores a file as it is, and a folder as a zip archive.
	asFile form = iota
	// asArchive stores a zip archive, also for a single file unless that is an archive already.
	asArchive
	// asSnippet stores a file that AWS::Include reads while a change set is created.
	asSnippet
	// asTemplate stores a nested template, which is packaged in turn.
	asTemplate
)

// A property is a place in a resource where a local path may stand.
type property struct {
	// path is below Properties, with dots. A step of * stands for each key of a mapping.
	path string
	form form
	// bucketKey and objectKey name the two parts where the property takes a mapping and not a URL.
	bucketKey, objectKey string
}

var mappingTemplates = []property{
	{path: "RequestMappingTemplateS3Location"}, {path: "ResponseMappingTemplateS3Location"}, {path: "CodeS3Location"},
}

// properties holds, by resource type, all that the package commands of the AWS CLI and the SAM CLI handle.
var properties = map[string][]property{
	"AWS::ApiGateway::RestApi":                  {{"BodyS3Location", asFile, "Bucket", "Key"}},
	"AWS::ApiGatewayV2::Api":                    {{"BodyS3Location", asFile, "Bucket", "Key"}},
	"AWS::AppSync::FunctionConfiguration":       mappingTemplates,
	"AWS::AppSync::GraphQLSchema":               {{path: "DefinitionS3Location"}},
	"AWS::AppSync::Resolver":                    mappingTemplates,
	"AWS::CloudFormation::HookVersion":          {{path: "SchemaHandlerPackage"}},
	"AWS::CloudFormation::ModuleVersion":        {{path: "ModulePackage"}},
	"AWS::CloudFormation::ResourceVersion":      {{path: "SchemaHandlerPackage"}},
	"AWS::CloudFormation::StackSet":             {{path: "TemplateURL", form: asTemplate}},
	"AWS::CloudFormation::Stack":                {{path: "TemplateURL", form: asTemplate}},
	"AWS::CodeCommit::Repository":               {{"Code.S3", asArchive, "Bucket", "Key"}},
	"AWS::ElasticBeanstalk::ApplicationVersion": {{"SourceBundle", asFile, "S3Bucket", "S3Key"}},
	"AWS::Glue::Job":                            {{path: "Command.ScriptLocation"}},
	"AWS::Lambda::Function":                     {{"Code", asArchive, "S3Bucket", "S3Key"}},
	"AWS::Lambda::LayerVersion":                 {{"Content", asArchive, "S3Bucket", "S3Key"}},
	"AWS::Serverless::Api":                      {{path: "DefinitionUri"}},
	"AWS::Serverless::Application":              {{path: "Location", form: asTemplate}},
	"AWS::Serverless::Function":                 {{path: "CodeUri", form: asArchive}},
	"AWS::Serverless::GraphQLApi":               {{path: "SchemaUri"}, {path: "Functions.*.CodeUri"}, {path: "Resolvers.*.*.CodeUri"}},
	"AWS::Serverless::HttpApi":                  {{path: "DefinitionUri"}},
	"AWS::Serverless::LayerVersion":             {{path: "ContentUri", form: asArchive}},
	"AWS::Serverless::StateMachine":             {{"DefinitionUri", asFile, "Bucket", "Key"}},
	"AWS::StepFunctions::StateMachine":          {{"DefinitionS3Location", asFile, "Bucket", "Key"}},
}

// sectionProperties is [properties] for what lies outside the resources, by its path.
var sectionProperties = map[string][]property{
	"Globals.Function":                          {{path: "CodeUri", form: asArchive}},
	"Metadata.AWS::ServerlessRepo::Application": {{path: "ReadmeUrl"}, {path: "LicenseUrl"}},
}

// A localPath is a path to a local file or folder, and the place in a template where it stands.
type localPath struct {
	at       template.Path
	path     string
	property property
}

// localPaths also reports whether the template nests one that is not local.
func localPaths(t *template.Template) (found []localPath, nestsRemote bool) {
	t.Walk(func(at template.Path, entries map[string]any) {
		kind, _ := entries["Type"].(string)
		places, below := sectionProperties[at.String()], ""
		switch {
		case len(at) > 1 && at[0] == "Resources" && properties[kind] != nil:
			places, below = properties[kind], "Properties."
		case entries["Name"] == "AWS::Include":
			places = []property{{path: "Parameters.Location", form: asSnippet}}
		}
		for _, place := range places {
			paths := place.localIn(at, entries, strings.Split(below+place.path, "."))
			found = append(found, paths...)
			// Unlike a nested stack, a stack set is not updated when only the file behind its URL changes.
			nestsRemote = nestsRemote || paths == nil && place.form == asTemplate && kind != "AWS::CloudFormation::StackSet"
		}
	})
	return found, nestsRemote
}

// localIn returns the local paths that the steps lead to from value, which stands at the given place.
func (p property) localIn(at template.Path, value any, steps []string) (found []localPath) {
	if len(steps) == 0 {
		if path, ok := value.(string); ok && isLocal(path) {
			return []localPath{{at: at, path: path, property: p}}
		}
		return nil
	}
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if steps[0] == key || steps[0] == "*" {
			found = append(found, p.localIn(append(slices.Clip(at), key), entries[key], steps[1:])...)
		}
	}
	return found
}

func isLocal(path string) bool {
	_, isKnown := template.Known(path)
	return isKnown && path != "" && (!strings.Contains(path, "://") || strings.HasPrefix(path, "file://"))
}
