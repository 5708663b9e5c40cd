package moduleutil

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

const maxArgsBytes = 64 << 20

// An invocation is what Ansible and the launcher say about a task, beside its options.
type invocation struct {
	Module       string            `json:"_ansible_module_name"`
	CheckMode    bool              `json:"_ansible_check_mode"`
	Diff         bool              `json:"_ansible_diff"`
	NoLog        bool              `json:"_ansible_no_log"`
	Verbosity    int               `json:"_ansible_verbosity"`
	Environment  map[string]string `json:"_gantry_environment"`
	ProgressFile string            `json:"_gantry_progress_file"`
	Timeout      *taskTimeout      `json:"_gantry_timeout"`
	// SearchPath holds the folders in which Ansible looks for the task's files. It is set on the controller only.
	SearchPath []string `json:"_gantry_search_path"`
	// Briefing is a [wire.Briefing] as JSON text, which the launcher does not read.
	Briefing string `json:"_gantry_briefing"`
	// Resume names the relay of a module that waits for Answer. Such an invocation runs no module of its own.
	Resume string `json:"_gantry_resume"`
	Answer string `json:"_gantry_answer"`

	options map[string]any
}

// readInvocation reads the args file that the first argument names, or stdin if that is "-".
func readInvocation(arguments []string) (invocation, error) {
	if len(arguments) == 0 {
		return invocation{}, errors.New("this is an Ansible module: give it the path of a JSON args file, or - for stdin")
	}
	source := os.Stdin
	if path := arguments[0]; path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return invocation{}, fmt.Errorf("cannot read the arguments: %w", err)
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, maxArgsBytes+1))
	if err != nil {
		return invocation{}, fmt.Errorf("cannot read the arguments: %w", err)
	}
	return parseInvocation(data)
}

func parseInvocation(data []byte) (invocation, error) {
	if len(data) > maxArgsBytes {
		return invocation{}, fmt.Errorf("the task's arguments are larger than %d MiB", maxArgsBytes>>20)
	}
	var call invocation
	if err := errors.Join(plain.Unmarshal(data, &call.options), plain.Unmarshal(data, &call)); err != nil {
		return invocation{}, fmt.Errorf("the arguments are not a JSON object as Ansible writes it: %w", err)
	}
	maps.DeleteFunc(call.options, func(key string, _ any) bool {
		return strings.HasPrefix(key, "_ansible_") || strings.HasPrefix(key, "_gantry_")
	})
	return call, nil
}

// prepareProcess gives the process the folder and environment that Ansible would have started it
// with. The launcher starts it in its cache instead, and keeps the environment off the command line.
func (call *invocation) prepareProcess() error {
	if call.ProgressFile != "" {
		call.ProgressFile, _ = filepath.Abs(call.ProgressFile)
	}
	if folder := os.Getenv("GANTRY_WORKDIR"); folder != "" {
		// After become, the folder may be closed to this user. Relative paths then fail on their own.
		if os.Chdir(folder) != nil {
			_ = os.Chdir("/")
		}
	}
	for name, value := range call.Environment {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("cannot set %q from the task's environment: %w", name, err)
		}
	}
	return nil
}
