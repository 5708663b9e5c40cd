package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/template"
)

// folder holds the files, of which one whose text begins with -> is a link.
func folder(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return root
}

func build(t *testing.T, text, root, bucket string) (*Package, error) {
	parsed, err := template.Parse("app.yml", text)
	require.NoError(t, err)
	return Build(parsed, "app.yml", root, Bucket{Name: bucket, Endpoint: func() (string, error) { return "https://s3", nil }})
}

func resource(kind, properties string) string {
	return "Resources: {A: {Type: 'AWS::" + kind + "', Properties: {" + properties + "}}}"
}

var function = resource("Lambda::Function", "Code: fn")

func TestEachFormOfLocation(t *testing.T) {
	root := folder(t, map[string]string{"fn/a.js": "a", "api.yml": "b", "child.yml": resource("SNS::Topic", "")})
	for text, want := range map[string]string{
		function: "Code: {S3Bucket: b, S3Key: KEY.zip}",
		resource("Serverless::Function", "CodeUri: fn/a.js"):                              "CodeUri: 's3://b/KEY.zip'",
		resource("Serverless::Api", "DefinitionUri: api.yml"):                             "DefinitionUri: 's3://b/KEY'",
		resource("StepFunctions::StateMachine", "DefinitionS3Location: api.yml"):          "DefinitionS3Location: {Bucket: b, Key: KEY}",
		resource("Glue::Job", "Command: {ScriptLocation: api.yml}"):                       "ScriptLocation: 's3://b/KEY'",
		resource("CloudFormation::Stack", "TemplateURL: child.yml"):                       "TemplateURL: 'https://s3/b/KEY.template'",
		"Globals: {Function: {CodeUri: fn}}":                                              "CodeUri: 's3://b/KEY.zip'",
		resource("CloudFormation::StackSet", "TemplateURL: child.yml"):                    "TemplateURL: 'https://s3/b/KEY.template'",
		resource("CloudFormation::ModuleVersion", "ModulePackage: fn"):                    "ModulePackage: 's3://b/KEY.zip'",
		resource("Serverless::GraphQLApi", "SchemaUri: 'file://api.yml'"):                 "SchemaUri: 's3://b/KEY'",
		resource("Serverless::GraphQLApi", "Functions: {f: {CodeUri: api.yml}}"):          "CodeUri: 's3://b/KEY'",
		resource("Serverless::GraphQLApi", "Resolvers: {Query: {q: {CodeUri: api.yml}}}"): "CodeUri: 's3://b/KEY'",

		"Resources: {A: !Transform {Name: 'AWS::Include', Parameters: {Location: api.yml}}}": "Location: 's3://b/KEY'",
	} {
		built, err := build(t, text, root, "b")
		require.NoError(t, err)
		require.Len(t, built.Artifacts, 1, text)
		key, _, _ := strings.Cut(built.Artifacts[0].Key, ".")
		assert.Contains(t, built.Template.Body, strings.Replace(want, "KEY", key, 1))
	}
}

func TestWhatIsNotLocalNeedsNoBucketAndStaysAsTyped(t *testing.T) {
	for _, text := range []string{
		resource("Lambda::Function", "Code: {ZipFile: ./fn}"),
		resource("Serverless::Function", "CodeUri: 's3://b/k'"),
		resource("Serverless::Function", "CodeUri: !Sub '${B}'"),
		resource("CloudFormation::Stack", "TemplateURL: '{{resolve:ssm:/url}}'"),
		resource("Serverless::Function", "InlineCode: x"),
		resource("Serverless::Function", "ImageUri: 'registry.invalid/app:1'"),
		"Globals: {Function: {CodeUri: 's3://b/k'}}\n" + resource("Serverless::Function", ""),
		"Transform: [AddCode, 'AWS::Serverless-2016-10-31']\n" + resource("Serverless::Function", ""),
		"Metadata: {'AWS::ServerlessRepo::Application': {ReadmeUrl: README.md}}",
	} {
		built, err := build(t, text, t.TempDir(), "")
		require.NoError(t, err)
		assert.Equal(t, text, built.Template.Body)
	}
}

func TestAKeyGoesByContentNamesAndRunBits(t *testing.T) {
	key := func(files map[string]string, mode os.FileMode) string {
		root := folder(t, files)
		require.NoError(t, os.Chmod(filepath.Join(root, "fn/a"), mode))
		built, err := build(t, function, root, "b")
		require.NoError(t, err)
		return built.Artifacts[0].Key
	}
	first := key(map[string]string{"fn/a": "1", "fn/b": "1"}, 0o644)
	assert.Equal(t, first, key(map[string]string{"fn/a": "1", "fn/b": "->a"}, 0o660))
	assert.NotEqual(t, first, key(map[string]string{"fn/a": "1", "fn/b": "2"}, 0o644))
	assert.NotEqual(t, first, key(map[string]string{"fn/a": "1", "fn/c": "1"}, 0o644))
	assert.NotEqual(t, first, key(map[string]string{"fn/a": "1", "fn/b": "1"}, 0o700))
}

func TestWhatCannotBePackaged(t *testing.T) {
	nesting := resource("CloudFormation::Stack", "TemplateURL: child.yml")
	for want, c := range map[string]struct {
		text  string
		files map[string]string
	}{
		"leads out of":                    {function, map[string]string{"fn/key": "->../secret", "secret": "x"}},
		"leads nowhere":                   {function, map[string]string{"fn/gone": "->missing"}},
		"leads to a folder that holds it": {function, map[string]string{"fn/lib/loop": "->.."}},
		"no such file":                    {function, nil},
		"give it CodeUri or InlineCode":   {nesting, map[string]string{"child.yml": resource("Serverless::Function", "Handler: a.b")}},
		"give it ContentUri":              {resource("Serverless::LayerVersion", ""), nil},
		"has the local image":             {resource("Serverless::Function", "ImageUri: ./image.tar"), nil},
		"nests itself":                    {nesting, map[string]string{"child.yml": nesting}},
	} {
		_, err := build(t, c.text, folder(t, c.files), "b")
		assert.ErrorContains(t, err, want)
	}
}

func TestAFileThatChangesAfterThePlanIsNotUploaded(t *testing.T) {
	root := folder(t, map[string]string{"fn/a": "1"})
	built, err := build(t, function, root, "b")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(root, "fn/a"), []byte("2"), 0o644))
	_, err = built.Artifacts[0].Open()
	assert.ErrorContains(t, err, "changed while the task ran")
}
