// Package yamlfault says where a text stops being YAML.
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

// Locate words err, a failure to read the named text, with the line and cause of its syntax fault if
// it has one. The libraries give no line for the first, for an unknown anchor or for a control character.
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

// RepeatedKey returns an error for a document that has a key twice at its top level. Kubernetes'
// parser takes the last in silence.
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
		switch err := documents.Decode(&yaml.Node{}); {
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
