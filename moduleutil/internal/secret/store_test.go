package secret

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
)

const placeholder = "(known after apply: thing net, ID)"

func newScope() *Scope { return new(Store).NewScope() }

// learnt returns the values of the run's secrets.
func learnt(s *Scope) []string {
	sent, _ := s.store.Share(Controller, "")
	return valuesOf(sent)
}

func parsed[T any](t *testing.T, text string) (value T) {
	require.NoError(t, plain.Unmarshal([]byte(text), &value), text)
	return value
}

func TestTheStoresMaskerKeepsUpAndTakesNothingFromANewOne(t *testing.T) {
	var store Store
	for _, value := range []string{"first-s3cret", "second-s3cret"} {
		assert.Equal(t, value, store.Masks().Text(value, mask.InReview))
		store.Add(Controller, mask.Secret{Value: value})
	}
	own := store.NewMasks()
	own.Learn([]mask.Secret{{Value: "third-s3cret"}})
	const text = "first-s3cret second-s3cret third-s3cret"
	assert.Equal(t, "******** ******** ********", own.Text(text, mask.InReview))
	assert.Equal(t, "******** ******** third-s3cret", store.Masks().Text(text, mask.InReview))
}

func TestAMachineIsSentOnlyTheSecretsThatItHasAnyway(t *testing.T) {
	const value = `Zq8 "ü😀"/9x+long`
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	var store Store
	store.Add("db", mask.Secret{Value: value + "\n"}, mask.Secret{Value: "short"})
	for given, isSent := range map[string]bool{
		"nothing": false, value[:9]: false, "x" + value: true, "Zq8%20%22%C3%BC%F0%9F%98%80%22%2F9x%2Blong": true,
		encoded(value): true, encoded("a" + value + "z"): true, encoded("ab" + value): true,
	} {
		sent, kept := store.Share("web", AsJSON(given))
		if isSent {
			assert.Equal(t, []mask.Secret{{Value: value + "\n"}}, sent, given)
			assert.Empty(t, kept, given)
		} else {
			assert.Empty(t, sent, given)
			assert.Equal(t, []string{value}, kept, given)
		}
	}
	for _, machine := range []string{"db", Controller} {
		sent, _ := store.Share(machine, "")
		assert.Len(t, sent, 2, machine)
	}
	assert.Equal(t, "is ********", store.Masks().Text("is "+value, mask.InReview))
}

func TestTheLongestSecretIsMeasuredInCharacters(t *testing.T) {
	s, fits := newScope(), strings.Repeat("ü", longest)
	s.store.Add(Controller, mask.Secret{Value: fits}, mask.Secret{Value: fits}, mask.Secret{Value: fits + "x"}, mask.Secret{})
	assert.Len(t, learnt(s), 1)
}
