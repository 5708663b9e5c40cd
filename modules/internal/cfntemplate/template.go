// Package cfntemplate reads CloudFormation templates and tells how two of them differ. It knows no
// AWS client: what a template cannot say by itself stays unresolved.
package cfntemplate

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxBytes is the size of the largest template that CloudFormation takes.
const MaxBytes = 1 << 20

// MaxDepth is how deep mappings and lists may nest.
const MaxDepth = 100

// A Template is a parsed template. Its zero value is that of a stack which does not exist yet.
type Template struct {
	// Body is the text to send: the text given, but with YAML's aliases written out, since
	// CloudFormation refuses them.
	Body       string
	Parameters map[string]Parameter
	// Warnings name lines that may not mean what their author thinks.
	Warnings []string

	// sections holds maps, lists, strings, booleans and json.Number, with functions in their long form.
	sections map[string]any
}

// Parse reads JSON, or YAML with short tags. The name is for messages.
func Parse(name, text string) (*Template, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than CloudFormation's limit of %d bytes", name, MaxBytes)
	}
	template := &Template{Body: text}
	tree, err := ParseJSON(name, text)
	if err != nil && !json.Valid([]byte(text)) {
		jsonErr := err
		if tree, err = template.parseYAML(name); err != nil && strings.HasPrefix(strings.TrimSpace(text), "{") {
			err = jsonErr
		}
	}
	if err != nil {
		return nil, err
	}
	if template.sections = mapping(tree); template.sections == nil {
		return nil, fmt.Errorf("%s is not a template: it must be a mapping with a Resources section", name)
	}
	template.Parameters = declaredParameters(template.section("Parameters"))
	return template, nil
}

func (t *Template) section(name string) map[string]any { return mapping(t.sections[name]) }

func mapping(value any) map[string]any {
	entries, _ := value.(map[string]any)
	return entries
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

// scalarText returns a known scalar as CloudFormation passes it on, which is always as text.
func scalarText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return value.String(), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d*[1-9])?$`)

// numberOrText makes a number only of what a number can spell, so that 1.10 and 007 stay as typed.
func numberOrText(text string) any {
	if plainNumber.MatchString(text) {
		return json.Number(text)
	}
	return text
}
