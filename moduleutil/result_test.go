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

	result := task.report(map[string]string{"values": "postgresql top-secret"}, errors.New("postgresql refused top-secret"))
	assert.Equal(t, "postgresql ********", result["values"])
	assert.Equal(t, "******** refused ********", result["msg"])
	assert.Equal(t, []any{"saw ********"}, result["warnings"])
	assert.Equal(t, map[string]string{"prepared": `Plan: 1 to modify.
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
	assert.Equal(t, []any{shown}, result["warnings"])
	assert.Equal(t, []any{map[string]string{"msg": shown}}, result["deprecations"])
}
