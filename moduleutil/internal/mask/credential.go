package mask

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file tells what is plainly a credential by its shape, though nothing marks it.

// lazy spares a task that masks nothing the cost of compiling.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// A shape is a way in which a credential stands in a longer text. The pattern's last group is the
// credential. If it has two, the first is its name.
type shape struct {
	// hints are in lower case. A text that has none of them is not searched, which is much quicker.
	hints   []string
	pattern func() *regexp.Regexp
}

var shapes = []shape{
	{[]string{"://"}, lazy(`://[^\s/:@]*:([^\s/]+)@`)},
	{[]string{"://"}, lazy(`://[^\s/:@]+:([^\s/@]*[^\d\s/@][^\s/@]*/[^\s@]*)@`)},
	{[]string{"private key"}, lazy(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(.+?)\s*(?:-----END|\z)`)},
	// The same in base64, for PKCS 8, RSA, EC and OpenSSH.
	{[]string{"ls0tls1crudjti"}, lazy(`(LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJ|BFQyBQUklW|BPUEVOU1NIIFBS)[A-Za-z0-9+/=]+)`)},
	{[]string{"bearer "}, lazy(`\bBearer ([\w.~+/=-]{16,})`)},
	{[]string{"ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "k_live_"}, lazy(`\b((?:gh[pos]_|github_pat_|glpat-|xox[abp]-|[sr]k_live_)[\w-]{16,})`)},
	{[]string{"eyj"}, lazy(`\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)`)},
	{nameHints, lazy(`([\w.-]+)["']?[ \t]*(?:=>?|:)[ \t]*"((?:[^"\\\n]|\\.)+)"`)},
	{nameHints, lazy(`([\w.-]+)["']?[ \t]*(?:=>?|:)[ \t]*'([^'\n]+)'`)},
	{nameHints, lazy(`([\w.-]+)=([^\s"';&=][^\s"';&]*)`)},
	{nameHints, lazy(`(?m)^[ \t-]*([\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*([^\s"']\S*)[ \t\r]*$`)},
	{nameHints, lazy(`<([\w.:-]+)>([^<>\s]+)</`)},
	// A name and its value on a line of their own, as in redis.conf, or after a login, as in .netrc.
	{nameHints, lazy(`(?m)(?:^[ \t]*|\blogin \S+ )([a-z_-]+)[ \t]+"?([^\s"=:{]\S*?)"?[ \t\r]*$`)},
	{[]string{"authorization"}, lazy(`(?i)\bauthorization: *(?:basic|bearer|token) +([\w.~+/=-]+)`)},
	{[]string{"curl"}, lazy(`\bcurl\b.* (?:-u|--user)[ =]?["']?[^\s:"']+:([^\s"']+)`)},
	{[]string{"mysql", "mariadb"}, lazy(`\b(?:mysql|mariadb)[\w-]* (?:[^\n|;&]* )?-p["']?([^\s"']+)`)},
	{[]string{"redis-cli"}, lazy(`\bredis-cli (?:[^\n|;&]* )?-a ["']?([^\s"']+)`)},
	{[]string{"password ", "identified "}, lazy(`(?i)\b(?:user|role) [^;\n]*\b(?:password|identified by) \\?'([^'\\\n]+)`)},
	{nameHints, lazy(`(?:^|\s)--([\w-]+)[ \t]+["']?([^\s"'-][^\s"']*)`)},
}

// credentialsIn returns where each credential in a text begins and ends. They may overlap.
func credentialsIn(text string) (spans [][2]int) {
	const shortestShape = len("pw=x")
	if len(text) < shortestShape {
		return nil
	}
	lower := strings.ToLower(text)
	for _, s := range shapes {
		if !slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			continue
		}
		for _, at := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			start, end := at[len(at)-2], at[len(at)-1]
			value, isNamed := text[start:end], len(at) > 4
			if isNamed && IsCredential(text[at[2]:at[3]], value) && !strings.HasPrefix(value, "(known") || !isNamed && !isVariable(value) {
				spans = append(spans, [2]int{start, end})
			}
		}
	}
	return spans
}

func isVariable(value string) bool {
	return strings.HasPrefix(value, "$") && isReference(value) || strings.HasPrefix(value, "(known")
}
