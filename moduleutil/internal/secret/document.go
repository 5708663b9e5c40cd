package secret

import (
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
)

// valuesInDocument returns the values in a text, each with its key, if the text is a mapping or a list in JSON or YAML.
func valuesInDocument(text string) (found []mask.Secret) {
	// Ansible tries JSON first too. A YAML parser refuses some of it, such as an escaped emoji.
	var data any
	if plain.Unmarshal([]byte(text), &data) == nil && isContainer(data) {
		return textsIn("", data)
	}
	decoder := yaml.NewDecoder(strings.NewReader(respelled(text)))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return found
		case err != nil:
			return nil
		case document.Content[0].Kind != yaml.ScalarNode:
			found = append(found, scalarsIn("", document.Content[0])...)
		}
	}
}

// scalarsIn passes over aliases, whose values it meets where they are defined.
func scalarsIn(name string, node *yaml.Node) (found []mask.Secret) {
	switch node.Kind {
	case yaml.ScalarNode:
		return []mask.Secret{{Name: name, Value: restored(node)}}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			found = append(found, scalarsIn(restored(pair[0]), pair[1])...)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			found = append(found, scalarsIn(name, item)...)
		}
	}
	return found
}

// Go's YAML parser refuses three things that Ansible's takes: a question mark in a bare value within brackets,
// the escape \/ and the directive %YAML 1.2. The first two pass through it as code points that no text uses.
const (
	questionMark = "\ufdd0"
	escapedSlash = "\ufdd1"
)

var (
	explicitKey      = lazy(`(?m)^([ -]*)` + questionMark + `(\s)`)
	versionDirective = lazy(`(?m)^(\x{feff}?%YAML[ \t]+)1\.2`)
)

func respelled(text string) string {
	text = strings.NewReplacer("?", questionMark, `\\`, `\\`, `\/`, escapedSlash).Replace(text)
	text = explicitKey().ReplaceAllString(text, "${1}?${2}")
	return versionDirective().ReplaceAllString(text, "${1}1.1")
}

// restored returns the value that a scalar had before it was respelled.
func restored(scalar *yaml.Node) string {
	slash := `\/`
	if scalar.Style&yaml.DoubleQuotedStyle != 0 {
		slash = "/"
	}
	return strings.ReplaceAll(strings.ReplaceAll(scalar.Value, questionMark, "?"), escapedSlash, slash)
}
