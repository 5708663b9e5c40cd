package judge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// produced holds, for each placeholder of an entry, what its source has produced in this run, the
// longest first. There is more than one value only where several hosts ran the source.
type produced map[string][]string

// produced returns the values for the unknowns of the approved task at a step.
func (h History) produced(unknowns []unknown.Value, step int) produced {
	values := produced{}
	for _, value := range unknowns {
		for _, text := range h.textsOf(value.Source, step) {
			if h.mayStandFor(value, text) {
				values[value.Placeholder] = append(values[value.Placeholder], text)
			}
		}
	}
	for _, list := range values {
		slices.SortStableFunc(list, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
	return values
}

// mayStandFor reports whether a text that a value's expression has given is one that the plan meant. In a check it must be
// a placeholder that was made of the same inputs, unless an earlier run has brought the value about.
func (h History) mayStandFor(value unknown.Value, text string) bool {
	return !h.IsCheck || value.Inputs == "" || value.Settles && h.IsRerun || h.Values.DerivationOf(text, h.Hash).Inputs == value.Inputs
}

// textsOf returns what a source of the approved task at step before has produced in this pass. An entry's outputs
// are those of the task that used it. On a rerun none does, and then they are what a task with nothing to
// change found at the entry's target.
func (h History) textsOf(source unknown.Source, before int) (held []string) {
	if source.Step == 0 {
		return h.Values.Texts(source)
	}
	entry := h.Plan.byStep[source.Step]
	if entry == nil || entry.Step >= before {
		return nil
	}
	for _, record := range h.Records {
		source.Step = record.Step
		texts := h.Values.Texts(source)
		if texts != nil && record.Used == entry.Step {
			return texts
		}
		if texts != nil && record.Used == 0 && h.isFor(entry, record.Target) {
			held = append(held, texts...)
		}
	}
	return held
}

func isMasked(value string) bool { return strings.Contains(value, mask.Masked) }

func (v produced) mismatch(slot planfile.Slot) error {
	if len(v[slot.Placeholder]) == 0 {
		return fmt.Errorf("%s was planned with %s, and no task of this run has produced that value. "+
			"Does the task take another value now, or is that made of other inputs? Was its source skipped, or run under async on another host?", slot.Path, slot.Placeholder)
	}
	if slices.ContainsFunc(v[slot.Placeholder], isMasked) {
		return fmt.Errorf("%s was planned with %s, which is made from a secret and so is masked. Give this task the secret itself",
			slot.Path, slot.Placeholder)
	}
	if len(v[slot.Placeholder]) > 1 { // Those of an expression are not shown, since nothing may have marked a secret among them.
		return fmt.Errorf("%s was planned with %s, and it holds something else", slot.Path, slot.Placeholder)
	}
	return fmt.Errorf("%s was planned with %s, which came out as %s, and it holds something else",
		slot.Path, slot.Placeholder, plan.RenderValue(v[slot.Placeholder][0]))
}

// matches reports whether actual is the approved value, with what was produced for each placeholder.
func (v produced) matches(approved, actual any) bool {
	switch approved := approved.(type) {
	case map[string]any:
		entries, isMapping := actual.(map[string]any)
		return isMapping && maps.EqualFunc(approved, entries, v.matches) || plan.Equal(approved, actual)
	case []any:
		items, isList := actual.([]any)
		// A module may sort a list, and a value need not sort as its placeholder does.
		return isList && (slices.EqualFunc(approved, items, v.matches) || unknown.In(approved) != nil && v.matchInAnyOrder(approved, items))
	case string:
		if isMasked(approved) {
			return v.matchesPattern(approved, actual, false)
		}
		if unknown.Index(approved) == nil {
			break
		}
		switch actual.(type) {
		case string, json.Number, bool:
			return v.matchesText(approved, fmt.Sprint(actual))
		default:
			return slices.Contains(v[approved], unknown.AsData(options.Meaning(actual)))
		}
	}
	return plan.Equal(approved, actual)
}

func (v produced) matchesText(approved, actual string) bool {
	found := unknown.Index(approved)
	if found == nil {
		return approved == actual
	}
	start, end := found[0][0], found[0][1]
	return slices.ContainsFunc(v[approved[start:end]], func(value string) bool {
		rest, begins := strings.CutPrefix(actual, approved[:start]+value)
		if begins && v.matchesText(approved[end:], rest) {
			return true
		}
		before, opens := strings.CutSuffix(approved[:start], `"`)
		after, closes := strings.CutPrefix(approved[end:], `"`)
		rest, begins = strings.CutPrefix(actual, before+value)
		return opens && closes && begins && isUnquoted(value) && v.matchesText(after, rest)
	})
}

// isUnquoted reports whether a value is one that JSON writes without the quotes which its placeholder has there.
func isUnquoted(value string) bool {
	return json.Valid([]byte(value)) && !strings.HasPrefix(value, `"`)
}

// matchesPattern is for a text that was not wholly known. Each mask in it stands for anything, since such
// a text has no seal. With isPartlyKnown, each bare placeholder stands for any text within its line.
func (v produced) matchesPattern(approved string, actual any, isPartlyKnown bool) bool {
	if approved == mask.Masked {
		return actual != nil
	}
	approved = strings.ReplaceAll(approved, mask.Replaced, "")
	pattern := strings.ReplaceAll(v.pattern(approved), regexp.QuoteMeta(mask.Masked), "(?s:.*)")
	if isPartlyKnown {
		pattern = strings.ReplaceAll(pattern, regexp.QuoteMeta(unknown.Bare), ".*")
	}
	text, isText := actual.(string)
	matched, _ := regexp.MatchString(`\A`+pattern+`\z`, text)
	return isText && matched
}

// pattern returns a regular expression for the text, with what was produced for each placeholder.
func (v produced) pattern(text string) string {
	pattern, done := "", 0
	for _, at := range unknown.Index(text) {
		choices := []string{`[^\s\S]`} // This matches nothing, as a placeholder with no value must.
		for _, value := range v[text[at[0]:at[1]]] {
			choices = append(choices, regexp.QuoteMeta(value))
		}
		pattern += regexp.QuoteMeta(text[done:at[0]]) + "(?:" + strings.Join(choices, "|") + ")"
		done = at[1]
	}
	return pattern + regexp.QuoteMeta(text[done:])
}

// matchInAnyOrder also lets a placeholder stand for several items, as a list given as "a,b" does.
func (v produced) matchInAnyOrder(approved, actual []any) bool {
	if len(approved) == 0 {
		return len(actual) == 0
	}
	choices := [][]any{approved[:1]}
	if text, isText := approved[0].(string); isText {
		for _, spelling := range v[text] {
			choices = append(choices, unknown.ItemsOf(spelling))
		}
	}
	return slices.ContainsFunc(choices, func(wanted []any) bool {
		left, areThere := v.without(actual, wanted)
		return areThere && v.matchInAnyOrder(approved[1:], left)
	})
}

func (v produced) without(items, wanted []any) (left []any, areThere bool) {
	left = slices.Clone(items)
	for _, one := range wanted {
		at := slices.IndexFunc(left, func(item any) bool { return v.matches(one, item) })
		if at < 0 {
			return nil, false
		}
		left = slices.Delete(left, at, at+1)
	}
	return left, true
}

// isData reports whether the approved value is a placeholder that has come out as a list, a mapping or nothing.
func (v produced) isData(approved any) bool {
	text, _ := approved.(string)
	return slices.ContainsFunc(v[text], unknown.IsData)
}

// matchesName lets the placeholders in a name stand for any text, since modules shorten ARNs and
// charts cut names. The options that a name comes from are held to their sources by Inputs.
func matchesName(approved, actual string) bool {
	found := unknown.Index(approved)
	if found == nil {
		return approved == actual
	}
	rest, begins := strings.CutPrefix(actual, approved[:found[0][0]])
	return begins && strings.HasSuffix(rest, approved[found[len(found)-1][1]:])
}

// MatchesTask reports whether a task's name is the one that a plan or a receipt has. Those mask each secret of the whole run
// in it, and this pass may not have met them all yet. So a mask stands for any text, as a placeholder does.
func MatchesTask(approved, actual string) bool {
	return matchesName(strings.ReplaceAll(approved, mask.Masked, unknown.Placeholder("a secret")), actual)
}
