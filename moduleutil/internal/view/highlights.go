package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// isTelling reports whether a reviewer looks for the field first.
func isTelling(field plan.Field) bool {
	after, _ := field.After.(string)
	return planfile.IsTelling(field) || unknown.Index(after) != nil
}

// The ranks of what may be shown, the most wanted first.
const (
	rankTelling = iota
	rankDestructive
	rankChanged
	rankOther
	rankBulk
)

// A highlight is a few lines that stand under a heading.
type highlight struct {
	rank    int
	heading string
	lines   []string
}

func withoutBulk(parts []part) []part {
	parts = slices.Clone(parts)
	for i, p := range parts {
		parts[i].fields = slices.DeleteFunc(slices.Clone(p.fields), planfile.IsSchema)
	}
	return parts
}

// highlights picks the lines of a task that matter most, and returns them in the plan's order.
func highlights(parts []part, mostLines int) (lines []string) {
	found := candidates(parts)
	chosen := map[string][]string{}
	for _, h := range slices.SortedStableFunc(slices.Values(found), func(a, b highlight) int { return a.rank - b.rank }) {
		cost := len(h.lines)
		if _, isShown := chosen[h.heading]; !isShown {
			cost++
		}
		if cost <= mostLines {
			chosen[h.heading], mostLines = append(chosen[h.heading], h.lines...), mostLines-cost
		}
	}
	hidden := map[string]int{}
	for _, p := range parts {
		if _, isShown := chosen[headingLine(p)]; !isShown && p.name != "" {
			hidden[p.verb]++
		}
	}
	for _, h := range found {
		if under, isShown := chosen[h.heading]; isShown {
			lines = append(append(lines, h.heading), under...)
			delete(chosen, h.heading)
		}
	}
	for _, verb := range slices.Sorted(maps.Keys(hidden)) {
		if lines != nil {
			lines = append(lines, fmt.Sprintf("# ... and %s: %s", plan.Counted(hidden[verb], "more resource"), verb))
		}
	}
	return lines
}

func candidates(parts []part) (found []highlight) {
	// A value that changes alike in this many resources, such as a chart's version label, is shown once.
	const often = 3
	// Where more resources than this come or go, they are only counted.
	const few = 20
	lean := withoutBulk(parts)
	repeats, verbs, schemas, schemaFields := map[string]int{}, map[string]int{}, 0, 0
	for i, p := range lean {
		verbs[p.verb]++
		for _, field := range p.fields {
			if p.verb == string(plan.Modify) {
				repeats[fmt.Sprint(field)]++
			}
		}
		if left := len(parts[i].fields) - len(p.fields); left > 0 && p.verb != string(plan.Remove) {
			schemas, schemaFields = schemas+1, schemaFields+left
		}
	}
	var shared []highlight
	for _, p := range lean {
		heading, isWhole := headingLine(p), p.verb == string(plan.Add) || p.verb == string(plan.Remove)
		switch {
		case isWhole && verbs[p.verb] <= few, !isWhole && isDestructive(p.verb):
			found = append(found, highlight{rank: rankDestructive, heading: heading})
		case !isWhole && p.verb != string(plan.Modify) && p.verb != "":
			found = append(found, highlight{rank: rankOther, heading: heading})
		}
		for _, field := range p.fields {
			h, key := highlight{rankOf(p, field), heading, firstLines(field)}, fmt.Sprint(field)
			switch {
			case repeats[key] >= often && p.verb == string(plan.Modify):
				h.heading, repeats[key] = fmt.Sprintf("# in each of %d resources", repeats[key]), -1
				if h.rank != rankTelling {
					h.rank = rankOther
				}
				shared = append(shared, h)
			case repeats[key] >= 0 && (!isWhole || h.rank == rankTelling):
				found = append(found, h)
			}
		}
	}
	if schemas > 0 {
		summed := fmt.Sprintf("# %s in the schemas of %s", plan.Counted(schemaFields, "field"), plan.Counted(schemas, "definition"))
		shared = append(shared, highlight{rank: rankTelling, heading: summed})
	}
	return append(found, shared...)
}

func rankOf(p part, field plan.Field) int {
	switch {
	case p.verb == string(plan.Remove):
		return rankBulk
	case isTelling(field) || p.verb == planfile.Runs && strings.HasSuffix(field.Path, "command"):
		return rankTelling
	case isDestructive(p.verb):
		return rankDestructive
	case strings.HasPrefix(field.Path, "spec.versions[") || strings.HasPrefix(field.Path, "rules["):
		return rankBulk // The dangers sum up which versions go, and what rules grant.
	}
	return rankChanged
}

func firstLines(field plan.Field) []string {
	const most = 6
	lines := fieldLines(field, true)
	if len(lines) <= 2 {
		return lines
	}
	changed := slices.DeleteFunc(slices.Clone(lines[1:]), func(l string) bool { return l[0] == ' ' })
	if len(changed) > most {
		changed = append(changed[:most], "      ...")
	}
	return append(lines[:1], changed...)
}

// rank is that of the most wanted thing that a part shows.
func (p part) rank() int {
	rank := rankOther
	if isDestructive(p.verb) {
		rank = rankDestructive
	}
	for _, field := range p.fields {
		if own := rankOf(p, field); !strings.Contains(field.Path, "metadata.labels") && (p.verb != string(plan.Add) || own == rankTelling) {
			rank = min(rank, own)
		}
	}
	return rank
}
