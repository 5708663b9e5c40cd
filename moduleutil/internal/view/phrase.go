package view

import (
	"fmt"
	"strings"

	"gantry.deploy/moduleutil/internal/planfile"
)

// A phrase is a line of Gantry's own words, with users' text and stressed words among them.
type phrase []any

type (
	quoted   string
	stressed string
	// A link leads to the changes of a plan that its words speak of, or else to the tasks at some steps.
	link struct {
		words     phrase
		steps     []int
		resources []planfile.Resource
		// isPlace tells that the words name a location.
		isPlace bool
	}
	// A row stands on a line of its own, below the item of a list that it belongs to.
	row phrase
)

// A style writes the three kinds of word in one format. linked is given a link and its words as written. It is nil for a
// format without links.
type style struct {
	plain, quoted, stressed func(string) string
	linked                  func(l link, words string) string
	// beforeRow and afterRow enclose a row.
	beforeRow, afterRow string
}

func (s style) write(p phrase) string {
	var out strings.Builder
	for _, word := range p {
		switch word := word.(type) {
		case quoted:
			out.WriteString(s.quoted(string(word)))
		case stressed:
			out.WriteString(s.stressed(string(word)))
		case link:
			if s.linked == nil {
				out.WriteString(s.write(word.words))
			} else {
				out.WriteString(s.linked(word, s.write(word.words)))
			}
		case row:
			out.WriteString(s.beforeRow + s.write(phrase(word)) + s.afterRow)
		case phrase:
			out.WriteString(s.write(word))
		default:
			out.WriteString(s.plain(fmt.Sprint(word)))
		}
	}
	return out.String()
}

// unlinked returns a phrase with the words of its links in their place.
func unlinked(p phrase) phrase {
	bare := make(phrase, len(p))
	for i, word := range p {
		switch word := word.(type) {
		case link:
			bare[i] = word.words
		case phrase:
			bare[i] = unlinked(word)
		default:
			bare[i] = word
		}
	}
	return bare
}

// separated joins phrases, up to so many of them, and counts the rest.
func separated(items []phrase, separator string, most int) (p phrase) {
	for i, item := range items[:min(most, len(items))] {
		if i > 0 {
			p = append(p, separator)
		}
		p = append(p, item)
	}
	if rest := len(items) - most; rest > 0 {
		p = append(p, " and ", rest, " more")
	}
	return p
}

// groupBy returns the items that have the same key together, in the order in which the keys first occur.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	positions := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, exists := positions[key]; !exists {
			positions[key], groups = len(groups), append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], item)
	}
	return groups
}
