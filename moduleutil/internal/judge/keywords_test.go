package judge

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/mask"
)

func TestOutcomeKeywordsAreHeldAsWritten(t *testing.T) {
	hash, masks := Hasher(hex.EncodeToString), &mask.Masker{}
	masks.Add([]string{"Zq8-real-9x"}, mask.InReview)
	secret := OutcomeKeywords{"until": {"said.stdout == 'Zq8-real-9x'"}}
	for name, c := range map[string]struct {
		planned, applied OutcomeKeywords
		differing        string
	}{
		"the same":          {OutcomeKeywords{"retries": {"1"}, "until": {}}, OutcomeKeywords{"retries": {"1"}}, ""},
		"edited":            {OutcomeKeywords{"retries": {"1"}}, OutcomeKeywords{"retries": {"4"}}, "retries"},
		"added":             {nil, OutcomeKeywords{"ignore_errors": {"True"}}, "ignore_errors"},
		"removed":           {OutcomeKeywords{"failed_when": {"a"}}, nil, "failed_when"},
		"another condition": {OutcomeKeywords{"failed_when": {"a"}}, OutcomeKeywords{"failed_when": {"a", "b"}}, "failed_when"},
		"the same secret":   {secret, secret, ""},
		"another secret":    {secret, OutcomeKeywords{"until": {"said.stdout == 'other'"}}, "until"},
	} {
		for _, isHidden := range []bool{false, true} {
			err := c.applied.check(c.planned.Pinned(isHidden, masks, hash), hash)
			if c.differing == "" {
				assert.NoError(t, err, name)
			} else {
				assert.EqualError(t, err, "its keyword "+c.differing+" is not as it was planned", name)
			}
		}
	}
	assert.NotContains(t, secret.Pinned(false, masks, hash)["until"], "Zq8")
	assert.NotContains(t, secret.Pinned(true, &mask.Masker{}, hash)["until"], "Zq8")
	assert.NoError(t, secret.check(nil, hash), "a plan of format 2")
}
