package releases

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
)

// Status is a revision as `helm list` and `helm get values` show it.
type Status struct {
	// The release's name.
	Name string `json:"name"`
	// The release's namespace.
	Namespace string `json:"namespace"`
	// The revision's number, as text.
	Revision string `json:"revision"`
	// When the revision was made.
	Updated string `json:"updated"`
	// The revision's state, such as `deployed` or `failed`.
	Status string `json:"status"`
	// The chart's name and version, joined with a hyphen.
	Chart string `json:"chart"`
	// The chart's `appVersion`.
	AppVersion string `json:"app_version"`
	// The values that the release was given. Secrets among them are not masked. It is null after a failure.
	ReleaseValues map[string]any `json:"release_values"`
	// The same as `release_values`.
	Values map[string]any `json:"values"`
}

// Details holds a revision's status, manifest, hooks and notes.
type Details struct {
	Status
	// The release's objects. The data of Secrets is not masked.
	Manifest []any `json:"manifest"`
	// The objects of the release's hooks.
	Hooks []any `json:"hooks"`
	// The chart's notes, as `helm get notes` prints them.
	Notes string `json:"notes"`
}

// WithoutValues returns a copy of s without the release's values. It is for a failed task, since Ansible
// prints that task's whole result.
func (s *Status) WithoutValues() *Status {
	if s == nil {
		return nil
	}
	bare := *s
	bare.ReleaseValues, bare.Values = nil, nil
	return &bare
}

// IsInstalled reports whether the release has a revision that was not uninstalled.
func (s State) IsInstalled() bool { return s.last != nil && !s.last.Is(storage.Uninstalled) }

// Status describes the last revision, or is nil if there is none.
func (s State) Status() *Status {
	if s.last == nil {
		return nil
	}
	return new(statusOf(s.last))
}

func statusOf(rec *storage.Record) Status {
	metadata, given := rec.Metadata(), rec.Values()
	return Status{
		Name: rec.Name, Namespace: rec.Namespace, Revision: strconv.Itoa(rec.Version),
		Updated: rec.Info.LastDeployed.Round(0).String(), Status: string(rec.Info.Status),
		Chart: metadata.Label(), AppVersion: metadata.AppVersion, ReleaseValues: given, Values: given,
	}
}

// Report describes the release as the helm program does after a change, with secrets masked.
func (s State) Report() string {
	if !s.IsInstalled() {
		return fmt.Sprintf("release %q uninstalled\n", s.name)
	}
	info := s.last.Info
	return fmt.Sprintf("NAME: %s\nLAST DEPLOYED: %s\nNAMESPACE: %s\nSTATUS: %s\nREVISION: %d\n%s",
		s.name, info.LastDeployed.Format(time.ANSIC), s.namespace, info.Status, s.last.Version, s.task.Printable(notesOf(s.last)))
}

func notesOf(rec *storage.Record) string {
	if rec.Info.Notes == "" {
		return ""
	}
	return "NOTES:\n" + rec.Info.Notes + "\n"
}

// Endpoints returns the endpoints of the last revision's live objects. In a plan run, it returns those of the
// planned revision.
func (s State) Endpoints(ctx context.Context) []kube.Endpoint {
	if s.plannedManifest != "" {
		return s.client.Reader.Endpoints(ctx, s.plannedManifest, s.namespace, managedSelector, s.exposed)
	}
	if !s.IsInstalled() {
		return []kube.Endpoint{}
	}
	return s.client.Reader.Endpoints(ctx, s.last.Manifest, s.namespace, managedSelector, s.exposed)
}

// Describe returns the last revision and its endpoints. It returns nil details unless the revision is in one
// of the states, which are named like the flags of `helm list`. With allValues, the values include the chart's
// defaults.
func (r *Release) Describe(ctx context.Context, states []string, allValues bool) (*Details, []kube.Endpoint, error) {
	r.Prefetch(ctx)
	s, err := r.current()
	if err == nil && (slices.Equal(states, onlySuperseded) || !s.last.Is(storage.Deployed)) {
		s.history, s.last, err = r.store.Read(ctx)
	}
	if err != nil || s.last == nil {
		return nil, []kube.Endpoint{}, err
	}
	details, err := s.details(ctx, states, allValues)
	if details == nil {
		return nil, []kube.Endpoint{}, err
	}
	return details, s.Endpoints(ctx), err
}

var onlySuperseded = []string{"superseded"}

func (s State) details(ctx context.Context, states []string, allValues bool) (_ *Details, err error) {
	rec := s.last
	state, _, _ := strings.Cut(string(rec.Info.Status), "-")
	if superseded, found := s.history.Newest(storage.Superseded); found && slices.Equal(states, onlySuperseded) {
		rec, err = s.store.Load(ctx, superseded)
		if err != nil {
			return nil, err
		}
	} else if !slices.Contains(states, state) && !slices.Contains(states, "all") {
		return nil, nil
	}

	details := &Details{Status: statusOf(rec), Notes: notesOf(rec)}
	if allValues {
		details.Values, err = rec.LoadChart().Coalesce(rec.Values())
		if err != nil {
			return nil, err
		}
		details.ReleaseValues = details.Values
	}
	details.Manifest, err = decodeAll(rec.Manifest)
	if err != nil {
		return nil, err
	}
	details.Hooks, err = decodeAll(sdk.HookManifest(rec.Hooks))
	return details, err
}

func decodeAll(manifest string) ([]any, error) {
	documents := []any{}
	for _, document := range kube.Documents(manifest) {
		decoded, err := kube.Decode(document)
		if err != nil {
			return nil, err
		}
		documents = append(documents, decoded...)
	}
	return documents, nil
}
