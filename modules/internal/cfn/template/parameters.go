package template

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2"
)

// A Parameter is one entry of a template's Parameters section.
type Parameter struct {
	Type          string
	Description   string
	Default       *string
	AllowedValues []string
	NoEcho        bool

	declaration map[string]any
}

// FromSSM reports whether the parameter's value is the name of a Systems Manager parameter, which
// CloudFormation looks up on each update.
func (p Parameter) FromSSM() bool { return strings.HasPrefix(p.Type, "AWS::SSM::Parameter::Value<") }

func (p Parameter) isList() bool { return strings.Contains(p.Type, "List") }

func declaredParameters(section map[string]any) map[string]Parameter {
	parameters := make(map[string]Parameter, len(section))
	for name, declaration := range section {
		fields := mapping(declaration)
		parameter := Parameter{declaration: fields}
		parameter.Type, _ = scalarText(fields["Type"])
		parameter.Description, _ = scalarText(fields["Description"])
		if text, ok := scalarText(fields["Default"]); ok {
			parameter.Default = &text
		}
		for _, allowed := range list(fields["AllowedValues"]) {
			if text, ok := scalarText(allowed); ok {
				parameter.AllowedValues = append(parameter.AllowedValues, text)
			}
		}
		noEcho, _ := scalarText(fields["NoEcho"])
		parameter.NoEcho = strings.EqualFold(noEcho, "true")
		parameters[name] = parameter
	}
	return parameters
}

// check returns the constraint that a value breaks. The error never quotes the value, which may be a secret.
func (p Parameter) check(value string) error {
	if IsUnknown(value) || p.FromSSM() {
		return nil
	}
	items := []string{value}
	if p.isList() {
		items = splitList(value)
	}
	for _, item := range items {
		err := p.checkItem(item)
		if advice, _ := scalarText(p.declaration["ConstraintDescription"]); err != nil && advice != "" {
			return fmt.Errorf("%w (%s)", err, advice)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p Parameter) checkItem(item string) error {
	if p.Type == "Number" || p.Type == "List<Number>" {
		return p.checkNumber(item)
	}
	if len(p.AllowedValues) > 0 && !slices.Contains(p.AllowedValues, item) {
		return errNotAllowed
	}
	if pattern, ok := scalarText(p.declaration["AllowedPattern"]); ok && !mayMatch(pattern, item) {
		return fmt.Errorf("must match its AllowedPattern %s", pattern)
	}
	if p.Type != "String" {
		return nil
	}
	length := big.NewFloat(float64(len(utf16.Encode([]rune(item))))) // As Java counts.
	return p.checkRange(length, "MinLength", "MaxLength")
}

var errNotAllowed = errors.New("must be one of its AllowedValues")

func (p Parameter) checkNumber(item string) error {
	value := number(item)
	if value == nil {
		return errors.New("must be a number")
	}
	isIt := func(allowed string) bool { return number(allowed) != nil && number(allowed).Cmp(value) == 0 }
	if len(p.AllowedValues) > 0 && !slices.ContainsFunc(p.AllowedValues, isIt) {
		return errNotAllowed
	}
	return p.checkRange(value, "MinValue", "MaxValue")
}

func (p Parameter) checkRange(value *big.Float, least, most string) error {
	if limit, _ := scalarText(p.declaration[least]); number(limit) != nil && value.Cmp(number(limit)) < 0 {
		return fmt.Errorf("is below its %s of %s", least, limit)
	}
	if limit, _ := scalarText(p.declaration[most]); number(limit) != nil && value.Cmp(number(limit)) > 0 {
		return fmt.Errorf("is above its %s of %s", most, limit)
	}
	return nil
}

// number returns nil for a text that is none.
func number(text string) *big.Float {
	const bits = 256
	value, _, _ := big.ParseFloat(strings.TrimSpace(text), 10, bits, big.ToNearestEven)
	return value
}

// mayMatch reads a pattern of Java's. Go's own engine has the same classes but no look-around, which
// rules for passwords use. What neither engine reads as Java does is left to CloudFormation.
func mayMatch(pattern, text string) bool {
	if strings.Contains(pattern, "&&") { // An intersection of classes.
		return true
	}
	whole := `\A(?:` + pattern + `)\z`
	if plain, err := regexp.Compile(whole); err == nil {
		return plain.MatchString(text)
	}
	backtracking, err := regexp2.Compile(whole, regexp2.RE2)
	if err != nil {
		return true
	}
	backtracking.MatchTimeout = time.Second
	matches, err := backtracking.MatchString(text)
	return matches || err != nil
}

func splitList(value string) []string {
	items := strings.Split(value, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}
