package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// CommentLimit is how many characters fit a comment on GitHub.
const CommentLimit = 65000

// Comment renders a plan as a pull request comment in Markdown: the number of changes, what goes where, the
// dangers, then each task.
func Comment(file *planfile.File, limit int) (string, error) {
	const lastWords = 200
	m := newModel(file)
	var opening, closing string
	for _, most := range []int{25, 8, 2} {
		opening, closing = m.opening(most), m.closing(most)
		if len(opening)+len(closing) <= limit/2 {
			break
		}
	}
	room := limit - len(opening) - len(closing) - lastWords
	if room < 0 {
		return "", fmt.Errorf("even the plan's summary is longer than %d characters", limit)
	}
	return joined(opening, m.tasks(room), closing) + "\n", nil
}

// opening lists up to so many items of each list.
func (m model) opening(most int) string {
	blocks := []string{"## Plan: " + markdown.write(headline(m.Summary, !m.Complete))}
	notices := m.notices()
	for _, notice := range notices[:min(most, len(notices))] {
		blocks = append(blocks, markdown.write(notice))
	}
	blocks = append(blocks, markdown.write(m.origin()), m.calm(), m.placesList(most))
	if len(m.Dangers) > 0 {
		blocks = append(blocks, "### Dangers")
	}
	limits := brevity{names: most/4 + 1, items: most, detail: longestLine}
	for _, risk := range plan.Risk("").Values() {
		if lines := m.dangersOf(risk, limits); lines != nil {
			blocks = append(blocks, "**"+riskTitles[risk]+"**", listed(lines, most))
		}
	}
	if lines := m.dangerLines(m.Irreversible, limits); lines != nil {
		blocks = append(blocks, "### "+irreversibleTitle, listed(lines, most))
	}
	return joined(blocks...)
}

// placesList has up to so many places, and fewer lines for each the more there are.
func (m model) placesList(most int) string {
	places := m.places()
	if places == nil {
		return ""
	}
	blocks := []string{"### " + placesTitle}
	for _, p := range places[:min(most, len(places))] {
		blocks = append(blocks, "On "+markdown.write(p.heading), listed(p.lines, max(2, most/len(places))))
	}
	if rest := len(places) - most; rest > 0 {
		blocks = append(blocks, fmt.Sprintf("And %s, which the plan's page lists.", plan.Counted(rest, "more place")))
	}
	return joined(blocks...)
}

func (m model) closing(most int) string {
	if lines := m.unknowns(); lines != nil {
		return joined("### Known after apply", listed(lines, most))
	}
	return ""
}

// A block is the part of a task that is in view.
type block struct {
	text    string
	isWhole bool
}

// tasks shows as many lines of each task as there is room for, and folds the rest away below it.
func (m model) tasks(room int) string {
	const foldTags = 100
	var blocks []block
	for _, lines := range []int{36, 12, 4, 0} {
		size := 0
		blocks = blocks[:0]
		for _, s := range m.sections {
			blocks = append(blocks, m.inView(s, lines))
			size += len(blocks[len(blocks)-1].text) + foldTags
		}
		if size <= room {
			break
		}
	}
	var texts []string
	var folded []int
	for i, b := range blocks {
		if len(b.text)+foldTags > room {
			break
		}
		room, texts = room-len(b.text)-foldTags, append(texts, b.text)
		if !b.isWhole {
			folded = append(folded, i)
		}
	}
	// Short tasks get their share first, and leave what they do not need to the others.
	slices.SortStableFunc(folded, func(a, b int) int { return cmp.Compare(m.sections[a].size(), m.sections[b].size()) })
	for done, at := range folded {
		share := room / (len(folded) - done)
		text := fold(m.sections[at].parts, share)
		texts[at], room = joined(texts[at], text), room-min(len(text), share)
	}
	if rest := len(blocks) - len(texts); rest > 0 {
		texts = append(texts, fmt.Sprintf("**%s left out for length.** The plan's page has them.", plan.Counted(rest, "more task")))
	}
	return joined(texts...)
}

func (s section) size() (fields int) {
	for _, p := range s.parts {
		fields += 1 + len(p.fields)
	}
	return fields
}

func (m model) inView(s section, mostLines int) block {
	title, where, does := m.heading(s)
	blocks := []string{"### " + markdown.write(phrase{title, where, does}), markdown.write(s.about)}
	if s.refusal != "" {
		blocks = append(blocks, fenced(strings.Split(cut([]rune(s.refusal), 0, 10*longestLine), "\n")))
	}
	var lines []string
	if s.size() <= mostLines {
		lines = everyLine(s.parts, true)
	}
	isWhole := lines != nil && len(lines) <= mostLines && !slices.ContainsFunc(lines, func(l string) bool { return len(l) > longestLine })
	if !isWhole {
		lines = highlights(s.parts, mostLines)
	}
	if lines != nil {
		blocks = append(blocks, fenced(lines))
	}
	return block{joined(blocks...), isWhole}
}

func fold(parts []part, room int) string {
	for _, try := range []struct {
		label      string
		parts      []part
		withValues bool
	}{
		{"Every change and value", parts, true},
		{"Every change and value but schemas", withoutBulk(parts), true},
		{"Every change; the plan's page has the values", parts, false},
	} {
		text := fmt.Sprintf("<details><summary>%s</summary>\n\n%s\n\n</details>", try.label, fenced(everyLine(try.parts, try.withValues)))
		if len(text) <= room {
			return text
		}
	}
	return "The rest is left out for length. The plan's page has it."
}
