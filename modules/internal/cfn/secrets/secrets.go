// Package secrets keeps the values of NoEcho parameters out of a task's output.
//
// A password is masked wherever its text turns up. That would garble too much for a value such as
// the user name postgres, which is also part of host names and images. So such a word is masked
// only in what is made from its parameter, and in what AWS says in prose.
package secrets

import (
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

var (
	plainWord = regexp.MustCompile(`^[a-z]{1,12}$`)
	plainName = regexp.MustCompile(`^[A-Za-z][a-z0-9_-]{0,15}$`)
)

// Values holds one task's NoEcho values. It is not safe for concurrent use.
type Values struct {
	task    *moduleutil.Task
	isGiven bool
	words   []string
	// masker is used only to mask the words in all their encodings.
	masker moduleutil.Task
}

// New returns empty Values for a task.
func New(task *moduleutil.Task) *Values { return &Values{task: task} }

// Add registers the value that the task gave a NoEcho parameter. public returns the text of the task's other inputs.
func (v *Values) Add(parameter, value string, public func() string) {
	isWord := v.addWord(parameter, value, public)
	if !isWord {
		v.task.Secret(value)
	}
	v.isGiven = true
}

// AddDefault registers a NoEcho parameter's default. A result may still hold that, since the template does.
func (v *Values) AddDefault(parameter, value string, public func() string) {
	isWord := v.addWord(parameter, value, public)
	if !isWord {
		v.task.Conceal(value)
	}
}

// addWord registers the value if it is a common word, and reports whether it did. A common word may well turn up
// for other reasons: it stands in the task's other inputs, or is plain and its parameter is not named like a password.
func (v *Values) addWord(parameter, value string, public func() string) bool {
	if !plainName.MatchString(value) {
		return false
	}
	if !strings.Contains(public(), value) {
		if !plainWord.MatchString(value) || moduleutil.MayNameCredential(parameter) {
			return false
		}
		v.task.Conceal(value)
	}
	v.words = append(v.words, value)
	v.masker.Conceal(value)
	return true
}

// MaskByOrigin reports whether the caller must find an output's [Origin] in order to mask it. That is so once the task
// has given a NoEcho value, or one of the values is a common word.
func (v *Values) MaskByOrigin() bool { return v.isGiven || len(v.words) > 0 }

// MaskProse masks all values in a text from AWS, such as the reason of an event.
func (v *Values) MaskProse(text string) string { return v.task.Mask(v.masker.Mask(text)) }

// MaskResult masks the NoEcho values that are common words in an output or a physical ID. In a [Derived] text it
// masks them wherever they stand. An [Opaque] text is masked only if it equals one.
func (v *Values) MaskResult(text string, origin Origin) string {
	if origin != Literal && slices.Contains(v.words, text) {
		return moduleutil.Withheld
	}
	if origin != Derived || len(v.words) == 0 {
		return text
	}
	for _, word := range v.words {
		text = strings.ReplaceAll(text, word, moduleutil.Masked)
	}
	return strings.ReplaceAll(v.masker.Mask(text), moduleutil.Masked, moduleutil.Withheld)
}

// ConcealAll masks the common words in all of the task's messages from now on. It is
// called on a failure, whose message may quote one.
func (v *Values) ConcealAll() { v.task.Conceal(v.words...) }
