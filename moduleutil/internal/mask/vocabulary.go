package mask

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

// This file is the one place that says which names are those of credentials.

// HintPattern matches each name for which [MayNameCredential] is true. Python uses it too, so it must mean the same
// there.
var HintPattern = `(?i)` + strings.Join(nameHints, "|") + `|^pin$`

var (
	// nameHints holds a part of each word below that can make a credential's name.
	nameHints = []string{"pass", "pw", "secret", "token", "key", "credential", "auth", "salt"}
	// secretEndings end a word that names a credential, as in PGPASSWORD.
	secretEndings = []string{"password", "passwords", "passwd", "passphrase", "secret", "token", "apikey", "secretkey", "privatekey"}
	secretWords   = []string{"pass", "requirepass", "pwd", "pw", "credentials", "credential", "authorization"}
	// secretKeys are the words that make a credential of the word "key" after them.
	secretKeys = []string{"api", "secret", "private", "access", "signing", "encryption", "license", "master", "auth", "app", "account"}
	// aboutPrefixes and aboutWords say that a value tells something about a credential, such as where it
	// is kept. The first stand before the credential's word, and the others after it.
	aboutPrefixes = []string{"existing", "external", "pull", "use", "create", "update"}
	aboutWords    = []string{
		"name", "names", "ref", "key", "keys", "id", "arn", "file", "path", "dir",
		"url", "uri", "endpoint", "host", "type", "ttl", "timeout", "expiry", "expiration", "length", "policy", "header",
		"namespace", "store", "provider", "method", "mode", "issuer", "audience", "version", "prefix", "template",
	}

	hint       = lazy(HintPattern)
	ordinary   = lazy(`^([A-Za-z][a-z]{0,11}|\d{1,5})$`)
	objectName = lazy(`^[a-z]+([.-][a-z]+)*$`)
	// reference matches a value that stands for another. A generated password may begin as any of these
	// do, so each must fit the whole value.
	reference = lazy(`^(` + strings.Join([]string{
		`\$[A-Z_][A-Z0-9_]*|\$[a-z]+(_[a-z0-9]+)+`,           // A variable.
		`\$\(.*\).*|\$\{.*\}.*|\{\{.*\}\}.*`,                 // An expression.
		`\$\([a-z]+|\$\{\{|[{\[]+["']?[a-z_.]*["']?[}\],:]*`, // The start of one, or of a collection, cut off at a space.
		`arn:.*|\(known after apply.*\)|[|>][+-]?`,
		`(~|\.\.?)(/[\w.@-]+)+/?|/[A-Za-z.][a-z0-9._-]*(/[\w.@ -]+)+/?|/[a-z._-]+/?`, // A path.
		`(?i:true|false|yes|no|on|off|null|none|enabled|disabled)`,
	}, "|") + `)$`)
)

// MayNameCredential reports whether a name suggests a credential, even weakly. It is for a value that is suspect
// already, such as one in a Secret. For any other, [IsCredential] decides.
func MayNameCredential(name string) bool { return hint().MatchString(name) }

// IsCredential reports whether a value under that name is plainly a credential, as under DB_PASSWORD or
// apiToken. One under TOKEN_TTL or secretName is not.
func IsCredential(name, value string) bool {
	isCredential, isCertain := readName(name)
	return isCredential && strings.TrimSpace(value) != "" && !isReference(value) && (isCertain || !ordinary().MatchString(value))
}

// IsCredentialVariable is [IsCredential] for a playbook's variable. One such as tls_secret often holds the
// name of an object, which is no credential.
func IsCredentialVariable(name, value string) bool {
	isCredential, isCertain := readName(name)
	switch {
	case !isCredential || strings.TrimSpace(value) == "" || reference().MatchString(value):
		return false
	case mayNameASecret(name) && objectName().MatchString(value):
		return false
	}
	return isCertain || !IsOrdinary(value)
}

// IsOrdinary reports whether a value is a word or a small number, which turns up everywhere by chance.
func IsOrdinary(value string) bool { return ordinary().MatchString(value) }

// readName reports whether a name is a credential's. That is certain if the name ends in the telling word.
func readName(name string) (isCredential, isCertain bool) {
	words := wordsOf(name)
	at := lastSecretWord(words)
	if at < 0 {
		return false, false
	}
	isAbout := func(word string) bool { return slices.Contains(aboutWords, word) }
	if at > 0 && slices.Contains(aboutPrefixes, words[at-1]) || words[0] == "existing" || slices.ContainsFunc(words[at+1:], isAbout) {
		return false, false
	}
	return true, at == len(words)-1
}

// namesAnObject reports whether a value under a credential's name may as well be the name of something.
func namesAnObject(name, value string) bool {
	return objectName().MatchString(value) && (mayNameASecret(name) || ordinary().MatchString(value))
}

// mayNameASecret reports whether a name is like tlsSecret, which often holds the name of a Kubernetes Secret.
func mayNameASecret(name string) bool { return strings.Contains(strings.ToLower(name), "secret") }

// isReference also counts a JSON document, whose own keys tell which of its values are credentials.
func isReference(value string) bool {
	return reference().MatchString(value) || strings.ContainsAny(value[:1], "{[") && json.Valid([]byte(value))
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
