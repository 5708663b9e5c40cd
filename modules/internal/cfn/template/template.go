// Package template reads CloudFormation templates and tells how two of them differ. It knows no
// AWS client: what a template cannot say by itself stays unresolved.
package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gantry.deploy/modules/internal/util/textfile"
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

// A SyntaxError means that this package can parse a text as neither JSON nor YAML.
// CloudFormation's own parser is more lenient, and may still read it.
type SyntaxError struct{ error }

// IsSyntaxError reports whether err holds a [SyntaxError].
func IsSyntaxError(err error) bool { return errors.As(err, &SyntaxError{}) }

// ReadFile returns the text of a template file, which may be UTF-8 or UTF-16 and have any line ends.
func ReadFile(path string) (string, error) {
	const asUTF16 = 2*MaxBytes + 2
	text, err := textfile.Read(path, asUTF16)
	if err != nil {
		return "", fmt.Errorf("cannot read the template: %w", err)
	}
	return string(text), nil
}

// Parse parses a template in JSON, or in YAML with short tags such as !Ref. name is for messages.
func Parse(name, text string) (*Template, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than CloudFormation's limit of %d bytes", name, MaxBytes)
	}
	template := &Template{Body: text}
	tree, err := ParseJSON(name, text)
	if err != nil && !json.Valid([]byte(text)) {
		jsonErr := err
		tree, err = template.parseYAML(name)
		if err != nil && strings.HasPrefix(strings.TrimSpace(text), "{") {
			err = inJSONTerms(err, jsonErr)
		}
	}
	if err != nil {
		return nil, err
	}
	template.sections = mapping(tree)
	if template.sections == nil {
		return nil, fmt.Errorf("%s is not a template: it must be a mapping with a Resources section", name)
	}
	template.Parameters = declaredParameters(template.section("Parameters"))
	return template, nil
}

// inJSONTerms words the failure to read a text that was meant as JSON.
func inJSONTerms(yamlErr, jsonErr error) error {
	if IsSyntaxError(yamlErr) {
		return SyntaxError{jsonErr}
	}
	return jsonErr
}

// Declared returns the template's parameters by name. It returns nil for a nil Template.
func (t *Template) Declared() map[string]Parameter { return cmp.Or(t, &Template{}).Parameters }

// Public returns the text of a template's resources, outputs and mappings, and of the defaults of its parameters that
// are not NoEcho.
func (t *Template) Public() string {
	if t == nil {
		return ""
	}
	public := []any{t.sections["Resources"], t.sections["Outputs"], t.sections["Mappings"]}
	for _, parameter := range t.Parameters {
		if !parameter.NoEcho && parameter.Default != nil {
			public = append(public, *parameter.Default)
		}
	}
	return fmt.Sprint(public...)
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
