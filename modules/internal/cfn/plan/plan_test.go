package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil"
)

func TestOnlyTheSettingForAnOpaqueChangeIsLeftOutOfAnApproval(t *testing.T) {
	words := opaqueChange.After
	for path, want := range map[string]any{"Stack": moduleutil.Bookkeeping{Value: words}, "Parameters.Note": words, "Tags.Stack": words} {
		shown := Basis{}.Plan(Diff{Settings: []moduleutil.Field{{Path: path, After: words}}}, Pin{})
		assert.Equal(t, want, shown.Settings[0].After, path)
	}
}
