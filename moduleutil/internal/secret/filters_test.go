package secret

import (
	"html"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/mask"
)

// filter applies a filter to a text, and once more to its stand-in if the scope asks.
func filter(s *Scope, name, text string, apply func(string) string) string {
	made := Named{{"", apply(text)}}
	repeat := s.Filtered(Filtering{Name: name, Text: text, Given: Named{{"", text}}, Made: made, IsText: true})
	if repeat != nil {
		s.Compare(Comparison{Repeat: *repeat, Made: made, Other: Named{{"", apply(repeat.StandIns[0])}}})
	}
	return made[0][1]
}

func reverse(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func knowing(values ...string) *Scope {
	s := newScope()
	s.store.AddRegistered(values)
	return s
}

func TestOnlyWhatAFilterMakesOfASecretIsSecret(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		apply func(string) string
		want  []string
	}{
		"no secret":      {"web-1", reverse, nil},
		"as it is":       {"a Zq8&ü9x", func(text string) string { return text + "!" }, nil},
		"escaped":        {"<Zq8&ü9x>", html.EscapeString, []string{"Zq8&amp;ü9x"}},
		"twice":          {"Zq8&ü9x seen Zq8&ü9x", strconv.QuoteToASCII, []string{`Zq8&\u00fc9x`}},
		"overlapping":    {"a Zq8&ü9x-more b", strings.ToUpper, []string{"ZQ8&Ü9X-MORE"}},
		"in capitals":    {"user app, Zq8&ü9x, port 1", strings.ToUpper, []string{"ZQ8&Ü9X"}},
		"on two lines":   {"a Zq8&ü9x\nseen\nb 9x-more\n", strings.ToUpper, []string{"ZQ8&Ü9X", "9X-MORE"}},
		"reversed":       {"Zq8&ü9x seen", reverse, []string{"x9ü&8qZ"}},
		"cut off":        {"db-2 Zq8&ü9x", func(text string) string { return text[:4] }, nil},
		"a piece of one": {"Zq8&ü9x", func(text string) string { return text[:4] }, []string{"Zq8&"}},
	} {
		s := knowing("Zq8&ü9x", "9x-more")
		filter(s, "own", c.text, c.apply)
		assert.ElementsMatch(t, c.want, learnt(s)[2:], name)
	}
}

func TestAStandInIsAsLongAsItsSecret(t *testing.T) {
	repeat := newScope().Filtered(Filtering{Given: Named{{"password", "Zq8ü9x"}, {"host", "db-1"}}, Made: Named{{"", "other"}}, IsText: true})
	require.NotNil(t, repeat)
	assert.Equal(t, []string{"qzzzzj", "db-1"}, repeat.StandIns)
}

func TestAVaultedWordCountsOnlyAsAWholeText(t *testing.T) {
	s := newScope()
	s.store.Add(Controller, mask.Secret{Name: "db_user", Value: "admin"})
	filter(s, "upper", "cluster-admin", strings.ToUpper)
	filter(s, "reverse", "admin", reverse)
	assert.Equal(t, []string{"admin", "nimda"}, learnt(s))
}

func TestAFilterThatRefusesStandInsGivesSecretsAlone(t *testing.T) {
	s := newScope()
	s.Compare(Comparison{Repeat: Repeat{StandIns: []string{"db-1 qzzj"}}, Made: Named{{"a", "db-1"}, {"b", "Zq8-9x"}, {"c", "unused"}}, IsContainer: true})
	atOnce, later := passedOn(s, "db-1 Zq8-9x")
	assert.Empty(t, atOnce)
	assert.Equal(t, []string{"Zq8-9x"}, later)
}

func TestWhatFiltersMadeOfAValueIsSecretOnceThatIs(t *testing.T) {
	hash := func(text string) string { return "hash-" + strconv.Itoa(len(text)) }
	s := newScope()
	filter(s, "upper", filter(s, "reverse", "Zq8-9x", reverse), strings.ToUpper)
	filter(s, "hash", "xZq8-9x", hash)
	filter(s, "hash", "web", hash)
	assert.Empty(t, learnt(s))
	s.store.Add("db", mask.Secret{Value: "Zq8-9x"})
	filter(s, "sha1", "xxZq8-9x", hash)
	assert.ElementsMatch(t, []string{"Zq8-9x", "x9-8qZ", "X9-8QZ", "hash-7", "hash-8"}, learnt(s))
}
