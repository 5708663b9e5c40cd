// Package plain turns values into the maps, lists and scalars that JSON carries, and text into
// what is safe to print.
package plain

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Of returns value as JSON would carry it: in maps, lists, strings, booleans and json.Number.
func Of(value any) any {
	switch value.(type) {
	case nil, string, bool, json.Number:
		return value
	}
	var tree any
	data, err := Marshal(value)
	if err != nil || Unmarshal(data, &tree) != nil {
		return fmt.Sprint(value) // Such as infinity, which YAML has and JSON lacks.
	}
	return tree
}

// A Set is a list whose order means nothing.
type Set []any

// MarshalJSON writes the items sorted, so that equal sets give equal text.
func (s Set) MarshalJSON() ([]byte, error) {
	items := make([]json.RawMessage, len(s))
	for i, item := range s {
		var err error
		items[i], err = Marshal(item)
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(items, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	return Marshal(items)
}

// Unmarshal is json.Unmarshal that keeps every digit of a number.
func Unmarshal(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

// Marshal is json.Marshal that leaves <, > and & readable.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// The exponent is short so that a few bytes of input cannot ask for an enormous number.
var decimalNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// Number returns the exact value of a decimal number.
func Number(text string) (*big.Rat, bool) {
	if !decimalNumber.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// Join returns the path of a key below path, which is empty at the top.
func Join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Line escapes what a terminal would obey rather than show, line breaks included.
func Line(text string) string {
	// Most lines are printable ASCII, and a large plan has hundreds of thousands.
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Lines is [Line] for a text that keeps its line breaks.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

// Quoted returns a name in single quotes for a message, with all but printable ASCII escaped.
func Quoted(text string) string {
	escaped := strconv.QuoteToASCII(text)
	return "'" + strings.ReplaceAll(escaped[1:len(escaped)-1], `\"`, `"`) + "'"
}

// ASCII returns JSON text with its non-ASCII characters escaped, as Python's json module writes it.
func ASCII(data []byte) []byte {
	var out bytes.Buffer
	for _, r := range string(data) {
		if r < unicode.MaxASCII {
			out.WriteByte(byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.Bytes()
}

// PythonText returns a text as it stands between the quotes in the JSON that Python writes.
func PythonText(text string) string {
	quoted, _ := Marshal(text)
	return string(ASCII(quoted[1 : len(quoted)-1]))
}

// Sentencef returns an error that is written in whole sentences, since Ansible prints it as it is.
func Sentencef(format string, args ...any) error { return fmt.Errorf(format, args...) }

// Text returns plain data as it prints, and "" for nil.
func Text(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
