package program

import (
	"os"
	"slices"
	"strings"
)

// sessionVariables differ from one task to the next, and say nothing of who logs in.
var sessionVariables = []string{"_", "OLDPWD", "PWD", "SHLVL", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SUDO_COMMAND", "SUDO_TTY", "XDG_SESSION_ID"}

// StableEnvironment returns the environment in order, without the variables that a shell, SSH or sudo sets anew for each
// task. It is for the key under which a login is cached.
func StableEnvironment() []string {
	environment := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(sessionVariables, name)
	})
	slices.Sort(environment)
	return environment
}
