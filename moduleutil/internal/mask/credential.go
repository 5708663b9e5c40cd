package mask

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// This file tells what is plainly a credential, by its name or by its shape, though nothing marks it.

var (
	// secretEndings end a word that names a credential, as in PGPASSWORD.
	secretEndings = []string{"password", "passwd", "passphrase", "secret", "token", "apikey", "secretkey", "privatekey"}
	secretWords   = []string{"pass", "pwd", "pw", "credentials", "credential", "authorization"}
	// secretKeys are the words that make a credential of the word "key" after them.
	secretKeys = []string{"api", "secret", "private", "access", "signing", "encryption", "license", "master", "auth", "app", "account"}
	// aboutPrefixes and aboutWords say that a value tells something about a credential, such as where it
	// is kept. The first stand before the credential's word, and the others after it.
	aboutPrefixes = []string{"existing", "external", "pull", "use", "create"}
	aboutWords    = []string{
		"name", "names", "ref", "key", "keys", "id", "arn", "file", "path", "dir",
		"url", "uri", "endpoint", "host", "type", "ttl", "timeout", "expiry", "expiration", "length", "policy", "header",
		"namespace", "store", "provider", "method", "mode", "issuer", "audience", "version", "prefix", "template",
	}

	// reference is a value that stands for another: a variable, an ARN, a path, a flag or a placeholder.
	reference = lazy(`(?i)^(\$[({A-Z_].*|\{\{.*|arn:.*|(/[a-z0-9._-]+)+/?|true|false|yes|no|on|off|null|none|enabled|disabled|\(known after apply.*\)|[|>][+-]?|[{\[].*)$`)
	// ordinary is a word or a small number, which turns up everywhere by chance.
	ordinary = lazy(`^([A-Za-z][a-z]{0,11}|\d{1,5})$`)
)

// lazy spares a task that masks nothing the cost of compiling.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// IsCredential reports whether a value under that name is plainly a credential, as under DB_PASSWORD or
// apiToken. One under TOKEN_TTL or secretName is not.
func IsCredential(name, value string) bool {
	words := wordsOf(name)
	at := lastSecretWord(words)
	if at < 0 || strings.TrimSpace(value) == "" || reference().MatchString(value) {
		return false
	}
	isAbout := func(word string) bool { return slices.Contains(aboutWords, word) }
	if at > 0 && slices.Contains(aboutPrefixes, words[at-1]) || words[0] == "existing" || slices.ContainsFunc(words[at+1:], isAbout) {
		return false
	}
	return at == len(words)-1 || !ordinary().MatchString(value)
}

func lastSecretWord(words []string) int {
	for at, word := range slices.Backward(words) {
		hasEnding := slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
		if hasEnding || slices.Contains(secretWords, word) || word == "key" && at > 0 && slices.Contains(secretKeys, words[at-1]) {
			return at
		}
	}
	return -1
}

// wordsOf cuts a name in snake_case, camelCase or any other style into lower-case words.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// A shape is a way in which a credential stands in a longer text. The pattern's last group is the
// credential. If it has two, the first is its name.
type shape struct {
	// hints are in lower case. A text that has none of them is not searched, which is much quicker.
	hints   []string
	pattern func() *regexp.Regexp
}

var nameHints = []string{"pass", "pw", "secret", "token", "key", "credential", "authorization"}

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
	return strings.HasPrefix(value, "$(") || strings.HasPrefix(value, "${")
}
