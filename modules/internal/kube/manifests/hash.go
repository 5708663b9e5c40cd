package manifests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// hashLetters is how kubectl and kubernetes.core keep a hash from spelling a word.
var hashLetters = strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t")

// appendHash gives a ConfigMap the name that kubernetes.core gives it, and leaves other kinds alone.
// Plans show names, and a fast hash of a weak password gives it away, so it refuses to hash a secret.
func appendHash(task *moduleutil.Task, o kube.Object) error {
	key := "name"
	if o.Name() == "" {
		key = "generateName"
	}
	name := o.Text("metadata", key)
	if name == "" || o.GroupKind() != "ConfigMap" && !o.IsSecret() {
		return nil
	}
	data, hasData := o["data"]
	if !hasData {
		data = ""
	}
	content := fmt.Sprintf(`{"data":%s,"kind":"ConfigMap",%q:%s}`, asciiJSON(data), key, asciiJSON(name))
	switch {
	case o.IsSecret() || task.HoldsSecret(data):
		return fmt.Errorf("append_hash would put a hash of the secrets in %s into its name, where it helps to guess them: "+
			"put a version in the name instead", o)
	case moduleutil.HasPlaceholder(content):
		return fmt.Errorf("append_hash cannot name %s, since its content is known only after apply", o)
	}
	hash := sha256.Sum256([]byte(content))
	o.Set(name+"-"+hashLetters.Replace(fmt.Sprintf("%x", hash[:5])), "metadata", key)
	return nil
}

// asciiJSON writes JSON as Python does, with an escape for all but printable ASCII.
func asciiJSON(value any) string {
	var encoded, escaped strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It holds only what JSON has.
	for _, unit := range utf16.Encode([]rune(strings.TrimSpace(encoded.String()))) {
		if unit <= '~' {
			escaped.WriteRune(rune(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
