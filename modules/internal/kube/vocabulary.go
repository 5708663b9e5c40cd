package kube

import (
	"regexp"
	"strings"
	"unicode"

	"gantry.deploy/moduleutil"
)

var plainWord = regexp.MustCompile(`^([A-Z]?[a-z]{1,15}|\d{1,5})$`)

// settingKey matches the keys under which a plain word picks one of a few choices, and so is no secret.
var settingKey = regexp.MustCompile(`(?i)^(.*[-_.])?(type|mode|sslmode|driver|engine|protocol|scheme)$`)

// IsPlainWord reports whether text is one word in letters, or a small number.
func IsPlainWord(text string) bool { return plainWord.MatchString(text) }

// A Vocabulary holds the words that a set of objects shows outside its Secrets. Such a word is not masked when
// a Secret holds it too, as with a user and an image that are both named postgres. Masking it would only
// garble the plan.
type Vocabulary struct {
	// names are the names, labels and images, whole and in parts, and words those of any other text.
	names, words map[string]bool
}

// VocabularyOf returns the vocabulary of the objects.
func VocabularyOf(objects ...Object) Vocabulary {
	v := Vocabulary{names: map[string]bool{}, words: map[string]bool{}}
	v.Add(objects...)
	return v
}

// Add takes in the words of more objects.
func (v Vocabulary) Add(objects ...Object) {
	for _, o := range objects {
		v.addName(o.Name())
		v.addName(o.Namespace())
		for _, label := range o.Texts("metadata", "labels") {
			v.addName(label)
		}
		if !o.IsSecret() && o.GroupKind() != DefinitionKind {
			v.add("", map[string]any(o))
		}
	}
}

// Excuses reports whether text, which a Secret holds under key, may stay unmasked because it is in the
// vocabulary, or is a setting such as `type: managed`.
func (v Vocabulary) Excuses(key, text string) bool {
	if moduleutil.MayNameCredential(key) {
		return IsPlainWord(text) && v.names[text]
	}
	return v.names[text] || IsPlainWord(text) && (v.words[text] || settingKey.MatchString(key))
}

func (v Vocabulary) addName(name string) {
	v.names[name] = true
	for _, separators := range []string{"/:@", "/:@.-_"} {
		for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			v.names[part] = true
		}
	}
}

func (v Vocabulary) add(key string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			v.add(key, item)
		}
	case map[string]any:
		for key, entry := range value {
			v.add(key, entry)
		}
	case string:
		if key == "image" {
			v.addName(value)
		}
		for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			v.words[word] = true
		}
	}
}
