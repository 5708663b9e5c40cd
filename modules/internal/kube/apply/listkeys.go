package apply

import (
	"cmp"
	"fmt"
	"strings"

	"gantry.deploy/modules/internal/kube"
)

// A strategic merge pairs the items of a list by one key, and loses or mixes those that share it, such
// as port 53 for TCP and for UDP. Such lists are merged here, under keys that are made unique.

// sharedKeys names the lists in which the API lets items share their merge key, with that key.
var sharedKeys = map[string][]string{
	"ports":                     {"port", "containerPort"},
	"topologySpreadConstraints": {"topologyKey"},
	"env":                       {"name"},
	"hostAliases":               {"ip"},
	"imagePullSecrets":          {"name"},
}

// keySeparator parts the merge key's value, as JSON, from what makes it unique.
const keySeparator = "\x00"

// eachKeyedList calls do for each such list in value, with the items that have the key.
func eachKeyedList(value any, do func(items []kube.Object, key string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachKeyedList(item, do)
		}
	case map[string]any:
		for name, entry := range value {
			for _, key := range sharedKeys[name] {
				if items := kube.Object(value).Items(name); len(items) > 0 && items[0][key] != nil {
					do(items, key)
				}
			}
			eachKeyedList(entry, do)
		}
	}
}

func hasSharedKeys(objects ...kube.Object) (shared bool) {
	for _, o := range objects {
		eachKeyedList(map[string]any(o), func(items []kube.Object, key string) {
			seen := map[string]bool{}
			for _, item := range items {
				shared = shared || seen[fmt.Sprint(item[key])]
				seen[fmt.Sprint(item[key])] = true
			}
		})
	}
	return shared
}

func withUniqueKeys(o kube.Object) kube.Object {
	o = o.Clone()
	eachKeyedList(map[string]any(o), func(items []kube.Object, key string) {
		counts := map[string]int{}
		for _, item := range items {
			qualifier := cmp.Or(item.Text("protocol"), item.Text("whenUnsatisfiable"), "TCP")
			unique := string(kube.Object{key: item[key]}.JSON()) + keySeparator + qualifier
			counts[unique]++
			item[key] = fmt.Sprint(unique, counts[unique])
		}
	})
	return o
}

func withOriginalKeys(o kube.Object) kube.Object {
	eachKeyedList(map[string]any(o), func(items []kube.Object, key string) {
		for _, item := range items {
			encoded, _, _ := strings.Cut(item.Text(key), keySeparator)
			original, _ := kube.FromJSON([]byte(encoded))
			item[key] = original[key]
		}
	})
	return o
}
