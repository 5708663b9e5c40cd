package charts

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// Secrets lists the secret values and fields of a revision, other than the data of its Secret objects. The
// release's mark stores it, because the record lacks the subcharts that are needed to compute it again.
type Secrets struct {
	// Values holds a short hash of each value that is masked wherever its text stands.
	Values []string `json:"values,omitempty"`
	// Fields holds, by the [Key] of their objects, the paths of the fields that are masked whole.
	Fields map[string][]string `json:"fields,omitempty"`
}

func (l leaf) hash() string { return sdk.Hash([]string{l.key, l.text})[:12] }

// Conceal masks a revision's secrets in the task's output. manifest and trees are the manifest and the values
// of the revision that s was computed for.
func (s *Secrets) Conceal(task *moduleutil.Task, manifest string, trees ...map[string]any) {
	secrets, _ := secretsIn(manifest)
	concealData(task, secrets, vocabularyOf(manifest))
	for _, tree := range trees {
		for keys, text := range values.Leaves(tree) {
			if _, isSecret := slices.BinarySearch(s.Values, leaf{keys[len(keys)-1], text}.hash()); isSecret {
				task.Conceal(text)
			}
		}
	}
}

// conceal hides what was traced, and returns it as a mark stores it. A random field may be made of
// the same chance as a Secret, so it counts as dependent.
func (t *trace) conceal(task *moduleutil.Task, volatile Differences) *Secrets {
	if t == nil {
		return nil
	}
	s := &Secrets{Fields: map[string][]string{}}
	vocabulary, perturbed := vocabularyOf(t.perturbed), newIndex(t.perturbed)
	concealData(task, t.secrets, vocabulary)
	var restoring, deleting []string
	for _, l := range slices.Concat(t.leaves, t.unprobed) {
		if !vocabulary.Excuses(l.key, l.text) {
			task.Conceal(l.text)
			s.Values = append(s.Values, l.hash())
		}
		restoring, deleting = append(restoring, perturb(l.text), l.text), append(deleting, l.text, "")
	}
	for _, l := range t.unprobed {
		concealInParts(task, l)
	}
	slices.Sort(s.Values)

	restore, strip := strings.NewReplacer(restoring...).Replace, strings.NewReplacer(deleting...).Replace
	fields := maps.Clone(volatile)
	for id, difference := range t.dependent {
		// Where the secrets stand in a field as they are, the rest of it can stay readable.
		masked := tree.Edit(difference.Own, task.Mask)
		if _, isText := masked.(string); isText && isReplaced(difference.Other, difference.Own, restore) && isReplaced(masked, masked, strip) {
			continue
		}
		_, isVolatile := volatile[id]
		if text, isText := masked.(string); isText && !isVolatile && !kube.IsPlainWord(text) && !perturbed.contains(text) {
			task.Conceal(difference.Own.(string)) // The server may quote it in a refusal.
		}
		fields[id] = difference
	}
	for id := range fields {
		s.Fields[id.Object] = append(s.Fields[id.Object], id.Path)
	}
	for _, paths := range s.Fields {
		slices.Sort(paths)
	}
	return s
}

func vocabularyOf(manifest string) kube.Vocabulary {
	vocabulary := kube.VocabularyOf()
	for _, document := range kube.Documents(manifest) {
		objects, _ := kube.Parse(document) // One that cannot be read excuses nothing.
		vocabulary.Add(objects...)
	}
	return vocabulary
}

func concealData(task *moduleutil.Task, secrets []kube.Object, vocabulary kube.Vocabulary) {
	for key, text := range kube.SecretData(secrets...) {
		if !vocabulary.Excuses(key, text) {
			task.Conceal(text)
		}
	}
}

// concealInParts is for a secret whose way through the templates is not known. Escaping and indenting
// leave its words as they are.
func concealInParts(task *moduleutil.Task, l leaf) {
	parts := words(l.text)
	if len(parts) < 2 {
		return
	}
	for _, word := range parts {
		if len(word) >= shortestTelling && (!kube.IsPlainWord(word) || moduleutil.MayNameCredential(l.key) || len(word) >= shortestTellingNumber) {
			task.Conceal(word)
		}
	}
	task.Conceal(strings.Split(l.text, "\n")...)
}

// ConcealUntraced masks the data of a manifest's Secrets, and each value whose words occur in that data. It is
// for a manifest that cannot be rendered again to trace its secrets.
func ConcealUntraced(task *moduleutil.Task, manifest string, trees ...map[string]any) {
	secrets, _ := secretsIn(manifest)
	if len(secrets) == 0 {
		return
	}
	vocabulary, data := vocabularyOf(manifest), indexData(secrets)
	concealData(task, secrets, vocabulary)
	for _, tree := range trees {
		for keys, text := range values.Leaves(tree) {
			l := leaf{keys[len(keys)-1], text}
			isInData := l.isIn(data) || data.contains(base64.RawStdEncoding.EncodeToString([]byte(text)))
			if l.isTelling() && isInData && !vocabulary.Excuses(l.key, l.text) {
				task.Conceal(text)
				concealInParts(task, l)
			}
		}
	}
}

// HasSecrets reports whether a manifest holds a Secret.
func HasSecrets(manifest string) bool {
	secrets, _ := secretsIn(manifest)
	return len(secrets) > 0
}

// ConcealSuspects masks the values whose keys are named like a credential, or occur in the template of a
// Secret. It is for a chart that failed to render, where the values that reach a Secret cannot be traced.
func ConcealSuspects(task *moduleutil.Task, c *sdk.Chart, given map[string]any) {
	templates := secretTemplates(c)
	for _, tree := range []map[string]any{given, c.Defaults()} {
		for path, text := range values.Leaves(tree) {
			if slices.ContainsFunc(path, func(key string) bool { return moduleutil.MayNameCredential(key) || mentions(templates, key) }) {
				task.Conceal(text)
			}
		}
	}
}

func secretTemplates(c *sdk.Chart) (text string) {
	for _, template := range c.Templates() {
		if secretKind.MatchString(template) {
			text += template
		}
	}
	return text
}

func mentions(templates, key string) bool {
	return strings.Contains(templates, "."+key) || strings.Contains(templates, `"`+key+`"`)
}
