package moduleutil

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConcealedValuesStayInTheModulesOwnResultOnly(t *testing.T) {
	task := &Task{Diff: true}
	task.Secret("top-secret")
	task.Conceal("postgresql", "123456")
	task.Warnf("saw postgresql")
	_, err := task.Review(Plan{Changes: []Change{{Action: Modify, Kind: "ConfigMap", Name: "postgresql", Fields: []Field{
		{Path: "data", Before: 123456, After: []string{"postgresql", "top-secret"}},
	}}}})
	require.NoError(t, err)

	own := map[string]string{"values": "postgresql top-secret"}
	assert.Equal(t, "postgresql "+Withheld, task.report(own, nil)["values"])
	result := task.report(own, errors.New("postgresql refused top-secret"))
	assert.Equal(t, Withheld+" "+Withheld, result["values"], "Ansible prints a failed result")
	assert.Equal(t, "******** refused ********", result["msg"])
	assert.Equal(t, []string{"saw ********"}, result["warnings"])
	assert.Equal(t, map[string]any{"prepared": `Plan: 1 to modify.
  ~ modify ConfigMap postgresql
      data: "********" -> ["********","********"]
`}, result["diff"])
}

func TestEscapeCodesStayTextInWhatAnsiblePrints(t *testing.T) {
	const event, shown = "gone\x1b[2J\r\u009b\a\r\nnext", `gone\x1b[2J\r\u009b\a` + "\nnext"
	task := &Task{}
	task.Warnf("%s", event)
	task.Deprecatef("%s", event)
	task.Return("stderr", event)

	result := task.report(nil, errors.New(event))
	assert.Equal(t, shown, result["msg"])
	assert.Equal(t, shown, result["stderr"])
	assert.Equal(t, []string{shown}, result["warnings"])
	assert.Equal(t, []any{map[string]string{"msg": shown}}, result["deprecations"])
}

func TestADiffHoldsWhatDiffersAndNoSecret(t *testing.T) {
	type object = map[string]any
	task := &Task{}
	task.Conceal("new-secret")
	diff := task.NewDiff(
		object{"same": 1, "gone": true, "line": "use old-secret now", "key": "a", "items": []any{object{"name": "a", "n": 1, "same": 1}, object{"name": "b"}}},
		object{"same": 1, "new\x1b": "\x1b", "line": "use new-secret now", "key": "b", "items": []any{object{"name": "b"}, object{"name": "a", "same": 1}}},
		func(path string) bool { return path == "key" },
	)
	assert.Empty(t, Compare("", diff, Diff{
		Before: object{"gone": true, "line": "use ******** now", "key": Masked, "items": []any{object{"name": "a", "n": 1}}},
		After:  object{`new\x1b`: `\x1b`, "line": "use ******** now", "key": Masked, "items": []any{object{"name": "a"}}},
	}))
}
