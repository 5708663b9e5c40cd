package playbook

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/mask"
)

func TestASecretOpensOnlyOnTheMachineThatKeptIt(t *testing.T) {
	join := func(machine string, records ...Record) *Part {
		part := &Part{}
		part.Begin(Run{ID: "run", Key: strings.Repeat(machine, 64), Records: records}, Task{CheckMode: true, Masks: &mask.Masker{}})
		return part
	}
	keep := func(machine, secret string) Record {
		part := join(machine)
		part.RememberSecret("login", secret)
		return *part.End(nil)
	}
	records := []Record{keep("a", "password of a"), keep("b", "password of b")}
	printed, err := json.Marshal(records)
	require.NoError(t, err)
	assert.NotContains(t, string(printed), "password")

	secret, _ := join("a", records...).RecallSecret("login")
	assert.Equal(t, "password of a", secret)
	_, found := join("c", records...).RecallSecret("login")
	assert.False(t, found)
}
