package secret

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/unknown"
)

// What a filter makes of a secret is secret. No filter's spelling is known here. The filter is applied a second
// time, with a stand-in for each secret, and what then differs in its result is what it made of them. All else in
// the result stays readable.

var hashFilters = []string{"hash", "checksum", "md5", "sha1", "password_hash", "to_uuid"}

const (
	shortestFollowed = 3
	// longestKept is the size up to which what a filter makes of a text is kept, in case that turns out to be a secret.
	longestKept = 4 << 10
)

// Named is a list of pairs: a key, and the string that is stored under it.
type Named [][2]string

func (n Named) secrets() []mask.Secret {
	secrets := make([]mask.Secret, len(n))
	for i, pair := range n {
		secrets[i] = mask.Secret{Name: pair[0], Value: pair[1]}
	}
	return secrets
}

func (n Named) joined() string { return strings.Join(valuesOf(n.secrets()), "\x00") }

// A Filtering describes one call of a Jinja filter that produced new strings, and did not only pick or rearrange values.
type Filtering struct {
	Name string `json:"name"`
	// Text is the value that the filter was applied to, if that is a text or a number.
	Text string `json:"text"`
	// Given holds the texts in that value and in the filter's arguments, and Made those in its result.
	Given Named `json:"given"`
	Made  Named `json:"made"`
	// IsText tells that the result is one text.
	IsText bool `json:"is_text"`
}

// A Repeat asks Python to apply a filter again with stand-ins for the secrets. What then differs in the result was
// derived from them.
type Repeat struct {
	// StandIns holds what to put in the place of each of the given texts.
	StandIns []string `json:"stand_ins"`
	// Name is the name of the secret that was replaced, if there is only one.
	Name string `json:"name"`
}

// Filtered records as secret what a filter has derived from secrets. If this result alone does not show that, it returns
// a Repeat, whose result the caller passes to [Scope.Compare].
func (s *Scope) Filtered(f Filtering) *Repeat {
	made := f.Made.joined()
	if len(f.Given) == 0 || f.IsText && (made == f.Text || unknown.Begins(made)) {
		return nil
	}
	given := f.Given.secrets()
	s.store.addAround(credentialsAmong(given)...)
	held := s.secretsIn(valuesOf(given))
	switch size := utf8.RuneCountInString(f.Text); {
	case f.IsText && slices.Contains(hashFilters, f.Name):
		s.store.noteMade(strings.Join(valuesOf(given), "\x00"), made, true)
		if len(held) > 0 {
			s.store.Add(Controller, mask.Secret{Value: made})
		}
	case len(held) > 0:
		return repeatFor(held, valuesOf(given), made)
	case f.IsText && made != "" && size >= shortestFollowed && size <= longestKept && !strings.Contains(made, strings.TrimSpace(f.Text)):
		s.store.noteMade(f.Text, made, false)
	}
	return nil
}

// secretsIn returns the names of the secrets that stand in the texts, by value.
func (s *Scope) secretsIn(texts []string) map[string]string {
	joined, held := strings.Join(texts, "\x00"), map[string]string{}
	note := func(secret mask.Secret) {
		value := strings.TrimSpace(secret.Value)
		if len(value) < shortestFollowed || !strings.Contains(joined, value) {
			return
		}
		// A secret such as a vaulted user name stands in longer texts by chance.
		isIncidental := secret.Name != "" && mask.IsOrdinary(secret.Value) && !mask.MayNameCredential(secret.Name)
		if !isIncidental || slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == value }) {
			held[value] = secret.Name
		}
	}
	for i := range s.store.secrets {
		note(s.store.secrets[i].Secret)
	}
	for _, secret := range s.reach {
		note(secret.Secret)
	}
	return held
}

func repeatFor(held map[string]string, given []string, made string) *Repeat {
	before := strings.Join(given, "\x00")
	// A secret that comes through as it is needs no more.
	maps.DeleteFunc(held, func(value, _ string) bool { return strings.Count(made, value) >= strings.Count(before, value) })
	if len(held) == 0 || made == "" {
		return nil
	}
	repeat, changed := &Repeat{}, slices.Collect(maps.Keys(held))
	if len(changed) == 1 {
		repeat.Name = held[changed[0]]
	}
	for _, text := range given {
		repeat.StandIns = append(repeat.StandIns, disguised(text, changed))
	}
	return repeat
}

// disguised puts one stand-in for secrets that overlap. It is as long as they are, so that lines fold in the same places.
func disguised(text string, secrets []string) string {
	isSecret := make([]bool, len(text)+1)
	for _, secret := range secrets {
		for start := 0; strings.Contains(text[start:], secret); start++ {
			start += strings.Index(text[start:], secret)
			for i := range len(secret) {
				isSecret[start+i] = true
			}
		}
	}
	var out strings.Builder
	for at, r := range text {
		switch {
		case !isSecret[at]:
			out.WriteRune(r)
		case at == 0 || !isSecret[at-1]:
			out.WriteByte('q')
		case !isSecret[at+utf8.RuneLen(r)]:
			out.WriteByte('j')
		default:
			out.WriteByte('z')
		}
	}
	return out.String()
}

// A Comparison holds the two results of a filter that was repeated with stand-ins.
type Comparison struct {
	Repeat
	// Made holds the texts of the real result, and Other those that the stand-ins gave, if they gave any.
	Made  Named `json:"made"`
	Other Named `json:"other"`
	// IsContainer tells that the result is a list or a mapping, of which the playbook may use any part and leave the rest.
	IsContainer bool `json:"is_container"`
}

// Compare records as secret the parts of a filter's real result that differ from its result with stand-ins. If the two
// have different numbers of strings, each real string that does not occur in the stand-ins is secret. For a list or a
// mapping, they are only confidential; see [Scope].
func (s *Scope) Compare(c Comparison) {
	var found []mask.Secret
	harmless := strings.Join(c.StandIns, "\x00")
	for i, made := range c.Made.secrets() {
		var parts []string
		if len(c.Other) == len(c.Made) {
			parts = differingParts(made.Value, c.Other[i][1])
		} else if !strings.Contains(harmless, made.Value) {
			parts = []string{made.Value}
		}
		for _, part := range parts {
			if utf8.RuneCountInString(part) < shortestFollowed {
				continue
			}
			for piece := range slices.Chunk([]rune(part), longest) {
				found = append(found, mask.Secret{Name: cmp.Or(made.Name, c.Name), Value: string(piece)})
			}
		}
	}
	if c.IsContainer {
		s.bringWithinReach(found...)
	} else {
		s.store.Add(Controller, found...)
	}
}
