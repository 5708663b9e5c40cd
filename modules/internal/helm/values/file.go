package values

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	yamlnodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"gantry.deploy/modules/internal/util/textfile"
	"gantry.deploy/modules/internal/util/yamlfault"
)

const (
	// maxFileBytes is Helm's limit for a file in a chart. A whole release must compress to 1 MiB.
	maxFileBytes = 5 << 20
	maxDepth     = 100
)

var (
	leadingZero  = regexp.MustCompile(`^[-+]?0\d+$`)
	trailingZero = regexp.MustCompile(`^\d+\.\d+0$`)
)

// A Misread is a number that does not print as it was written, such as 1.10 or 0755.
type Misread struct {
	// Where names the number's file and line, or its path in the option values.
	Where string
	// Key is the nearest mapping key above the number.
	Key    string
	Number float64
}

// An inspector warns where Helm may not read values as they were meant, and notes the numbers that it misreads.
type inspector struct {
	warnf   func(format string, args ...any)
	misread []Misread
}

// parseFile reads a values file as Helm 3 does.
func (in *inspector) parseFile(name string, data []byte) (map[string]any, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	var first, second yamlnodes.Node
	documents := yamlnodes.NewDecoder(bytes.NewReader(text))
	err = documents.Decode(&first) // Helm's own parser reports a fault, below.
	if err == nil && len(first.Content) > 0 {
		root := first.Content[0]
		if root.Kind != yamlnodes.MappingNode && root.Tag != "!!null" {
			return nil, fmt.Errorf("%s, line %d: a values file must hold a mapping", name, root.Line)
		}
		if err := in.inspect(name, "", root, 0); err != nil {
			return nil, err
		}
		err = documents.Decode(&second)
		if err == nil && len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
			in.warnf("%s, line %d: Helm 3 reads only the first document of a values file.", name, second.Line)
		}
	}
	var parsed map[string]any
	if err := yaml.Unmarshal(text, &parsed); err != nil {
		return nil, yamlfault.Locate(name, text, err)
	}
	return parsed, nil
}

// inspect names no value in its warnings, since any may be a secret.
func (in *inspector) inspect(name, key string, node *yamlnodes.Node, level int) error {
	if level > maxDepth {
		return fmt.Errorf("%s, line %d: nested deeper than the limit of %d levels", name, node.Line, maxDepth)
	}
	if node.Kind == yamlnodes.ScalarNode && node.Style == 0 {
		if loss := lossIn(node.Value); loss != "" {
			in.warnf("%s, line %d: Helm reads this as a number and %s. Quote it to keep it as written.", name, node.Line, loss)
		}
	}
	if scalar := cmp.Or(node.Alias, node); scalar.Style == 0 && (scalar.Tag == "!!int" || scalar.Tag == "!!float") {
		var number float64
		err := yaml.Unmarshal([]byte(scalar.Value), &number)
		if err == nil && Text(number) != scalar.Value && !strings.ContainsAny(scalar.Value[:1], "+.") {
			in.misread = append(in.misread, Misread{fmt.Sprintf("%s, line %d", name, scalar.Line), key, number})
		}
	}
	keys := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamlnodes.MappingNode && i%2 == 0 && child.Value != "<<" {
			if child.Kind == yamlnodes.MappingNode {
				return fmt.Errorf("%s, line %d: a mapping cannot be a key. Values files are not templates, so quote any {{ }}",
					name, child.Line)
			}
			if keys[child.Value] {
				in.warnf("%s, line %d: the key %s is given twice, and Helm takes the last.", name, child.Line, child.Value)
			}
			key, keys[child.Value] = child.Value, true
			continue
		}
		if err := in.inspect(name, key, child, level+1); err != nil {
			return err
		}
	}
	return nil
}

func lossIn(scalar string) string {
	switch {
	case leadingZero.MatchString(scalar):
		return "drops the leading zero, or takes it for octal"
	case trailingZero.MatchString(scalar):
		return "drops the last zero"
	case losesDigits(scalar):
		return "keeps about 16 of its digits"
	}
	return ""
}

// losesDigits reports whether text is an integer beyond those that a float64 holds without gaps.
func losesDigits(text string) bool {
	const mantissaBits, longestNumber = 53, 400
	if len(text) > longestNumber {
		return false
	}
	number, isInteger := new(big.Int).SetString(text, 10)
	return isInteger && number.BitLen() > mantissaBits
}
