package secret

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
)

// textsIn returns each text and number of plain data, with the key that it stands under. The items of a list
// stand under the list's, and the top under name.
func textsIn(name string, data any) (found []mask.Secret) {
	switch data := data.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(data)) {
			found = append(found, textsIn(key, data[key])...)
		}
	case []any:
		for _, item := range data {
			found = append(found, textsIn(name, item)...)
		}
	case string:
		found = append(found, mask.Secret{Name: name, Value: data})
	case json.Number:
		found = append(found, mask.Secret{Name: name, Value: data.String()})
	}
	return found
}

func valuesOf(texts []mask.Secret) []string {
	values := make([]string, len(texts))
	for i, text := range texts {
		values[i] = text.Value
	}
	return values
}

func unnamed(texts []mask.Secret) []mask.Secret {
	secrets := make([]mask.Secret, len(texts))
	for i, text := range texts {
		secrets[i].Value = text.Value
	}
	return secrets
}

func isContainer(data any) bool {
	switch data.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// identityFields say which Kubernetes object something is. They are no secret, whatever else the object holds.
var identityFields = []string{"apiVersion", "kind", "metadata", "type"}

// withoutIdentity returns plain data without the identity of the Kubernetes objects in it, and their names.
func withoutIdentity(data any) (_ any, names []string) {
	switch data := data.(type) {
	case map[string]any:
		metadata, isObject := data["metadata"].(map[string]any)
		isObject = isObject && data["kind"] != nil
		if isObject {
			names = valuesOf(textsIn("", metadata["name"]))
		}
		entries := map[string]any{}
		for key, entry := range data {
			if !isObject || !slices.Contains(identityFields, key) {
				rest, inner := withoutIdentity(entry)
				entries[key], names = rest, append(names, inner...)
			}
		}
		return entries, names
	case []any:
		items := make([]any, len(data))
		for i, item := range data {
			rest, inner := withoutIdentity(item)
			items[i], names = rest, append(names, inner...)
		}
		return items, names
	}
	return data, nil
}

// payloads are the keys under which a result holds what its task was run for.
var payloads = []string{"", "stdout", "stdout_lines", "content", "msg", "user_input", "value"}

// chosenValues returns the values of data that a playbook has put together, of which any may be a secret.
func chosenValues(name string, data any) []mask.Secret {
	data, _ = withoutIdentity(data)
	return textsIn(name, data)
}

// givenValues returns the values of a result, but for ARNs, echoes of the arguments, and ordinary words that are no payload.
func givenValues(data, arguments any) (found []mask.Secret) {
	echoed := map[mask.Secret]bool{}
	for _, text := range textsIn("", arguments) {
		echoed[text] = true
	}
	for _, text := range chosenValues("", data) {
		if slices.Contains(payloads, text.Name) || isCredential(text) {
			found = append(found, mask.Secret{Value: text.Value})
		} else if !echoed[text] && !strings.HasPrefix(text.Value, "arn:") && !mask.IsOrdinary(text.Value) {
			found = append(found, text)
		}
	}
	return found
}

func isCredential(text mask.Secret) bool {
	return mask.MayNameCredential(text.Name) && mask.IsCredentialVariable(text.Name, text.Value)
}

// credentialsAmong returns those of the texts that their names show to be credentials.
func credentialsAmong(texts []mask.Secret) []mask.Secret {
	return unnamed(slices.DeleteFunc(slices.Clone(texts), func(text mask.Secret) bool { return !isCredential(text) }))
}
