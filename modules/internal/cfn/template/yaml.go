package template

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gantry.deploy/modules/internal/util/yamlfault"
	"gantry.deploy/moduleutil"
)

// A yamlReader turns a document's nodes into plain data. It works on nodes because decoding would
// lose the short tags, and would make numbers and times of what CloudFormation keeps as text.
type yamlReader struct {
	name string
	// budget is what is left of the size that aliases may expand to.
	budget     int
	hasAliases bool
	warnings   []string
	// standIns take the place of placeholders while the text is parsed.
	standIns moduleutil.StandIns
}

func (t *Template) parseYAML(name string) (any, error) {
	reader := yamlReader{name: name, budget: 2 * MaxBytes}
	root, err := reader.read(t.Body)
	if err != nil || root == nil {
		return nil, err
	}
	if reader.hasAliases {
		t.Body, err = writeOut(root)
		if err != nil {
			return nil, fmt.Errorf("%s: cannot write out its aliases: %w", name, err)
		}
		if len(t.Body) > MaxBytes {
			return nil, reader.tooLarge(root)
		}
	}
	tree := reader.value(root)
	t.Warnings = reader.warnings
	return tree, nil
}

// read returns the text's one document with its aliases expanded, or nil if it has none.
func (r *yamlReader) read(text string) (*yaml.Node, error) {
	r.standIns = moduleutil.StandIns{}
	text = r.standIns.Insert(text)
	root, err := onlyDocument(r.name, text)
	if err != nil || root == nil {
		return nil, err
	}
	return root, r.expand(root, 0)
}

func onlyDocument(name, text string) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, SyntaxError{yamlfault.Locate(name, []byte(text), err)}
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fmt.Errorf("%s, line %d: a second YAML document begins; a template is one", name, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// expand replaces aliases and merge keys with the nodes that they stand for. Those are shared and
// not copied, so a document that would be enormous is refused before it takes any memory.
func (r *yamlReader) expand(node *yaml.Node, level int) error {
	if level > MaxDepth {
		return fmt.Errorf("%s, line %d: nested more than %d levels deep", r.name, node.Line, MaxDepth)
	}
	r.budget -= 2 + len(node.Value)
	if r.budget < 0 {
		return r.tooLarge(node)
	}
	node.Anchor, node.HeadComment, node.LineComment, node.FootComment = "", "", "", ""
	if node.Kind == yaml.ScalarNode {
		node.Value = r.standIns.Restore(node.Value)
		spellOut(node)
	}
	for i, child := range node.Content {
		if child.Kind == yaml.AliasNode {
			node.Content[i], r.hasAliases = child.Alias, true
		}
		if err := r.expand(node.Content[i], level+1); err != nil {
			return err
		}
	}
	if node.Kind == yaml.MappingNode {
		return r.merge(node)
	}
	return nil
}

// spellOut gives a scalar a form that the encoder writes faithfully. It would add line breaks to
// folded text, and make empty text of an omitted value between braces or brackets.
func spellOut(scalar *yaml.Node) {
	switch {
	case scalar.Style == 0 && scalar.Value == "":
		scalar.Value = "null"
	case scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(scalar.Value, "\n"):
		scalar.Style = scalar.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
}

func (r *yamlReader) tooLarge(node *yaml.Node) error {
	return fmt.Errorf("%s, line %d: with its aliases written out, the template is larger than CloudFormation's limit of %d bytes",
		r.name, node.Line, MaxBytes)
}

// merge applies a mapping's << keys. Its own keys win, then those of the earlier source.
func (r *yamlReader) merge(node *yaml.Node) error {
	var own, sources []*yaml.Node
	taken := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("%s, line %d: a key must be text; quote a value that begins with {{", r.name, key.Line)
		case key.Tag != "!!merge":
			own, taken[key.Value] = append(own, key, value), true
		case value.Kind == yaml.SequenceNode:
			sources, r.hasAliases = append(sources, value.Content...), true
		default:
			sources, r.hasAliases = append(sources, value), true
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("%s, line %d: << takes a mapping or a list of mappings", r.name, node.Line)
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if !taken[pair[0].Value] {
				own, taken[pair[0].Value] = append(own, pair...), true
			}
		}
	}
	node.Content = own
	return nil
}

func writeOut(root *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(root), encoder.Close())
	return text.String(), err
}

func (r *yamlReader) value(node *yaml.Node) any {
	var value any
	switch node.Kind {
	case yaml.MappingNode:
		entries := make(map[string]any, len(node.Content)/2)
		for pair := range slices.Chunk(node.Content, 2) {
			if _, repeated := entries[pair[0].Value]; repeated {
				r.warnf(pair[0], "the key %s is given twice", pair[0].Value)
			}
			entries[pair[0].Value] = r.value(pair[1])
		}
		value = entries
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = r.value(item)
		}
		value = items
	default:
		value = r.scalar(node)
	}
	if function := shortFunction(node); function != "" {
		return map[string]any{function: value}
	}
	return value
}

// shortFunction returns the long name of the function that a node's tag calls, or "" if it calls none.
func shortFunction(node *yaml.Node) string {
	switch function, isTagged := strings.CutPrefix(node.Tag, "!"); {
	case !isTagged || function == "" || function[0] == '!':
		return ""
	case function == "Ref" || function == "Condition":
		return function
	default:
		return "Fn::" + function
	}
}

var accountWithLeadingZero = regexp.MustCompile(`^0\d{11}$`)

// scalar follows YAML 1.1, as CloudFormation does.
func (r *yamlReader) scalar(node *yaml.Node) any {
	if node.Style != 0 {
		return node.Value
	}
	switch node.Value {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false
	}
	if accountWithLeadingZero.MatchString(node.Value) {
		r.warnf(node, "quote this account ID, or CloudFormation may read it as a number and drop its leading zero")
	}
	return numberOrText(node.Value)
}

func (r *yamlReader) warnf(node *yaml.Node, format string, args ...any) {
	const mostWarnings = 10
	if len(r.warnings) < mostWarnings {
		r.warnings = append(r.warnings, fmt.Sprintf("%s, line %d: %s.", r.name, node.Line, fmt.Sprintf(format, args...)))
	}
}
