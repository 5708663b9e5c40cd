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

// A HookRun is how a hook last ran.
type HookRun struct {
	StartedAt   Time   `json:"started_at"`
	CompletedAt Time   `json:"completed_at"`
	Phase       string `json:"phase"`
}

// Time is a time as a record holds it, where the zero time is empty text.
type Time struct{ time.Time }

// Now returns the current time.
func Now() Time { return Time{time.Now()} }

// MarshalJSON writes the time.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte(`""`), nil
	}
	return t.Time.MarshalJSON()
}

// UnmarshalJSON reads the time.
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
