package playbook

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
)

func TestASecretOpensOnlyOnTheMachineThatKeptIt(t *testing.T) {
	login := plan.Target{Kind: "login", Name: "registry"}
	join := func(machine string, records ...Record) *Part {
		part := &Part{}
		part.Begin(Run{ID: "run", Key: strings.Repeat(machine, 64), Records: records}, Task{CheckMode: true, Masks: &mask.Masker{}})
		return part
	}
	keep := func(step int, machine, secret string) Record {
		part := join(machine)
		part.Predict(login, secret, true)
		record := part.End(nil, nil)
		record.Step = step
		return *record
	}
	records := []Record{keep(1, "a", "password of a"), keep(2, "b", "password of b")}
	printed, err := json.Marshal(records)
	require.NoError(t, err)
	assert.NotContains(t, string(printed), "password")

	assert.JSONEq(t, `"password of a"`, string(join("a", records...).Fact(login)))
	assert.Nil(t, join("c", records...).Fact(login))
}
