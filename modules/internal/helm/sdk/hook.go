package sdk

import (
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"
)

// A Hook is one hook as a release's record holds it.
type Hook struct {
	Name     string   `json:"name,omitempty"`
	Kind     string   `json:"kind,omitempty"`
	Path     string   `json:"path,omitempty"`
	Manifest string   `json:"manifest,omitempty"`
	Events   []string `json:"events,omitempty"`
	LastRun  HookRun  `json:"last_run"`
	Weight   int      `json:"weight,omitempty"`

	DeletePolicies    []string `json:"delete_policies,omitempty"`
	OutputLogPolicies []string `json:"output_log_policies,omitempty"`
}

// A HookRun holds the times and the phase of a hook's last run.
type HookRun struct {
	StartedAt   Time   `json:"started_at"`
	CompletedAt Time   `json:"completed_at"`
	Phase       string `json:"phase"`
}

// Time is a time in the format of a release record, where the zero time is an empty string.
type Time struct{ time.Time }

// Now returns the current time.
func Now() Time { return Time{time.Now()} }

// MarshalJSON encodes the zero time as an empty string, and any other in RFC 3339.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte(`""`), nil
	}
	return t.Time.MarshalJSON()
}

// UnmarshalJSON decodes a time in RFC 3339, or an empty string.
func (t *Time) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	return t.Time.UnmarshalJSON(data)
}

func newHook(hook *release.Hook) *Hook {
	return &Hook{
		Name: hook.Name, Kind: hook.Kind, Path: hook.Path, Manifest: hook.Manifest, Weight: hook.Weight,
		Events: texts(hook.Events), DeletePolicies: texts(hook.DeletePolicies), OutputLogPolicies: texts(hook.OutputLogPolicies),
	}
}

func texts[T ~string](words []T) (converted []string) {
	for _, word := range words {
		converted = append(converted, string(word))
	}
	return converted
}

// HookManifest returns hooks as `helm get hooks` prints them.
func HookManifest(hooks []*Hook) string {
	var manifest strings.Builder
	for _, hook := range hooks {
		manifest.WriteString(Document(hook.Path, hook.Manifest))
	}
	return manifest.String()
}
