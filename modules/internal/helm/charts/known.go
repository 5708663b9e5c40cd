package charts

import (
	"cmp"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
)

// knownSecrets lists the texts in a task's values that are known to be secret without the chart, such as those
// from Ansible Vault. They are masked wherever they appear unchanged. Fields that the chart derives from them,
// such as a checksum, are found by rendering again with the texts changed.
type knownSecrets []string

// findKnown leaves out the leaves that reach a Secret, which are changed whole.
func findKnown(given map[string]any, traced []leaf, secretsOf func(name, text string) []string) (known knownSecrets) {
	for keys, text := range values.Leaves(given) {
		if l := (leaf{keys[len(keys)-1], text}); !slices.Contains(traced, l) {
			known = append(known, secretsOf(l.key, l.text)...)
		}
	}
	known = slices.DeleteFunc(known, func(text string) bool { return !leaf{text: text}.isTelling() })
	// Of two secrets that begin alike, a replacer must try the longer first.
	slices.SortFunc(known, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(known)
}

// perturbing returns the edit that changes the leaves, and the known secrets within all other values.
func (k knownSecrets) perturbing(leaves []leaf) func(key string, scalar any) any {
	var pairs []string
	for _, text := range k {
		pairs = append(pairs, text, perturb(text))
	}
	whole, parts := perturbing(leaves), strings.NewReplacer(pairs...)
	return func(key string, scalar any) any {
		text, isText := scalar.(string)
		if changed := whole(key, scalar); !isText || changed != scalar {
			return changed
		}
		return parts.Replace(text)
	}
}

// restore changes the known secrets back wherever they stand as they are.
func (k knownSecrets) restore(manifest string) string {
	var pairs []string
	for _, text := range k {
		pairs = append(pairs, perturb(text), text)
	}
	return strings.NewReplacer(pairs...).Replace(manifest)
}
