package view

import (
	"crypto/sha256"
	_ "embed" // For the page's style and script.
	"encoding/base64"
	"fmt"
	"html"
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

// escaped is what all text goes through. html/template would do it, but it keeps the linker from dropping
// unused methods, which multiplies the size of a binary with AWS's SDK in it.
func escaped(text string) string { return html.EscapeString(plain.Line(text)) }

func tagged(tag string) func(string) string {
	return func(text string) string { return "<" + tag + ">" + escaped(text) + "</" + tag + ">" }
}

var hypertext = style{plain: escaped, quoted: tagged("code"), stressed: tagged("strong")}

type page struct {
	model
	strings.Builder
}

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// Page writes all of a plan as one HTML file that needs no network. It can be read without its script,
// which adds the search and the filters.
func Page(file *planfile.File) string {
	p := &page{model: newModel(file)}
	p.printf(`<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">`)
	p.printf(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src %s; script-src %s">`, allowed(pageStyle), allowed(pageScript))
	p.printf(`<title>Plan: %s</title><style>%s</style></head><body>`, style{escaped, escaped, escaped}.write(totals(p.Summary)), pageStyle)
	p.printf(`<header><h1>Plan: %s</h1>`, hypertext.write(totals(p.Summary)))
	for _, notice := range p.notices() {
		p.printf(`<p class="notice">%s</p>`, hypertext.write(notice))
	}
	p.printf(`<p>%s %s</p>`, hypertext.write(p.origin()), p.calm())
	p.list("", p.places())
	p.printf(`</header><main>`)
	p.dangers()
	p.list(irreversibleTitle, p.irreversible(math.MaxInt))
	p.controls()
	for _, s := range p.sections {
		p.section(s)
	}
	p.list("Known after apply", p.unknowns())
	p.list("Tasks that failed", p.failures())
	p.list("Tasks with nothing to change", p.unchanged())
	p.printf(`</main><script>%s</script></body></html>`, pageScript)
	return p.String()
}

// allowed names a style or script in the page's security policy, which then lets nothing else run or load.
func allowed(text string) string {
	hash := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}

func (p *page) list(title string, items []phrase) {
	if items == nil {
		return
	}
	if title != "" {
		p.printf(`<h2>%s</h2>`, title)
	}
	p.printf(`<ul>`)
	for _, item := range items {
		p.printf(`<li>%s</li>`, hypertext.write(item))
	}
	p.printf(`</ul>`)
}

func (p *page) dangers() {
	if len(p.Dangers) > 0 {
		p.printf(`<h2>Dangers</h2>`)
	}
	for _, r := range plan.Risk("").Values() {
		dangers := slices.DeleteFunc(slices.Clone(p.Dangers), func(d planfile.Danger) bool { return d.Risk != r })
		if len(dangers) == 0 {
			continue
		}
		p.printf(`<div class="danger %s"><h3>%s</h3><ul>`, r, riskTitles[r])
		for _, danger := range dangers {
			link := ""
			if number, hasSection := p.numbers[danger.Step]; hasSection {
				link = fmt.Sprintf(` <a href="#task-%d">task&nbsp;%[1]d</a>`, number)
			}
			p.printf(`<li>%s%s</li>`, hypertext.write(p.danger(danger, math.MaxInt)), link)
		}
		p.printf(`</ul></div>`)
	}
}

func (p *page) controls() {
	verbs, targets := map[string]bool{}, map[string]bool{}
	for _, s := range p.sections {
		targets[s.target] = true
		for _, part := range s.parts {
			verbs[part.verb] = true
		}
	}
	delete(verbs, "")
	p.printf(`<h2>Changes</h2><div id="controls" role="search" hidden>`)
	p.printf(`<label>Search <input id="search" type="search" placeholder="Press /" aria-keyshortcuts="/"></label>`)
	for i, choices := range []map[string]bool{verbs, targets} {
		name := []string{"Action", "Target"}[i]
		p.printf(`<label>%s <select id="%s"><option value="">All</option>`, name, strings.ToLower(name))
		for _, choice := range slices.Sorted(maps.Keys(choices)) {
			p.printf(`<option value="%s">%[1]s</option>`, escaped(choice))
		}
		p.printf(`</select></label>`)
	}
	p.printf(`<button id="expand">Expand all</button><button id="collapse">Collapse all</button><output id="count"></output></div>`)
}

func (p *page) section(s section) {
	// Longer changes start folded, so that the page can be skimmed.
	const longestOpen = 40
	p.printf(`<section id="task-%d" data-target="%s"><h3>%[1]d. %[3]s: %[4]s</h3><p>%[5]s</p>`,
		s.number, escaped(s.target), hypertext.write(s.title), hypertext.write(s.totals), hypertext.write(s.about))
	if s.refusal != "" {
		p.printf(`<pre class="notice">%s</pre>`, html.EscapeString(plain.Lines(s.refusal)))
	}
	for _, part := range slices.SortedStableFunc(slices.Values(s.parts), func(a, b part) int { return a.rank() - b.rank() }) {
		var lines []string
		for _, field := range part.fields {
			lines = append(lines, htmlLines(linesOf(field))...)
		}
		open := ""
		if len(lines) <= longestOpen && (len(s.parts) < longestOpen/4 || part.rank() < rankOther) {
			open = " open"
		}
		p.printf(`<details data-action="%s"%s><summary>%s <small>%d</small></summary><pre>%s</pre></details>`,
			escaped(part.verb), open, escaped(part.heading()), len(part.fields), strings.Join(lines, ""))
	}
	p.printf(`</section>`)
}

// htmlLines marks the part that differs in a line that replaces another.
func htmlLines(lines []line) []string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		text := escaped(l.text)
		if other, isPair := partner(lines, i); isPair {
			runes := []rune(l.text)
			prefix, suffix := differingPart(runes, []rune(other.text))
			end := len(runes) - suffix
			text = escaped(string(runes[:prefix])) + tagged("mark")(string(runes[prefix:end])) + escaped(string(runes[end:]))
		}
		texts[i] = fmt.Sprintf("<%s>%c %s\n</%[1]s>", map[byte]string{'-': "del", '+': "ins", ' ': "span"}[l.mark], l.mark, text)
	}
	return texts
}

func (p *page) failures() (items []phrase) {
	for _, failure := range p.Failed {
		items = append(items, phrase{quoted(failure.Task), " on ", quoted(failure.Host), ": ", quoted(failure.Message)})
	}
	if p.Stop != nil {
		items = append(items, phrase{quoted(p.Stop.Task), ", where this stage ends: ", quoted(p.Stop.Message)})
	}
	return items
}

func (p *page) unchanged() (items []phrase) {
	for _, task := range p.Unchanged {
		items = append(items, about(task.Task, task.Host, task.Target))
	}
	for _, other := range p.Others {
		if other.Status == planfile.Unchanged {
			arguments, _ := plain.Marshal(other.Arguments)
			items = append(items, phrase{"Task ", quoted(other.Task), " on ", quoted(other.Host), "; ", quoted(other.Module + " " + string(arguments))})
		}
	}
	return items
}
