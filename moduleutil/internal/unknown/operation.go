package unknown

import (
	"maps"
	"slices"
	"strings"
)

// In a check, Python reports each step of a Jinja expression that has met an unknown value. If the step only hands
// the placeholder on, its result stands. Otherwise that is unknown too, and gets a placeholder of its own. The real
// run then reports what the same expression gives, and the judge holds each task to that.

// A Kind is a kind of node in Jinja's syntax.
type Kind string

// The kinds that may hand a placeholder on. Any other needs the value itself.
const (
	// Literal is a list or mapping that is written out, and Concat is the operator ~.
	Literal Kind = "literal"
	Concat  Kind = "concat"
	// Plus is the operator + or %.
	Plus Kind = "plus"
	// Truth asks only whether its first operand is true or empty, as `if`, `or` and `not` do.
	Truth   Kind = "truth"
	And     Kind = "and"
	Compare Kind = "compare"
	// Loop is a `for` over its operand.
	Loop Kind = "loop"
	Test Kind = "test"
	// Filter is also a method, and Call is that of a function or a macro.
	Filter Kind = "filter"
	Call   Kind = "call"
)

// An Operation is one step of a Jinja expression, as it came out with placeholders for its unknown operands.
type Operation struct {
	// Key is a hash of the expression up to this step, and Text names that for people.
	Key  string `json:"key"`
	Text string `json:"text"`
	Kind Kind   `json:"kind"`
	// Name is that of the filter, test, function, operator, attribute or variable. Keywords names the last operands.
	Name     string   `json:"name"`
	Keywords []string `json:"keywords"`
	Operands []any    `json:"operands"`
	// Unused holds the variables of the branches that the step did not take.
	Unused []any `json:"unused"`
	Result any   `json:"result"`
	Failed bool  `json:"failed"`
	// Needs holds placeholders whose values the step has needed, beside its operands.
	Needs []string `json:"needs"`
}

var (
	// keeping lists the filters that return any value as it is. tidying lists those that do so for an ID or an ARN.
	keeping = []string{"mandatory", "safe", "secret", "known_after_apply"}
	tidying = []string{"string", "trim", "strip"}
	// Parsers lists the filters that would misread a placeholder, or quote it. Python gives them stand-ins.
	Parsers = []string{"from_yaml", "from_yaml_all", "from_json", "to_yaml", "to_nice_yaml"}
	// embedding lists the filters that put a text into another.
	embedding = slices.Concat(Parsers, []string{"string", "indent", "format", "join", "to_json", "to_nice_json", "tojson"})
	// weighing lists the filters that compare the items of a list.
	weighing = []string{
		"sort", "unique", "min", "max", "sum", "union", "intersect", "difference", "symmetric_difference", "groupby", "index",
	}
	// listing names the filters and attributes that give a list.
	listing = []string{
		"split", "rsplit", "splitlines", "stdout_lines", "stderr_lines", "list", "map", "select", "reject", "selectattr", "rejectattr",
		"flatten", "regex_findall", "sort", "unique", "union", "intersect", "difference", "query", "q",
	}
	// unpacking names the filters and attributes that give a mapping or a list of any shape.
	unpacking = []string{"from_json", "from_yaml", "json", "json_query", "combine", "items2dict", "resources"}
	// solid lists the filters that make a text which is not empty of another.
	solid = []string{"b64decode", "b64encode", "hash", "isoformat", "lookup", "lower", "password_hash", "quote", "strftime", "string", "trim", "upper"}
	// resultTests holds the key of a task's result that each test reads.
	resultTests = map[string]string{
		"changed": "changed", "change": "changed", "skipped": "skipped", "skip": "skipped",
		"failed": "failed", "failure": "failed", "succeeded": "failed", "success": "failed", "successful": "failed",
	}
)

// ReadsStatus reports whether the operation asks only how a task has ended, and nothing of its output.
func (o Operation) ReadsStatus() bool { return resultTests[o.Name] != "" || o.Name == "rc" }

// Follow returns what must replace the result of an operation: a placeholder, or a list with one. It returns nil if the
// result stands.
func (t *Table) Follow(o Operation) any {
	parents := slices.Concat(o.Needs, In(o.Operands))
	if len(parents) == 0 || !o.Failed && len(o.Needs) == 0 && t.handsOn(o) {
		return nil
	}
	first := t.lineageOf(parents[0])
	made := lineage{Origin: first.Origin, identity: hashOf(o.Key, t.identities([]any{o.Needs, o.Operands, o.Unused}))}
	made.IsSolid, made.filters = first.IsSolid && slices.Contains(solid, o.Name), append(slices.Clone(first.filters), o.Name)
	made.IsData = slices.Contains(unpacking, o.Name) || first.IsData && (o.Kind != Filter || o.Name == "default") || o.Kind != Filter && isContainer(o.Result)
	made.hasKnownParts = slices.ContainsFunc(slices.Concat(o.Operands, o.Unused), hasKnownParts)
	for _, parent := range slices.Concat(parents, In(o.Unused)) {
		from := t.lineageOf(parent)
		made.Settles, made.isGiven = made.Settles || from.Settles, made.isGiven || from.isGiven
		made.hasKnownParts, made.Differs = made.hasKnownParts || from.hasKnownParts, made.Differs || from.Differs
	}
	isList := slices.Contains(listing, o.Name)
	text := t.issue(made, first.Label+", "+o.Text, hashOf(made.identity, parents), isList)
	t.Record(Expression(o.Key), text)
	if t.Nonce != "" { // A plan of format 2 knows a value by its filter.
		for _, name := range made.filters {
			t.Record(Expression(filterPrefix+name), text)
		}
	}
	if isList {
		return []string{text}
	}
	return text
}

func hasKnownParts(operand any) bool {
	if items, isList := operand.([]any); isList {
		return slices.ContainsFunc(items, hasKnownParts)
	}
	text, _ := operand.(string)
	return !Is(text) && markOf(operand) == nil
}

// handsOn reports whether the operation's result is right whatever its unknown operands turn out to be.
func (t *Table) handsOn(o Operation) bool {
	subject := o.Operands[0]
	switch hasResult := slices.ContainsFunc(o.Operands, func(v any) bool { return markOf(v) != nil }); {
	case o.Kind == Truth || o.Kind == Filter && o.Name == "ternary":
		return t.isDecided(subject)
	case o.Kind == And:
		return t.isDecided(subject) || o.Result == false
	case o.Kind == Test:
		return t.isTold(o)
	case o.Kind == Filter && (o.Name == "default" || o.Name == "d"):
		return t.isDecided(subject)
	case hasResult:
		return false
	case o.Kind == Loop:
		return !isUnknownText(subject) && !isOpenEnded(subject)
	case o.Kind == Literal, o.Kind == Concat:
		return true
	case o.Kind == Plus: // Two unknown values may as well be numbers or lists.
		return slices.ContainsFunc(o.Operands, hasKnownParts)
	case o.Kind == Compare && (o.Name == "in" || o.Name == "notin"):
		return !slices.ContainsFunc(o.Operands, hasUnknownItem)
	case o.Kind == Compare:
		return !slices.ContainsFunc(o.Operands, isUnknownText) && slices.ContainsFunc(o.Operands, isEmptyOrScalar)
	case o.Kind == Call:
		return !slices.ContainsFunc(o.Operands, isUnknownText) || o.keepsPlaceholders() || o.Name == "lookup" || o.Name == "query" || o.Name == "q"
	}
	return o.Kind == Filter && t.passesFilter(o)
}

// isDecided reports whether it is known if the value is defined, and if it is empty.
func (t *Table) isDecided(value any) bool {
	if items, _ := value.([]any); len(items) == 1 {
		text, _ := items[0].(string)
		return !Is(text) || !HasList(text)
	}
	text, _ := value.(string)
	return !Is(text) || t.lineageOf(text).IsSolid
}

// isTold reports whether a test's answer is known.
func (t *Table) isTold(o Operation) bool {
	if slices.Contains([]string{"defined", "undefined", "none", "string", "mapping", "truthy", "falsy"}, o.Name) {
		return t.isDecided(o.Operands[0])
	}
	if mark := markOf(o.Operands[0]); mark != nil {
		known, _ := mark["known"].(map[string]any)
		return known[resultTests[o.Name]] != nil
	}
	return !slices.ContainsFunc(o.Operands, hasUnknownItem)
}

func (t *Table) passesFilter(o Operation) bool {
	text, isText := o.Operands[0].(string)
	switch {
	case slices.Contains(keeping, o.Name):
		return true
	case Is(text):
		return slices.Contains(tidying, o.Name) && len(o.Operands) == 1 && !t.IsOwn(text)
	case o.Name == "b64encode":
		return t.KeepsBase64
	case strings.HasPrefix(o.Name, "to_") && slices.ContainsFunc(In(o.Operands), func(text string) bool { return t.lineageOf(text).IsData }):
		return false // Its lines and brackets cannot be told.
	case isText && slices.Contains(tidying, o.Name):
		around := Around(strings.TrimSpace(text))
		return o.Name == "string" || around[0] != "" && around[len(around)-1] != ""
	case isText: // In a document, a filter is most likely meant for another line.
		isForDocument := strings.Contains(strings.TrimSpace(text), "\n") || o.Name == "replace" && !isUnknownText(text)
		return (slices.Contains(embedding, o.Name) || isForDocument) && o.keepsPlaceholders()
	}
	return o.rearranges()
}

// rearranges reports whether a filter has only moved the items of a list or mapping, or has written them out whole.
func (o Operation) rearranges() bool {
	subject := o.Operands[0]
	switch {
	case o.Name == "json_query", slices.Contains(weighing, o.Name) && slices.ContainsFunc(o.Operands, hasUnknownItem):
		return false
	case strings.HasSuffix(o.Name, "yaml") && HasList(subject), isOpenEnded(subject) && o.Name != "list" && o.Name != "flatten":
		return false
	case slices.ContainsFunc(o.Operands[1:], isUnknownText):
		return o.Name == "append" || o.keepsPlaceholders()
	case slices.Contains(embedding, o.Name):
		return !strings.Contains(asText(subject), MarkKey) && o.keepsPlaceholders()
	}
	return isContainer(o.Result) || slices.Contains([]string{"length", "count", "type_debug", "first", "last", "get", "pop", "append", "update", "extend"}, o.Name)
}

// keepsPlaceholders reports whether each placeholder of the operands is in the result.
func (o Operation) keepsPlaceholders() bool {
	result := asText(o.Result)
	return !slices.ContainsFunc(In(o.Operands), func(text string) bool { return !strings.Contains(result, text) })
}

func isUnknownText(value any) bool {
	text, _ := value.(string)
	return Index(text) != nil
}

// hasUnknownItem reports whether the value, an item of a list or a key of a mapping is a text with a placeholder.
func hasUnknownItem(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, isUnknownText)
	case map[string]any:
		return In(slices.Collect(maps.Keys(value))) != nil
	}
	return isUnknownText(value)
}

// isOpenEnded reports whether the value is a list of unknown length.
func isOpenEnded(value any) bool {
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool { return isUnknownText(item) && HasList(item) })
}

func isContainer(value any) bool {
	_, isList := value.([]any)
	_, isMapping := value.(map[string]any)
	return isList || isMapping
}

func isEmptyOrScalar(value any) bool {
	items, _ := value.([]any)
	entries, _ := value.(map[string]any)
	return len(items)+len(entries) == 0
}
