package moduleutil

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChooseGoesByModuleNameThenFileName(t *testing.T) {
	modules := []Module{{Info: Info{Name: "stack"}}, {Info: Info{Name: "stack_info", Aliases: []string{"facts"}}}}
	for _, c := range []struct{ requested, program, want string }{
		{"gantry.deploy.stack_info", "./stack", "stack_info"},
		{"facts", "./stack", "stack_info"},
		{"", "/tmp/AnsiballZ_stack_info", "stack_info"},
		{"", "bin/stack", "stack"},
	} {
		module, err := choose(modules, c.requested, c.program)
		require.NoError(t, err)
		assert.Equal(t, c.want, module.Name)
	}
	_, err := choose(modules, "my_info", "my_info")
	assert.ErrorContains(t, err, "name the file one of stack, stack_info")
}
