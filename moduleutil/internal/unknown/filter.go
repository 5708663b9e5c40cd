package unknown

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// A filter cannot be applied to a placeholder, so in a check its result is replaced by another placeholder.
// The real run records what the filter gives for each source, and the judge holds the task to that.

// harmless lists the filters that hand a text on whole, or tell something of it that a plan may as well guess.
var harmless = []string{
	"d", "default", "mandatory", "string", "trim", "strip", "indent", "format", "ternary", "secret", "safe",
	"to_json", "to_nice_json", "to_yaml", "to_nice_yaml", "from_yaml", "from_yaml_all", "known_after_apply",
	"bool", "count", "length", "type_debug", "startswith", "endswith",
}

// A Filtering is one use of a Jinja filter, or of a method of a text.
type Filtering struct {
	Name string `json:"name"`
	// Text is the value that the filter was applied to, or "" if that is no text or number.
	Text string `json:"text"`
	// Args and Result are spelled as Python prints them.
	Args   []string `json:"args"`
	Result string   `json:"result"`
	// Parts holds the items of a result that is a list.
	Parts []string `json:"parts"`
}

// IsList reports whether a text holds the placeholder of a list, whose length only the apply can tell.
func IsList(text string) bool { return strings.Contains(text, " through split)") }

// Concerns reports whether a filter call involves an unknown value, so that it must be passed to [Table.Follow]. It does
// not read f.Args.
func (t *Table) Concerns(f Filtering, isCheck bool) bool {
	if f.Name == "join" {
		return IsList(f.Result)
	}
	return !slices.Contains(harmless, f.Name) && (isCheck && Index(f.Text) != nil || t.chains != nil && t.sources[f.Text] != nil)
}

// Follow tracks an unknown value through a filter, so that the filter's result in the apply can be matched with the
// plan. It returns the text or list that must replace the filter's own result, or nil to keep that result.
func (t *Table) Follow(f Filtering, isCheck bool) any {
	switch {
	case !t.Concerns(f, isCheck) || f.Name == "join" && (f.Text == "," || slices.Contains(f.Args, ",")):
		return nil
	case f.Name == "join":
		return f.spoilt()
	case !isCheck || Index(f.Text) == nil:
		t.recordFiltered(f.Text, f.key(), f.results()...)
		return nil
	case Is(f.Text):
		derived := strings.TrimSuffix(f.Text, ")") + " through " + f.key() + ")"
		t.recordFiltered(f.Text, f.key(), derived)
		return f.shaped(derived)
	case f.splitsAtCommas():
		return Split(f.Text, ",")
	case f.Name == "b64encode" || f.Name == "from_json" || strings.Contains(strings.TrimSpace(f.Text), "\n"):
		// The judge sees through base64. In a document, a filter is most likely meant for another line.
		return nil
	}
	return f.spoilt()
}

func (f Filtering) splits() bool { return f.Name == "split" || f.Name == "rsplit" }

func (f Filtering) splitsAtCommas() bool {
	return f.Name == "split" && slices.Equal(f.Args, []string{","})
}

// key names the filter with its arguments. A plan is published, so it tells too little of them to confirm a guess.
func (f Filtering) key() string {
	if len(f.Args) == 0 || f.splitsAtCommas() {
		return f.Name
	}
	hash := sha256.Sum256([]byte(strings.Join(f.Args, " ")))
	return fmt.Sprintf("%s %x", f.Name, hash[:2])
}

// results returns what the filter's placeholder may stand for. A list had one placeholder, which the
// playbook may have used whole or taken either end of.
func (f Filtering) results() []string {
	if f.splits() && len(f.Parts) > 0 {
		return []string{strings.Join(f.Parts, ","), f.Parts[0], f.Parts[len(f.Parts)-1]}
	}
	return []string{f.Result}
}

func (f Filtering) shaped(text string) any {
	if f.splits() {
		return []string{text}
	}
	return text
}

// spoilt returns a result that no module accepts, so that a plan which needs it fails.
func (f Filtering) spoilt() any {
	return f.shaped("(known after apply, and changed by " + f.Name + ")")
}
