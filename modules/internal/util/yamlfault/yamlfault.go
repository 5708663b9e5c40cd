// Package yamlfault finds the line and the cause of a syntax error in YAML.
package yamlfault

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Locate returns the error to report when the named text could not be read with err. For a syntax error it gives
// the line and the cause, and otherwise it wraps err. The libraries give no line for an error on the first line,
// an unknown anchor or a control character.
func Locate(name string, text []byte, err error) error {
	fault := firstFault(text)
	switch {
	case fault == "":
		return fmt.Errorf("%s: %w", name, err)
	case strings.HasPrefix(fault, "line "):
		return fmt.Errorf("%s, %s", name, fault)
	}
	offset := sort.Search(len(text), func(offset int) bool {
		restOfLine, _, _ := bytes.Cut(text[offset:], []byte("\n"))
		return firstFault(text[:offset+len(restOfLine)]) == fault
	})
	return fmt.Errorf("%s, line %d: %s", name, bytes.Count(text[:offset], []byte("\n"))+1, fault)
}

// RepeatedKey returns an error for a document that has a key twice at its top level. Kubernetes' parser would
// silently use the last value.
func RepeatedKey(name string, text []byte) error {
	var err error
	for documents := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		err = documents.Decode(&map[string]yaml.Node{})
	}
	if faults, ok := errors.AsType[*yaml.TypeError](err); ok && strings.Contains(faults.Errors[0], "already defined") {
		return fmt.Errorf("%s, %s", name, faults.Errors[0])
	}
	return nil
}

func firstFault(text []byte) string {
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		err := documents.Decode(&yaml.Node{})
		switch {
		case errors.Is(err, io.EOF):
			return ""
		case err != nil:
			fault := strings.TrimPrefix(err.Error(), "yaml: ")
			if strings.HasPrefix(fault, "unknown anchor") { // The library quotes it, and it may be a password.
				return "unknown anchor; put a value that begins with * in quotes"
			}
			return fault
		}
	}
}
