package playbook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plan"
)

// produced holds, for each placeholder of an entry, what its source has produced in this run, the
// longest first. There is more than one value only where several hosts ran the source.
type produced map[string][]string

func (p *Part) producedFor(entry Entry) produced {
	values := produced{}
	for _, source := range entry.Sources {
		values[source.Placeholder] = append(values[source.Placeholder], p.valuesOf(source, entry.Step)...)
	}
	for _, list := range values {
		slices.SortStableFunc(list, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
	return values
}

// valuesOf asks the task that used the source's entry. On a rerun none does, and then what counts
// is what the entry's target holds, as a task with nothing to change found it.
func (p *Part) valuesOf(source Source, before int) []string {
	at := slices.IndexFunc(p.run.Approved, func(e Entry) bool { return e.Step == source.Step && e.Step < before })
	if at < 0 {
		return nil
	}
	var held []string
	for _, record := range p.run.Records {
		value, has := record.Values[source.Key]
		if has && record.Planned == source.Step {
			return []string{value}
		}
		if has && record.Planned == 0 && record.Target != nil && p.isFor(p.run.Approved[at], *record.Target) {
			held = append(held, value)
		}
	}
	return held
}

func isMasked(value string) bool { return strings.Contains(value, mask.Masked) }

func (v produced) mismatch(slot Slot) error {
	if len(v[slot.Placeholder]) == 0 {
		return fmt.Errorf("%s was planned with %s, and no task of this run has produced that value. "+
			"Was its task skipped, or run under async on another host?", slot.Path, slot.Placeholder)
	}
	if slices.ContainsFunc(v[slot.Placeholder], isMasked) {
		return fmt.Errorf("%s was planned with %s, which is made from a secret and so is masked. Give this task the secret itself",
			slot.Path, slot.Placeholder)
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
		return isList && (slices.EqualFunc(approved, items, v.matches) || placeholder.In(approved) != nil && v.matchInAnyOrder(approved, items))
	case string:
		if placeholder.Index(approved) == nil {
			break
		}
		switch actual.(type) {
		case string, json.Number, bool:
			return v.matchesText(approved, fmt.Sprint(actual))
		}
	}
	return plan.Equal(approved, actual)
}

func (v produced) matchesText(approved, actual string) bool {
	found := placeholder.Index(approved)
	if found == nil {
		return approved == actual
	}
	start, end := found[0][0], found[0][1]
	return slices.ContainsFunc(v[approved[start:end]], func(value string) bool {
		rest, begins := strings.CutPrefix(actual, approved[:start]+value)
		return begins && v.matchesText(approved[end:], rest)
	})
}

// matchInAnyOrder also lets a placeholder stand for several items, as a list given as "a,b" does.
func (v produced) matchInAnyOrder(approved, actual []any) bool {
	left := slices.Clone(actual)
	take := func(wanted any) bool {
		at := slices.IndexFunc(left, func(item any) bool { return v.matches(wanted, item) })
		if at >= 0 {
			left = slices.Delete(left, at, at+1)
		}
		return at >= 0
	}
	for _, wanted := range approved {
		if take(wanted) {
			continue
		}
		text, _ := wanted.(string)
		if len(v[text]) == 0 {
			return false
		}
		for item := range strings.SplitSeq(v[text][0], ",") {
			if !take(item) {
				return false
			}
		}
	}
	return len(left) == 0
}

// matchesName lets the placeholders in a name stand for any text, since modules shorten ARNs and
// charts cut names. The options that a name comes from are held to their sources by Inputs.
func matchesName(approved, actual string) bool {
	found := placeholder.Index(approved)
	if found == nil {
		return approved == actual
	}
	rest, begins := strings.CutPrefix(actual, approved[:found[0][0]])
	return begins && strings.HasSuffix(rest, approved[found[len(found)-1][1]:])
}
