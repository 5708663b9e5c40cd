package charts

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// No list of encodings is ever complete, so secrets are followed through the templates: a value is
// secret if changing it changes the data of a Secret, and so is each field that changes with it.

const (
	// shortestTelling is the length from which a text inside a Secret's data is not there by chance.
	shortestTelling = 4
	// shortestTellingNumber leaves out ports and counts.
	shortestTellingNumber = 6
	// mostProbes bounds the search. The values that are still in doubt after it count as secret.
	mostProbes = 64
)

// A leaf is a string or number in the values, with the key that it stands under.
type leaf struct{ key, text string }

// A trace holds the values that reach a rendering's Secrets, and the other fields that depend on those values.
type trace struct {
	// secrets are the Secrets that were rendered or looked up.
	secrets []kube.Object
	// leaves reach a Secret. unprobed may, but the chart refuses to render once they are changed.
	leaves, unprobed []leaf
	// dependent are the fields that differ in perturbed, which is the manifest with the leaves changed.
	dependent Differences
	perturbed string
}

// traceSecrets returns nil for a rendering that has no Secret, has looked none up and was given no secret.
func traceSecrets(ctx context.Context, task *moduleutil.Task, in Input, actual *Rendering, standIns moduleutil.StandIns) (t *trace, err error) {
	rendered, sources := secretsIn(WithHooks(actual.Rendered, actual.Hooks))
	lookedUp := in.Cluster.foundSecrets()
	t = &trace{secrets: slices.Concat(rendered, lookedUp), perturbed: actual.withHooks()}
	if len(rendered) > 0 {
		data := indexData(rendered)
		if err := t.findLeaves(ctx, in, sources, candidates(in, data, standIns), data); err != nil {
			return nil, err
		}
	}
	known := slices.DeleteFunc(findKnown(in.Values, t.leaves, task.SecretsIn), func(text string) bool { return standIns.Restore(text) != text })
	if len(t.secrets)+len(known) == 0 {
		return nil, nil
	}
	if len(t.leaves)+len(lookedUp)+len(known) == 0 {
		return t, nil
	}
	other, err := in.try(ctx, probe{editValue: known.perturbing(t.leaves), lookups: lookupEdits{secrets: true}})
	if other == nil && err == nil && len(known) > 0 { // The chart may take the leaves' change alone.
		known = nil
		other, err = in.try(ctx, probe{editValue: perturbing(t.leaves), lookups: lookupEdits{secrets: true}})
	}
	if other == nil {
		t.leaves, t.unprobed = nil, append(t.unprobed, t.leaves...)
		return t, err
	}
	t.perturbed = other.withHooks()
	t.dependent = Diff(actual.withHooks(), known.restore(t.perturbed))
	return t, nil
}

// secretsIn returns a manifest's Secrets and the templates that they are from.
func secretsIn(manifest string) (secrets []kube.Object, sources []string) {
	for _, document := range kube.Documents(manifest) {
		if !strings.Contains(document, "Secret") || !secretKind.MatchString(document) {
			continue
		}
		objects, _ := kube.Parse(document) // The caller hears of it when it parses the manifest.
		objects = slices.DeleteFunc(objects, func(o kube.Object) bool { return !o.IsSecret() })
		if len(objects) > 0 {
			secrets, sources = append(secrets, objects...), append(sources, kube.Source(document))
		}
	}
	return secrets, sources
}

var secretKind = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret`)

func indexData(secrets []kube.Object) index {
	var texts []string
	for _, text := range kube.SecretData(secrets...) {
		texts = append(texts, text)
	}
	return newIndex(strings.Join(texts, "\x00"))
}

// candidates returns the leaves that may be secret: all that the task gives, and the chart's defaults
// that are seen in the data. A word that the templates compare with is a choice, and no secret.
func candidates(in Input, data index, standIns moduleutil.StandIns) []leaf {
	literals := map[string]bool{}
	in.eachAction(func(action string) {
		for i, part := range strings.Split(action, `"`) {
			literals[part] = literals[part] || i%2 == 1
		}
	})
	found := map[leaf]bool{}
	for i, tree := range append([]map[string]any{in.Values}, in.defaults()...) {
		for keys, text := range values.Leaves(tree) {
			l := leaf{keys[len(keys)-1], text}
			isWorthProbing := moduleutil.MayNameCredential(l.key) || l.isTelling() && !literals[text] && (i == 0 || !kube.IsPlainWord(text))
			if isWorthProbing && (i == 0 || l.isIn(data)) && perturb(text) != text && standIns[text] == "" {
				found[l] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b leaf) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.text, b.text)) })
}

func (l leaf) isTelling() bool {
	if _, err := strconv.ParseFloat(l.text, 64); err == nil {
		return len(l.text) >= shortestTellingNumber
	}
	return len(l.text) >= shortestTelling && l.key != "kind" && l.key != "apiVersion"
}

// isIn reports whether data has the leaf's words. Escaping and indenting change only what is between them.
func (l leaf) isIn(data index) bool {
	parts := words(l.text)
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(word string) bool { return !data.contains(word) })
}

func isLetterOrDigit(r rune) bool { return shift(r) != r }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isLetterOrDigit(r) })
}

// findLeaves halves the groups of candidates that change the Secrets, until single ones are left.
func (t *trace) findLeaves(ctx context.Context, in Input, sources []string, candidates []leaf, data index) error {
	var groups [][]leaf
	var unseen []leaf
	for _, l := range candidates {
		if l.isIn(data) {
			groups = append(groups, []leaf{l})
		} else {
			unseen = append(unseen, l)
		}
	}
	if len(unseen) > 0 {
		groups = append(groups, unseen)
	}
	if len(groups) == 0 {
		return nil
	}
	secrets, err := newSecretProber(ctx, in, sources)
	for spent := 0; err == nil && len(groups) > 0; {
		spent += len(groups)
		if spent > mostProbes {
			t.leaves = append(t.leaves, slices.Concat(groups...)...)
			break
		}
		var effects []effect
		effects, err = parallel.Map(ctx, runtime.GOMAXPROCS(0), groups, secrets.effectOf)
		if err == nil {
			groups = t.narrow(groups, effects, data)
		}
	}
	return err
}

// narrow keeps the single leaves that are secret, and returns the groups that are still in doubt.
func (t *trace) narrow(groups [][]leaf, effects []effect, data index) (halves [][]leaf) {
	for i, group := range groups {
		switch l := group[0]; {
		case effects[i] == noEffect:
		case len(group) > 1:
			halves = append(halves, group[:len(group)/2], group[len(group)/2:])
		case effects[i] == changesData:
			t.leaves = append(t.leaves, l)
		case l.isIn(data) && (effects[i] == refused || moduleutil.MayNameCredential(l.key)):
			t.unprobed = append(t.unprobed, l)
		}
	}
	return halves
}
