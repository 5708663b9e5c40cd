package template

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Path locates a value in a template, by mapping keys and list indexes.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Walk calls visit with each mapping in the template, in a fixed order. visit must not change the mappings.
func (t *Template) Walk(visit func(Path, map[string]any)) { walk(nil, t.sections, visit) }

func walk(path Path, value any, visit func(Path, map[string]any)) {
	path = slices.Clip(path)
	for i, item := range list(value) {
		walk(append(path, strconv.Itoa(i)), item, visit)
	}
	if entries := mapping(value); entries != nil {
		visit(path, entries)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			walk(append(path, key), entries[key], visit)
		}
	}
}

// An Edit sets one entry of a mapping.
type Edit struct {
	Path  Path
	Value any
}

// Edit returns a template with the edits made. JSON stays JSON and YAML stays YAML, with every
// other scalar spelled as it was, so that CloudFormation reads those no differently.
func (t *Template) Edit(name string, edits []Edit) (*Template, error) {
	edit := editYAML
	if json.Valid([]byte(t.Body)) {
		edit = editJSON
	}
	body, err := edit(name, t.Body, edits)
	if err != nil {
		return nil, err
	}
	return Parse(name, body)
}

func editJSON(name, text string, edits []Edit) (string, error) {
	tree, err := ParseJSON(name, text)
	if err != nil {
		return "", err
	}
	for _, edit := range edits {
		parent, last := tree, len(edit.Path)-1
		for _, step := range edit.Path[:last] {
			if index, err := strconv.Atoi(step); err == nil && list(parent) != nil {
				parent = list(parent)[index]
			} else {
				parent = mapping(parent)[step]
			}
		}
		mapping(parent)[edit.Path[last]] = edit.Value
	}
	return EncodeJSON(tree)
}

func editYAML(name, text string, edits []Edit) (string, error) {
	root, err := (&yamlReader{name: name, budget: 2 * MaxBytes}).read(text)
	if err != nil {
		return "", err
	}
	for _, edit := range edits {
		parent, last := root, len(edit.Path)-1
		for _, step := range edit.Path[:last] {
			parent = childOf(parent, step)
		}
		node := childOf(parent, edit.Path[last])
		if node == nil {
			node = &yaml.Node{}
			parent.Content = append(parent.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: edit.Path[last]}, node)
		}
		if err := node.Encode(edit.Value); err != nil {
			return "", err
		}
	}
	return writeOut(root)
}

// childOf takes one step of a path that [Template.Walk] gave.
func childOf(node *yaml.Node, step string) *yaml.Node {
	if function := shortFunction(node); function != "" && function == step {
		return &yaml.Node{Kind: node.Kind, Content: node.Content}
	}
	if index, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode {
		return node.Content[index]
	}
	var found *yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == step {
			found = pair[1] // Of a key that is given twice, the last counts.
		}
	}
	return found
}
