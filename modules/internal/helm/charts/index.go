package charts

import (
	"index/suffixarray"
	"sync"
)

// An index searches one text for many others, where a scan for each would take quadratic time. It is
// built for the first search.
type index func() *suffixarray.Index

func newIndex(text string) index {
	return sync.OnceValue(func() *suffixarray.Index { return suffixarray.New([]byte(text)) })
}

func (x index) contains(part string) bool { return part == "" || len(x().Lookup([]byte(part), 1)) > 0 }
