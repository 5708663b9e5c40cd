package view

import (
	"fmt"
	"strings"
)

// A phrase is a line of Gantry's own words, with users' text and stressed words among them.
type phrase []any

type (
	quoted   string
	stressed string
)

// A style writes the three kinds of word in one format.
type style struct{ plain, quoted, stressed func(string) string }

func (s style) write(p phrase) string {
	var out strings.Builder
	for _, word := range p {
		switch word := word.(type) {
		case quoted:
			out.WriteString(s.quoted(string(word)))
		case stressed:
			out.WriteString(s.stressed(string(word)))
		case phrase:
			out.WriteString(s.write(word))
		default:
			out.WriteString(s.plain(fmt.Sprint(word)))
		}
	}
	return out.String()
}
