package moduleutil

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

// UnknownText is the text "(known after apply)", the placeholder without a label. It stands for a value that
// only the apply can tell, and that is no single task's output.
const UnknownText = unknown.Bare

// isRealRun is set once [Main] knows that the task is not in check mode. A process runs one task.
var isRealRun bool

// HasPlaceholder reports whether a placeholder stands anywhere in value, which may be anything that
// encodes as JSON. It is always false outside check mode, where such a text is only text.
func HasPlaceholder(value any) bool { return !isRealRun && unknown.Any(value) }

// Split is strings.Split that cuts no placeholder in two. Use it to take names and ARNs apart.
func Split(text, separator string) []string { return unknown.Split(text, separator) }

// ShowsUnknowns reports whether the task's result should hold placeholders for unknown values. It should in check mode
// in a gated run, such as a plan run or a preflight. In any other run, results leave unknown values out.
func (t *Task) ShowsUnknowns() bool { return t.CheckMode && t.link.IsGated }

// MarkKeysUnknown names keys of the task's result that only the real run can tell, and that cannot hold a placeholder, such as
// a boolean. In a gated check, later tasks take them for unknown whatever the result says.
func (t *Task) MarkKeysUnknown(keys ...string) {
	if t.ShowsUnknowns() {
		t.link.Note(func(report *wire.Report) { report.UnknownKeys = append(report.UnknownKeys, keys...) })
	}
}

// Unassigned returns the placeholder for a value that a server will assign, such as an address. Unlike
// [Forecast.Unknown], it may be called by any task, even one that only reads. name must be unique to the value.
func (t *Task) Unassigned(name string) string {
	text := unknown.Assigned(name, t.link.Nonce).Placeholder
	t.link.Assigned(name, text)
	return text
}

// Assigned records the value that [Task.Unassigned] stands for. In an approved plan, that placeholder
// matches only what a task has recorded.
func (t *Task) Assigned(name, value string) { t.link.Assigned(name, value) }

// StandIns maps each stand-in, a plain word such as unknown1a2b3c4d, to the placeholder that it replaces. A placeholder
// has colons and spaces, which a YAML parser, a template or a server would misread or refuse.
type StandIns map[string]string

// Insert returns text with a stand-in for each placeholder. Each is a valid name for almost anything,
// and the same in all tasks. Outside check mode it returns text as it is.
func (s StandIns) Insert(text string) string {
	if isRealRun {
		return text
	}
	return unknown.Replace(text, func(found string) string {
		hash := sha256.Sum256([]byte(found))
		word := fmt.Sprintf("unknown%x", hash[:4])
		s[word] = found
		return word
	})
}

// Restore returns text with the placeholders back in it.
func (s StandIns) Restore(text string) string {
	for word, found := range s {
		text = strings.ReplaceAll(text, word, found)
	}
	return text
}

// Replacer returns a function that replaces each stand-in in a text with the result of calling with on it.
func (s StandIns) Replacer(with func(standIn string) string) func(text string) string {
	var pairs []string
	for word := range s {
		pairs = append(pairs, word, with(word))
	}
	return strings.NewReplacer(pairs...).Replace
}

// IsList reports whether a value is the stand-in for any number of a list's items.
func (s StandIns) IsList(value any) bool {
	word, _ := value.(string)
	return unknown.HasList(s[word])
}

// Any returns the placeholder that sorts first, to serve as an example. s must not be empty.
func (s StandIns) Any() string { return slices.Min(slices.Collect(maps.Values(s))) }
