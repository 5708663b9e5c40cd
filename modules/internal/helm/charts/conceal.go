package charts

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// shortestTelling is the length from which a value inside a Secret's data is not there by chance.
const shortestTelling = 4

// Conceal hides the data of the Secrets in a manifest, and each of the values that went into it.
func Conceal(task *moduleutil.Task, manifest string, trees ...map[string]any) {
	var data []string
	for _, document := range kube.Documents(manifest) {
		if strings.Contains(document, "Secret") {
			objects, _ := kube.Parse(document) // The caller hears of it when it parses the manifest.
			data = append(data, kube.SecretData(objects...)...)
		}
	}
	if len(data) == 0 {
		return
	}
	task.Conceal(data...)
	all := strings.Join(data, "\x00")
	for _, tree := range trees {
		for _, text := range values.Leaves(tree) {
			if len(text) >= shortestTelling && holds(all, text) {
				task.Conceal(text)
			}
		}
	}
}

// holds reports whether data has text, as it is or as a template may have encoded it.
func holds(data, text string) bool {
	quoted, encoded := strings.Trim(strconv.Quote(text), `"`), base64.RawStdEncoding.EncodeToString([]byte(text))
	return slices.ContainsFunc([]string{text, quoted, encoded, url.QueryEscape(text)}, func(form string) bool {
		return strings.Contains(data, form)
	})
}

// ConcealSuspects is for a chart that did not render, where nobody can tell which values end up in
// a Secret. It hides those that are named like a secret, or named in a template of one.
func ConcealSuspects(task *moduleutil.Task, c *chart.Chart, given map[string]any) {
	templates := secretTemplates(c)
	for _, tree := range []map[string]any{given, c.Values} {
		for path, text := range values.Leaves(tree) {
			if slices.ContainsFunc(path, func(key string) bool { return kube.LooksSecret(key) || mentions(templates, key) }) {
				task.Conceal(text)
			}
		}
	}
}

func secretTemplates(c *chart.Chart) (text string) {
	for _, template := range c.Templates {
		if content := string(template.Data); strings.Contains(strings.ReplaceAll(content, `"`, ""), "kind: Secret") {
			text += content
		}
	}
	for _, subchart := range c.Dependencies() {
		text += secretTemplates(subchart)
	}
	return text
}

func mentions(templates, key string) bool {
	return strings.Contains(templates, "."+key) || strings.Contains(templates, `"`+key+`"`)
}
