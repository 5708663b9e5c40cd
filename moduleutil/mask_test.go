package moduleutil

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func maskWith(text string, secrets ...string) string {
	task := &Task{}
	task.Secret(secrets...)
	return task.Mask(text)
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

func FuzzMask(f *testing.F) {
	f.Add("correct horse", "a correct horse battery")
	f.Add("aaaaaaaa", "aaaaaaaaaaa")
	f.Fuzz(func(t *testing.T, secret, text string) {
		if len(strings.TrimSpace(secret)) >= shortestMaskedAnywhere && !strings.Contains(secret, "*") {
			assert.NotContains(t, maskWith(text+secret+text, secret), secret)
		}
	})
}

func TestConcealedValuesStayInTheModulesOwnResultOnly(t *testing.T) {
	task := &Task{Diff: true}
	task.Secret("top-secret")
	task.Conceal("postgresql", "123456")
	task.Warnf("saw postgresql")
	_, err := task.Review(Plan{Changes: []Change{{Action: Modify, Kind: "ConfigMap", Name: "postgresql", Fields: []Field{
		{Path: "data", Before: 123456, After: []string{"postgresql", "top-secret"}},
	}}}})
	require.NoError(t, err)

	result := task.report(map[string]string{"values": "postgresql top-secret"}, errors.New("postgresql refused top-secret"))
	assert.Equal(t, "postgresql ********", result["values"])
	assert.Equal(t, "******** refused ********", result["msg"])
	assert.Equal(t, []any{"saw ********"}, result["warnings"])
	assert.Equal(t, map[string]string{"prepared": `Plan: 1 to modify.
  ~ modify ConfigMap postgresql
      data: "********" -> ["********","********"]
`}, result["diff"])
}
