package charts

import (
	"context"
	"regexp"
	"runtime"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/util/parallel"
)

// The engine has no way to replace a function, so probes rewrite the calls in the templates' text.
const (
	// beforeCall keeps a pattern off fields, variables and the beginnings of strings.
	beforeCall = `(^|[\s(|{=])`
	arguments  = `((?:\s+(?:\([^()]*\)|[^\s()|}-][^\s()|}]*))+)`
)

func call(pattern string) *regexp.Regexp { return regexp.MustCompile(beforeCall + pattern) }

var (
	volatileCall = call(`(rand[A-Z]\w*|uuidv4|shuffle|now|ago|gen(CA|PrivateKey|Signed|SelfSigned)\w*|bcrypt|htpasswd|encryptAES|keys|values)\b`)
	clockCall    = call(`now\b`)
	asciiCall    = call(`randAscii\b`)
	saltedCall   = call(`(bcrypt|htpasswd|encryptAES)\b`)
	sortedKeys   = regexp.MustCompile(`\bkeys\b.*\bsortAlpha\b|\bsortAlpha\b.*\bkeys\b`)
)

// fewOutcomes are the calls that may well give the same result twice, each with two replacements that differ.
// Without these, a check run and the real one could disagree on which fields are random.
var fewOutcomes = []struct {
	call      *regexp.Regexp
	low, high string
}{
	{call(`randInt` + arguments), `${1}(int (min$2))`, `${1}(int (sub (max$2) 1))`},
	{call(`randNumeric\s+([1-8])\b`), `${1}(repeat $2 "1")`, `${1}(repeat $2 "2")`},
	{call(`rand(?:Alpha|AlphaNum|Ascii)\s+([1-4])\b`), `${1}(repeat $2 "a")`, `${1}(repeat $2 "b")`},
	{call(`keys` + arguments), `${1}(keys$2 | sortAlpha)`, `${1}(keys$2 | sortAlpha | reverse | toStrings)`},
	{regexp.MustCompile(`\|\s*keys\b`), `| keys | sortAlpha`, `| keys | sortAlpha | reverse | toStrings`},
}

// editActions passes each {{ }} in text through edit.
func editActions(text string, edit func(action string) string) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	var edited strings.Builder
	for {
		before, rest, opens := strings.Cut(text, "{{")
		action, after, closes := strings.Cut(rest, "}}")
		if !opens || !closes {
			return edited.String() + text
		}
		edited.WriteString(before + "{{" + edit(action) + "}}")
		text = after
	}
}

func callsVolatile(action string) bool {
	// Most actions have none of these words, and looking for them is much faster than the pattern.
	for _, word := range []string{"rand", "uuid", "shuffle", "now", "ago", "gen", "crypt", "htpasswd", "keys", "values"} {
		if strings.Contains(action, word) {
			calls, isComment := len(volatileCall.FindAllString(action, 2)), strings.HasPrefix(strings.TrimLeft(action, "- "), "/*")
			return !isComment && (calls > 1 || calls == 1 && !sortedKeys.MatchString(action))
		}
	}
	return false
}

// atLowest replaces each call that has few outcomes by its lowest.
func atLowest(action string) string {
	if callsVolatile(action) {
		for _, each := range fewOutcomes {
			action = each.call.ReplaceAllString(action, each.low)
		}
	}
	return action
}

// atHighestAndLater replaces each by its highest, and moves the clock by 397 days and 3,661 seconds, which
// changes every part of a date.
func atHighestAndLater(action string) string {
	if callsVolatile(action) {
		for _, each := range fewOutcomes {
			action = each.call.ReplaceAllString(action, each.high)
		}
		action = asciiCall.ReplaceAllString(action, "${1}randAlpha") // Punctuation that matched by chance would pass for fixed text.
		action = clockCall.ReplaceAllString(action, "${1}(now.Add 34304461000000000)")
	}
	return action
}

// Later returns a copy of in that renders with the clock moved forward, to show which fields depend on the
// time.
func (in Input) Later() Input {
	in.probe = probe{editAction: atHighestAndLater}
	return in
}

// eachAction calls visit for all that may run as a template.
func (in Input) eachAction(visit func(action string)) {
	scan := func(text string) {
		editActions(text, func(action string) string {
			visit(action)
			return ""
		})
	}
	for _, text := range in.Chart.Templates() {
		scan(text)
	}
	for content := range in.Chart.Files() {
		scan(string(content))
	}
	for _, tree := range append(in.defaults(), in.Values) {
		for _, text := range values.Leaves(tree) {
			scan(text)
		}
	}
}

func (in Input) defaults() []map[string]any {
	trees := []map[string]any{in.Defaults}
	for _, c := range in.Chart.WithSubcharts() {
		trees = append(trees, c.Defaults())
	}
	return trees
}

// findVolatile returns the fields that differ on each rendering. A chart that calls no function which
// could make them is not rendered again.
func findVolatile(ctx context.Context, in Input, actual *Rendering) (Differences, error) {
	mayVary, hasFewOutcomes := in.PostRenderer != "" || in.Cluster != nil && in.Cluster.sawMasked.Load(), false
	in.eachAction(func(action string) {
		if callsVolatile(action) {
			mayVary, hasFewOutcomes = true, hasFewOutcomes || atLowest(action) != action
		}
	})
	var probes []probe
	if mayVary {
		probes = append(probes, probe{editAction: atHighestAndLater, lookups: lookupEdits{masked: true}})
	}
	if hasFewOutcomes {
		probes = append(probes, probe{editAction: atLowest})
	}
	others, err := parallel.Map(ctx, runtime.GOMAXPROCS(0), probes, func(ctx context.Context, p probe) (*Rendering, error) {
		other, err := in.try(ctx, p)
		if other == nil && err == nil { // The rewritten text may not be a template any more.
			p.editAction = nil
			return in.try(ctx, p)
		}
		return other, err
	})
	volatile := Differences{}
	for i, other := range others {
		if other == nil {
			continue
		}
		for id, difference := range Diff(actual.withHooks(), other.withHooks()) {
			if i > 0 { // Chance has no part in the two extremes, so they take the place of the actual value.
				difference.Own, difference.Other = difference.Other, difference.Own
				if highest, differs := volatile[id]; differs {
					difference.Other = highest.Other
				}
			}
			volatile[id] = difference
		}
	}
	return volatile, err
}
