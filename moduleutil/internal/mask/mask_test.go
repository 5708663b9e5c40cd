package mask

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func maskWith(text string, secrets ...string) string {
	var m Masker
	m.Add(secrets, Everywhere)
	return m.Text(text, InProse)
}

func TestShortSecretsDoNotGarbleTheRest(t *testing.T) {
	assert.Equal(t, `the latest test-1 of user:********@host is "********".`,
		maskWith(`the latest test-1 of user:test@host is "test".`, "test"))
	assert.Equal(t, "revision 1 of a chart", maskWith("revision 1 of a chart", "1", "a", "", " "))
	assert.Equal(t, Masked, maskWith("a", "a"))
}

func TestOverlappingSecretsLeaveNoPiece(t *testing.T) {
	assert.Equal(t, "<********>", maskWith("<abcdefghijkl>", "abcdefgh", "efghijkl"))
}

func TestAnIndentedKeyIsMasked(t *testing.T) {
	line := strings.Repeat("k3Y", 20)
	assert.Equal(t, "key: |\n  ********\n", maskWith("key: |\n  "+line+"\n", "-----BEGIN KEY-----\n"+line+"\n-----END KEY-----\n"))
}

func TestNoFormOfASecretSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-)+-~é][ -)+-~é]{10,30}[!-)+-~]`).Draw(t, "secret")
		before, after := rapid.String().Draw(t, "before"), rapid.String().Draw(t, "after")
		assert.NotContains(t, maskWith(before+secret+after, secret), secret)
		assert.Equal(t, `"********" ********`, maskWith(fmt.Sprintf("%q %s", secret, url.QueryEscape(secret)), secret))
		assert.Contains(t, maskWith(base64.StdEncoding.EncodeToString([]byte(before+secret+after)), secret), Masked)
	})
}

func TestNoByteOfASecretSurvivesInBase64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[a-z]{5}-[0-9]{5,20}`).Draw(t, "secret")
		before, after := rapid.StringMatching(`[A-Z]{0,9}`).Draw(t, "before"), rapid.StringMatching(`[A-Z]{0,9}`).Draw(t, "after")
		encoded := base64.StdEncoding.EncodeToString([]byte(before + secret + after))
		head, tail, _ := strings.Cut(maskWith(encoded, secret), Masked)
		assert.LessOrEqual(t, len(head)*6, len(before)*8)
		assert.GreaterOrEqual(t, (len(encoded)-len(tail))*6, len(before+secret)*8)
	})
}

func FuzzMask(f *testing.F) {
	f.Add("correct horse", "a correct horse battery")
	f.Add("aaaaaaaa", "aaaaaaaaaaa")
	f.Fuzz(func(t *testing.T, secret, text string) {
		if len(strings.TrimSpace(secret)) >= shortestMaskedAnywhere && !strings.Contains(secret, "*") {
			assert.NotContains(t, maskWith(text+secret+text, secret), secret)
		}
	})
}

func TestOnePassHidesWhatASearchForEachSecretWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{8,10}`), 1, 30).Draw(t, "secrets")
		text := rapid.StringMatching(`[ab]{20,60}`).Draw(t, "text")
		want := []byte(text)
		for _, secret := range secrets {
			for start := range text {
				if strings.HasPrefix(text[start:], secret) {
					copy(want[start:], strings.Repeat("*", len(secret)))
				}
			}
		}
		assert.Equal(t, regexp.MustCompile(`\*+`).ReplaceAllString(string(want), Masked), maskWith(text, secrets...))
	})
}

// BenchmarkMask masks a plan in which secrets and texts grow together. A large chart has 200 and 10,000.
func BenchmarkMask(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprintf("%dx", scale), func(b *testing.B) {
			for b.Loop() {
				var m Masker
				for i := range 200 * scale {
					m.Add([]string{fmt.Sprintf("password-%020d", i)}, InProse)
				}
				for i := range 10_000 * scale {
					m.Text(fmt.Sprintf("postgres://app:password-%020d@db.internal:5432/shop?sslmode=require", i), InProse)
				}
			}
		})
	}
}
