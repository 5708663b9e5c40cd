package view

import (
	_ "embed" // For the page's style and script.
	"fmt"
	"html"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// pageBrevity keeps a danger to a few lines. Its links lead to the changes, which have all the names and the whole detail.
var pageBrevity = brevity{names: 2, items: math.MaxInt, detail: 140}

type page struct {
	model
	out       io.Writer
	hypertext style
	// anchors holds the IDs of the blocks that show each change, and stakes its dangers.
	anchors map[planfile.Resource][]string
	stakes  map[planfile.Resource][]planfile.Danger
	// locations holds those of all blocks. The filter by place knows each by its index.
	locations []planfile.Location
}

func newPage(out io.Writer, file *planfile.File) *page {
	p := &page{model: newModel(file), out: out, anchors: map[planfile.Resource][]string{}, stakes: map[planfile.Resource][]planfile.Danger{}}
	p.hypertext = style{plain: escaped, quoted: tagged("code"), stressed: tagged("strong"), linked: p.link, beforeRow: "<div>", afterRow: "</div>"}
	for _, s := range p.sections {
		slices.SortStableFunc(s.parts, func(a, b part) int { return a.rank() - b.rank() })
		for i, part := range s.parts {
			for _, resource := range part.resources {
				p.anchors[resource] = append(p.anchors[resource], blockID(s.number, i))
			}
		}
		for _, where := range s.locations() {
			if !slices.Contains(p.locations, where) {
				p.locations = append(p.locations, where)
			}
		}
	}
	for _, danger := range p.Dangers {
		for _, resource := range danger.Resources {
			p.stakes[resource] = append(p.stakes[resource], danger)
		}
	}
	return p
}

func blockID(section, part int) string { return fmt.Sprintf("change-%d-%d", section, part+1) }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p.out, format+"\n", args...) }

// Page writes all of a plan as one HTML file that needs no network. It can be read without its script,
// which adds the search and the filters.
func Page(out io.Writer, file *planfile.File) {
	p := newPage(out, file)
	p.printf(`<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">`)
	p.printf(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src %s; script-src %s">`, allowed(pageStyle), allowed(pageScript))
	title := headline(p.Summary, !p.Complete)
	p.printf(`<title>Plan: %s</title><style>%s</style></head><body>`, bareText.write(title), pageStyle)
	p.printf(`<header><h1>Plan: %s</h1>`, p.hypertext.write(title))
	for _, notice := range p.notices() {
		p.printf(`<p class="notice">%s</p>`, p.hypertext.write(notice))
	}
	p.printf(`<p>%s %s</p>`, p.hypertext.write(p.origin()), p.calm())
	p.tally()
	p.printf(`</header><main><div id="overview">`)
	p.placeCards()
	p.dangers()
	p.printf(`</div>`)
	p.list("irreversible", irreversibleTitle, p.dangerLines(p.Irreversible, pageBrevity))
	p.printf(`<div id="changes"><h2>Changes</h2>`)
	p.controls()
	for _, s := range p.sections {
		p.section(s)
	}
	p.printf(`</div>`)
	p.list("unknowns", "Known after apply", p.unknowns())
	p.list("failed", "Tasks that failed", p.failures())
	p.list("unchanged", "Tasks with nothing to change", p.unchanged())
	p.printf(`</main><script>%s</script></body></html>`, pageScript)
}

// link leads to the first of the blocks that it is about, and names them all for the script to open and mark.
func (p *page) link(l link, words string) string {
	var ids []string
	for _, resource := range l.resources {
		ids = append(ids, p.anchors[resource]...)
	}
	if ids == nil {
		for _, step := range l.steps {
			ids = append(ids, p.taskID(step))
		}
	}
	if ids == nil {
		return words
	}
	class := ""
	if l.isPlace {
		class = ` class="place"`
	}
	return fmt.Sprintf(`<a%s href="#%s" data-marks="%s">%s</a>`, class, ids[0], strings.Join(slices.Compact(ids), " "), words)
}

// taskID returns the ID of a task's section, or else of the list that has the task.
func (p *page) taskID(step int) string {
	switch {
	case p.numbers[step] > 0:
		return fmt.Sprint("task-", p.numbers[step])
	case slices.ContainsFunc(p.Failed, func(failure planfile.Failure) bool { return failure.Step == step }):
		return "failed"
	}
	return "unchanged"
}

func (p *page) list(id, title string, items []phrase) {
	if items != nil {
		p.printf(`<div id="%s"><h2>%s</h2>`, id, title)
		p.items(items)
		p.printf(`</div>`)
	}
}

func (p *page) items(items []phrase) {
	p.printf(`<ul>`)
	for _, item := range items {
		p.printf(`<li>%s</li>`, p.hypertext.write(item))
	}
	p.printf(`</ul>`)
}

// placeCards shares the lines of a screen among the places, and folds the rest of each away.
func (p *page) placeCards() {
	const linesOnScreen, fewest, fewestFolded = 16, 4, 3
	places := p.places()
	if places == nil {
		return
	}
	share := fewest
	shown := func(share int) (lines int) {
		for _, place := range places {
			lines += 1 + min(share, len(place.lines))
		}
		return lines
	}
	for share < linesOnScreen && shown(share+1) <= linesOnScreen {
		share++
	}
	p.printf(`<div id="places"><h2>%s</h2>`, placesTitle)
	for _, place := range places {
		p.printf(`<div class="card"><h3>%s</h3>`, p.hypertext.write(place.heading))
		if rest := len(place.lines) - share; rest < fewestFolded {
			p.items(place.lines)
		} else {
			p.items(place.lines[:share])
			p.printf(`<details><summary>%s</summary>`, plan.Counted(rest, "more line"))
			p.items(place.lines[share:])
			p.printf(`</details>`)
		}
		p.printf(`</div>`)
	}
	p.printf(`</div>`)
}

// tally counts the dangers of each risk, since not all of them may fit the first screen.
func (p *page) tally() {
	var counts []string
	for _, risk := range plan.Risk("").Values() {
		if count := len(groupBy(p.withRisk(risk), sameLine)); count > 0 {
			counts = append(counts, fmt.Sprintf(`<a class="%s" href="#%[1]s" data-marks="%[1]s">%[1]s (%d)</a>`, risk, count))
		}
	}
	if counts != nil {
		p.printf(`<p id="tally">Dangers: %s.</p>`, strings.Join(counts, ", "))
	}
}

func (p *page) dangers() {
	if len(p.Dangers) == 0 {
		return
	}
	p.printf(`<div id="dangers"><h2>Dangers</h2>`)
	for _, risk := range plan.Risk("").Values() {
		if lines := p.dangersOf(risk, pageBrevity); lines != nil {
			p.printf(`<div id="%s" class="card %[1]s"><h3>%s</h3>`, risk, riskTitles[risk])
			p.items(lines)
			p.printf(`</div>`)
		}
	}
	p.printf(`</div>`)
}

// controls keeps the browser from filling them in again, which would show a filter that the script has not applied.
func (p *page) controls() {
	verbs, targets := map[string]bool{}, map[string]bool{}
	for _, s := range p.sections {
		targets[s.target] = true
		for _, part := range s.parts {
			verbs[part.verb] = true
		}
	}
	delete(verbs, "")
	p.printf(`<div id="finder" role="search" hidden><input id="search" type="search" placeholder="Search (press /)" aria-label="Search"`)
	p.printf(`aria-keyshortcuts="/" autocomplete="off"><button id="previous" aria-label="Previous match">↑</button>`)
	p.printf(`<button id="next" aria-label="Next match">↓</button><output id="matches"></output><output id="count"></output></div>`)
	p.printf(`<div id="filters" hidden><label>Place <select id="place" autocomplete="off"><option value="">All</option>`)
	for _, ofHost := range groupBy(p.locations, func(where planfile.Location) string { return where.Host }) {
		var indexes []string
		for _, where := range ofHost {
			indexes = append(indexes, fmt.Sprint(slices.Index(p.locations, where)))
		}
		if len(ofHost) > 1 {
			p.printf(`<option value="%s">%s, everywhere</option>`, strings.Join(indexes, " "), escaped(ofHost[0].Host))
		}
		for i, where := range ofHost {
			p.printf(`<option value="%s">%s</option>`, indexes[i], bareText.write(p.label(where)))
		}
	}
	p.printf(`</select></label>`)
	for i, choices := range []map[string]bool{verbs, targets} {
		name := []string{"Action", "Target"}[i]
		p.printf(`<label>%s <select id="%s" autocomplete="off"><option value="">All</option>`, name, strings.ToLower(name))
		for _, choice := range slices.Sorted(maps.Keys(choices)) {
			p.printf(`<option value="%s">%[1]s</option>`, escaped(choice))
		}
		p.printf(`</select></label>`)
	}
	p.printf(`<button id="expand">Expand all</button><button id="collapse">Collapse all</button></div>`)
}

func (p *page) section(s section) {
	// Longer changes start folded, so that the page can be skimmed.
	const longestOpen = 40
	title, where, does := p.heading(s)
	p.printf(`<section id="task-%d" data-target="%s"><h3><span class="task">%s</span>%s</h3><p class="task">%s</p>`,
		s.number, escaped(s.target), p.hypertext.write(title), p.hypertext.write(phrase{where, does}), p.hypertext.write(s.about))
	if s.refusal != "" {
		p.printf(`<pre class="notice">%s</pre>`, html.EscapeString(plain.Lines(s.refusal)))
	}
	for i, part := range s.parts {
		lines := p.stakeLines(part)
		for _, field := range part.fields {
			lines = append(lines, htmlLines(linesOf(field))...)
		}
		open, size := "", ""
		if len(lines) <= longestOpen && (len(s.parts) < longestOpen/4 || part.rank() < rankOther && len(part.fields) > 0) {
			open = " open"
		}
		if len(part.fields) > 0 {
			size = plan.Counted(len(part.fields), "field")
		}
		p.printf(`<details id="%s" data-action="%s" data-place="%d" data-count="%d"%s>`+
			`<summary><span class="what">%s <span class="place">%s</span></span> <small>%s</small></summary><pre>%s</pre></details>`,
			blockID(s.number, i), escaped(part.verb), slices.Index(p.locations, part.where), part.count, open,
			escaped(part.heading()), bareText.write(p.label(part.where)), size, strings.Join(lines, ""))
	}
	p.printf(`</section>`)
}

// stakeLines repeats the dangers of a part above its fields, with their whole details.
func (p *page) stakeLines(part part) (lines []string) {
	for _, resource := range part.resources {
		for _, danger := range p.stakes[resource] {
			text := strings.TrimSuffix(danger.Reason+": "+danger.Detail, ": ")
			if len(part.resources) > 1 {
				text = resource.Kind + " " + resource.Name + ": " + text
			}
			lines = append(lines, fmt.Sprintf("<em class=\"%s\">! %s\n</em>", danger.Risk, escaped(text)))
		}
	}
	return slices.Compact(lines)
}

func (p *page) failures() (items []phrase) {
	for _, failure := range p.Failed {
		items = append(items, phrase{quoted(failure.Task), " on ", p.label(failure.Where), ": ", quoted(failure.Message)})
	}
	if p.Stop != nil {
		items = append(items, phrase{quoted(p.Stop.Task), ", where this stage ends: ", quoted(p.Stop.Message)})
	}
	return items
}
