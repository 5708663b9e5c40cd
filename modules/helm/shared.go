package main

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/releases"
	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// The helm program's defaults.
const (
	defaultTimeout    = 5 * time.Minute
	defaultHistoryMax = 10
)

// ProgramOptions are accepted for the sake of tasks written for kubernetes.core.
type ProgramOptions struct {
	// Has no effect, since no helm program is used.
	BinaryPath string `option:"path"`
}

// ReleaseOptions name a release and its cluster.
type ReleaseOptions struct {
	// The release's name.
	ReleaseName string `aliases:"name" option:"required"`
	// The release's namespace.
	ReleaseNamespace string       `aliases:"namespace" option:"required"`
	Connection       kube.Options `option:"inline"`
	ProgramOptions
}

func (o ReleaseOptions) open(task *moduleutil.Task) (*releases.Release, error) {
	return releases.Open(task, o.Connection, o.ReleaseName, o.ReleaseNamespace)
}

// ConductOptions say how a release is changed.
type ConductOptions struct {
	// Whether to wait until the objects are ready or, after a removal, gone. A wait that fails names
	// the objects, their pods' reasons and their warning events.
	Wait bool `default:"false"`
	// Whether `wait` also waits for Jobs to complete.
	WaitForJobs bool `default:"false"`
	// How long each of these may take: the wait for another run's pending revision, one hook, and
	// `wait`. Five minutes if omitted.
	Timeout *time.Duration
	// The age from which a pending revision counts as abandoned, is marked as failed and is followed
	// by this task's. Choose more than the longest run takes. Without it, such a release fails the task.
	UnlockAfter *time.Duration
	// Whether to skip the chart's hooks.
	DisableHook bool `default:"false"`
	// Whether to replace objects whole where they would be patched. It has `helm` upgrade on every run.
	Force bool `default:"false"`
	// Whether to delete the objects that an upgrade or rollback added, if it fails.
	CleanupOnFail bool `default:"false"`
	// The number of revisions to keep, or 0 for all. If omitted, `HELM_MAX_HISTORY` or else 10.
	HistoryMax *int `validate:"omitnil,min=0"`
}

func (o ConductOptions) conduct() releases.Conduct {
	how := releases.Conduct{
		Timeout: defaultTimeout, UnlockAfter: o.UnlockAfter, Wait: o.Wait, WaitForJobs: o.WaitForJobs,
		SkipHooks: o.DisableHook, Overwrite: o.Force, CleanupOnFail: o.CleanupOnFail, HistoryMax: defaultHistoryMax,
	}
	if o.Timeout != nil {
		how.Timeout = *o.Timeout
	}
	if o.HistoryMax != nil {
		how.HistoryMax = *o.HistoryMax
	} else if number, err := strconv.Atoi(os.Getenv("HELM_MAX_HISTORY")); err == nil {
		how.HistoryMax = number
	}
	return how
}

// Transcript holds the keys in which kubernetes.core reports on the helm program.
type Transcript struct {
	// The helm command that comes closest to the task, without its values and credentials. It is not run.
	Command string `json:"command"`
	// What that command would print, if anything was changed.
	Stdout string `json:"stdout"`
	// Always empty.
	Stderr string `json:"stderr"`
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

func loadInput(ctx context.Context, finder sources.Finder, given values.Options) (input charts.Input, err error) {
	if input.Values, err = given.Merge(ctx, finder.Task, finder.Read); err == nil {
		input.Chart, err = finder.Chart(ctx)
	}
	return input, err
}
