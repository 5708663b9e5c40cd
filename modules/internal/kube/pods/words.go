package pods

import (
	"errors"
	"strings"
)

// split cuts a command into words as Python's shlex.split does, so that a command written for kubernetes.core means the same.
// The libraries for Go differ from that: they take # for a comment, or drop any backslash between double quotes.
func split(command string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	var isInWord, isEscaped bool
	for _, r := range command {
		switch {
		case isEscaped:
			if quote == '"' && r != '"' && r != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(r)
			isEscaped = false
		case r == '\\' && quote != '\'':
			isInWord, isEscaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			isInWord, quote = true, r
		case quote != 0 || !strings.ContainsRune(" \t\r\n", r):
			word.WriteRune(r)
			isInWord = true
		case isInWord:
			words, isInWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if isInWord {
		words = append(words, word.String())
	}
	switch {
	case quote != 0:
		return nil, errors.New("a quotation is not closed")
	case isEscaped:
		return nil, errors.New("it ends in a backslash")
	case len(words) == 0:
		return nil, errors.New("it is empty")
	}
	return words, nil
}
