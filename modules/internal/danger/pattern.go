package danger

import (
	"regexp"
	"sync"
)

// A Pattern is a regular expression that is compiled when it is first used. The empty one matches any text.
type Pattern string

var compiled sync.Map

// Regexp returns the compiled pattern.
func (p Pattern) Regexp() *regexp.Regexp {
	found, isCompiled := compiled.Load(p)
	if !isCompiled {
		found = regexp.MustCompile(string(p))
		compiled.Store(p, found)
	}
	return found.(*regexp.Regexp)
}

// Matches reports whether the text contains a match of the pattern.
func (p Pattern) Matches(text string) bool { return p.Regexp().MatchString(text) }
