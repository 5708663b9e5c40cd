package releases

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/helm/charts"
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

// Details are a revision's status and all that was rendered for it.
type Details struct {
	Status
	// The release's objects. The data of Secrets is not masked.
	Manifest []any `json:"manifest"`
	// The objects of the release's hooks.
	Hooks []any `json:"hooks"`
	// The chart's notes, as `helm get notes` prints them.
	Notes string `json:"notes"`
}

// WithoutValues returns the status for a failed task, whose result Ansible prints unasked.
func (s *Status) WithoutValues() *Status {
	if s == nil {
		return nil
	}
	bare := *s
	bare.ReleaseValues, bare.Values = nil, nil
	return &bare
}

// Status returns that of the last revision as this task left it, or nil if there is none.
func (r *Release) Status() *Status {
	if r.last == nil {
		return nil
	}
	return new(r.last.status())
}

func (rec *record) status() Status {
	metadata, given := rec.metadata(), rec.values()
	return Status{
		Name: rec.Name, Namespace: rec.Namespace, Revision: strconv.Itoa(rec.Version),
		Updated: rec.Info.LastDeployed.Time.Round(0).String(), Status: rec.Info.Status.String(),
		Chart: charts.Label(metadata), AppVersion: metadata.AppVersion, ReleaseValues: given, Values: given,
	}
}

// Report describes the release as the helm program does after a change, with secrets masked.
func (r *Release) Report() string {
	if r.last == nil || r.lastIs(release.StatusUninstalled) {
		return fmt.Sprintf("release %q uninstalled\n", r.name)
	}
	info := r.last.Info
	return fmt.Sprintf("NAME: %s\nLAST DEPLOYED: %s\nNAMESPACE: %s\nSTATUS: %s\nREVISION: %d\n%s",
		r.name, info.LastDeployed.Format(time.ANSIC), r.namespace, info.Status, r.last.Version, r.task.Mask(r.last.notes()))
}

func (rec *record) notes() string {
	if rec.Info.Notes == "" {
		return ""
	}
	return "NOTES:\n" + rec.Info.Notes + "\n"
}

// Endpoints returns those of the last revision's live objects.
func (r *Release) Endpoints(ctx context.Context) []kube.Endpoint {
	if r.last == nil || r.lastIs(release.StatusUninstalled) {
		return []kube.Endpoint{}
	}
	return r.cluster.Endpoints(ctx, r.last.Manifest, r.namespace, managedSelector)
}

// Describe returns the last revision if it is in one of the states, which are the flags of
// `helm list`, and else nil. With allValues, the chart's defaults are among its values.
func (r *Release) Describe(ctx context.Context, states []string, allValues bool) (*Details, error) {
	h, err := r.read(ctx)
	if err != nil || r.last == nil {
		return nil, err
	}
	rec := r.last
	state, _, _ := strings.Cut(rec.Info.Status.String(), "-")
	if superseded := h.newest(release.StatusSuperseded); superseded != 0 && slices.Equal(states, []string{"superseded"}) {
		if rec, err = r.earlier(ctx, superseded); err != nil {
			return nil, err
		}
	} else if !slices.Contains(states, state) && !slices.Contains(states, "all") {
		return nil, nil
	}

	details := &Details{Status: rec.status(), Notes: rec.notes()}
	if allValues {
		if details.Values, err = chartutil.CoalesceValues(rec.chart(), rec.values()); err != nil {
			return nil, err
		}
		details.ReleaseValues = details.Values
	}
	if details.Manifest, err = decodeAll(rec.Manifest); err != nil {
		return nil, err
	}
	details.Hooks, err = decodeAll(charts.HookManifest(rec.Hooks))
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
