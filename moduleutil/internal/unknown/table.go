package unknown

import (
	"slices"
	"strings"
)

// A Table records the texts that sources have given in one pass over the playbooks. In a plan run those are
// placeholders, and in the real run they are the values themselves. The zero Table is ready for a plan run.
type Table struct {
	texts   map[Source][]string
	sources map[string][]Source

	// chains holds each chain of filters that the approved plan has, and each beginning of one. It is nil
	// if there is no such plan, and every chain is then recorded.
	chains map[string]bool
	// hasBareFilters tells that the approved plan has sources which name only a filter.
	hasBareFilters bool
}

// NewTable returns a table for a pass under an approved plan that has those unknown values.
func NewTable(approved []Value) *Table {
	t := &Table{chains: map[string]bool{}}
	for _, value := range approved {
		t.hasBareFilters = t.hasBareFilters || value.isBareFilter()
		var chain Source
		for filter := range strings.SplitSeq(value.Through, filterSeparator) {
			chain = chain.through(filter)
			t.chains[chain.Through] = true
		}
	}
	return t
}

// Record notes that a source has given a text.
func (t *Table) Record(source Source, text string) {
	if t.texts == nil {
		t.texts, t.sources = map[Source][]string{}, map[string][]Source{}
	}
	if !slices.Contains(t.sources[text], source) {
		t.texts[source] = append(t.texts[source], text)
		t.sources[text] = append(t.sources[text], source)
	}
}

// Texts returns what a source has given.
func (t *Table) Texts(source Source) []string { return t.texts[source] }

// Sources returns the sources that have given the text.
func (t *Table) Sources(text string) []Source { return t.sources[text] }

// recordFiltered notes the results of a filter under each source of the text that it was applied to.
func (t *Table) recordFiltered(text, filter string, results ...string) {
	for _, source := range slices.Clone(t.sources[text]) {
		source = source.through(filter)
		for _, result := range results {
			if t.chains == nil || t.chains[source.Through] {
				t.Record(source, result)
			}
			if t.hasBareFilters {
				t.Record(Source{Key: filter}, result)
			}
		}
	}
}
