package charts

import (
	"index/suffixarray"
	"sync"
)

// An index is a suffix array of one text, for many substring searches. Scanning the text for each would take
// quadratic time. The array is built at the first search.
type index func() *suffixarray.Index

func newIndex(text string) index {
	return sync.OnceValue(func() *suffixarray.Index { return suffixarray.New([]byte(text)) })
}

func (x index) contains(part string) bool { return part == "" || len(x().Lookup([]byte(part), 1)) > 0 }
