package main

import (
	"errors"
	"regexp"
	"strings"

	"gantry.deploy/modules/internal/helm/releases"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// Transcript holds the result keys in which kubernetes.core returns the helm program's command line and output.
type Transcript struct {
	// The helm command that comes closest to the task, without its values and credentials. It is not run.
	Command string `json:"command"`
	// What that command would print, if anything was changed.
	Stdout string `json:"stdout"`
	// After a failure, `msg` in the form in which the helm program prints an error. Otherwise empty.
	Stderr string `json:"stderr"`
}

// helmPhrases are the helm program's words for some failures, which playbooks look for in stderr.
var helmPhrases = []struct {
	failure error
	words   string
}{
	{releases.ErrPending, "another operation (install/upgrade/rollback) is in progress"},
	{await.ErrTimeout, "context deadline exceeded, timed out waiting for the condition"},
	{apply.ErrForeign, "a resource exists and cannot be imported into the current release: invalid ownership metadata"},
	{kube.ErrUnknownKind, "no matches for kind: ensure CRDs are installed first"},
}

// returnStderr reports a failure in stderr too. heading is such as "UPGRADE FAILED: ".
func returnStderr(task *moduleutil.Task, heading string, failure error) {
	if failure == nil {
		return
	}
	for _, phrase := range helmPhrases {
		if errors.Is(failure, phrase.failure) {
			heading += phrase.words + ": "
			break
		}
	}
	task.Return("stderr", "Error: "+heading+failure.Error()+"\n")
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// command joins the words that are not empty as a shell would take them.
func command(words ...string) string {
	line := "helm"
	for _, word := range words {
		if shellSafe.MatchString(word) {
			line += " " + word
		} else if word != "" {
			line += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return line
}

// flag returns --name=value, --name for true, or "" for an empty or false value.
func flag[T string | bool](name string, value T) string {
	if text, isText := any(value).(string); isText && text != "" {
		return "--" + name + "=" + text
	}
	if any(value) == true {
		return "--" + name
	}
	return ""
}
