package charts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

// object returns the template of an object named web, whose section has a key for each template expression.
func object(kind, section string, expressions map[string]string) string {
	text := "---\napiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: web\n" + section + ":\n"
	for key, expression := range expressions {
		text += "  " + key + ": {{ " + expression + " | quote }}\n"
	}
	return text
}

func secret(expressions map[string]string) string { return object("Secret", "stringData", expressions) }

func configMap(expressions map[string]string) string { return object("ConfigMap", "data", expressions) }

func inputOf(t *testing.T, given map[string]any, templates ...string) Input {
	files := map[string]string{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}
	for i, template := range templates {
		files[fmt.Sprintf("templates/%d.yaml", i)] = template
	}
	chart, err := sdk.LoadFiles(files)
	require.NoError(t, err)
	return Input{Chart: chart, Values: given, Capabilities: offline}
}

func offline() (sdk.Capabilities, error) { return sdk.OfflineCapabilities("1.34.0") }

// shown returns each field of the rendering as a plan shows it, by its object's key and its path. It
// requires that a later task, which has only what the release's mark stores, shows the same.
func shown(t *testing.T, in Input) map[string]string {
	rendering, err := Render(t.Context(), in)
	require.NoError(t, err)
	objects, err := kube.Parse(rendering.Manifest)
	require.NoError(t, err)
	show := func(task *moduleutil.Task, secrets *Secrets) map[string]string {
		fields := map[string]string{}
		for _, o := range objects {
			for _, field := range moduleutil.Compare("", nil, o) {
				text := task.Printable(fmt.Sprint(field.After))
				if o.IsSecretField(field.Path) || slices.Contains(secrets.Fields[Key(o)], field.Path) {
					text = moduleutil.Masked
				}
				fields[Key(o)+" "+field.Path] = text
			}
		}
		return fields
	}

	task, later, stored := new(moduleutil.Task), new(moduleutil.Task), new(Secrets)
	analysis, err := Analyze(t.Context(), task, in, rendering, nil)
	require.NoError(t, err)
	mark, _ := json.Marshal(analysis.Secrets)
	require.NoError(t, json.Unmarshal(mark, stored))
	stored.Conceal(later, rendering.Manifest, in.Values)
	require.Equal(t, show(task, analysis.Secrets), show(later, stored))
	return show(later, stored)
}

func TestWhatDependsOnASecretIsHiddenInAnyForm(t *testing.T) {
	for name, c := range map[string]struct {
		inSecret, elsewhere string
		word                any
	}{
		"JSON":   {"toJson .Values.word", ".Values.word", "MARK&123456"},
		"YAML":   {".Values.word", `(dict "a" .Values.word | toYaml)`, "#MARK'123456"},
		"URL":    {`printf "db://app:%s@db" (urlquery .Values.word)`, ".Values.word", "MARK 123456/é"},
		"lines":  {".Values.word", "(nindent 4 .Values.word)", "MARK one\n123456 two"},
		"hash":   {"sha256sum .Values.word", "(upper .Values.word)", "mark-123456"},
		"salted": {`htpasswd "app" .Values.word`, `(replace "-" "+" .Values.word)`, "MARK-123456"},
		"random": {`printf "%s%s" (randAlpha 9) (b32enc .Values.word)`, `(replace "-" " " .Values.word)`, "MARK-123456"},
		"number": {"int .Values.word", "(int .Values.word | printf `pin %d`)", 91234567.0},
	} {
		t.Run(name, func(t *testing.T) {
			fields := shown(t, inputOf(t, map[string]any{"word": c.word, "open": "before"},
				secret(map[string]string{"a": c.inSecret}), configMap(map[string]string{"leak": c.elsewhere, "open": ".Values.open"})))
			assert.NotRegexp(t, "MARK|123456", fields)
			assert.Contains(t, fields["ConfigMap/web data.leak"], moduleutil.Masked)
			assert.Equal(t, "before", fields["ConfigMap/web data.open"])
		})
	}
}

func TestAShortSecretDoesNotGarbleTheRest(t *testing.T) {
	fields := shown(t, inputOf(t, map[string]any{"word": "e", "pin": "1", "open": "see the web"},
		secret(map[string]string{"url": `printf "db://app:%s@db" .Values.word`, "hashed": "sha1sum .Values.pin"}),
		configMap(map[string]string{"leak": `printf "--word=%s" .Values.word`, "open": ".Values.open"})))
	assert.Equal(t, "see the web", fields["ConfigMap/web data.open"])
}

func TestWhatOnlySharesAWordWithASecretStaysReadable(t *testing.T) {
	named := strings.NewReplacer("name: web", "name: {{ .Values.fullname }}").Replace
	given := map[string]any{"user": "postgres", "image": "postgres", "fullname": "shop-db", "password": "MARK-123456", "copy": "MARK-123456"}
	fields := shown(t, inputOf(t, given,
		named(secret(map[string]string{"user": ".Values.user", "host": ".Values.fullname", "password": ".Values.password"})),
		named(configMap(map[string]string{"engine": `"postgres"`, "again": ".Values.copy"})), `
apiVersion: apps/v1
kind: Deployment
metadata: {name: postgres}
spec:
  selector: {matchLabels: {app: "{{ .Values.fullname }}"}}
  template: {spec: {containers: [{name: main, image: "{{ .Values.image }}:17"}]}}`))
	assert.Subset(t, fields, map[string]string{
		"Deployment/postgres metadata.name":                             "postgres",
		"Deployment/postgres spec.template.spec.containers[main].image": "postgres:17",
		"Deployment/postgres spec.selector.matchLabels.app":             "shop-db",
		"ConfigMap/shop-db data.engine":                                 "postgres",
		"ConfigMap/shop-db data.again":                                  moduleutil.Masked,
	})
}

func TestASecretThatIsLookedUpIsHidden(t *testing.T) {
	in := inputOf(t, nil, configMap(map[string]string{"a": `(lookup "v1" "Secret" "home" "theirs").data.a | b64dec | lower`, "b": `"open"`}))
	in.Cluster = NewCluster(kubetest.Connect(t, kubetest.Replies(map[string]string{
		"/api/v1/namespaces/home/secrets/theirs": `{"apiVersion": "v1", "kind": "Secret", "data": {"a": "TUFSSy0xMjM0NTY="}}`,
	})).Reader)
	assert.Subset(t, shown(t, in), map[string]string{"ConfigMap/web data.a": moduleutil.Masked, "ConfigMap/web data.b": "open"})
}
