package charts

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// An Analysis says how a plan is to show a rendering.
type Analysis struct {
	// Shown holds, by [Key] and path, what stands in the place of values that only the apply can tell.
	Shown map[string]map[string]any
	// Secrets is nil if the rendering has to do with none.
	Secrets *Secrets
}

// Analyze probes a rendering, and conceals its secrets.
func Analyze(ctx context.Context, task *moduleutil.Task, in Input, actual *Rendering, standIns values.StandIns) (Analysis, error) {
	var volatile Differences
	var unknown map[FieldID]unknownField
	var traced *trace
	err := parallel.Do(ctx,
		func(ctx context.Context) (err error) { volatile, err = findVolatile(ctx, in, actual); return err },
		func(ctx context.Context) (err error) {
			unknown, err = findUnknown(ctx, in, actual, standIns)
			return err
		},
		func(ctx context.Context) (err error) {
			traced, err = traceSecrets(ctx, in, actual, standIns)
			return err
		},
	)
	if err != nil {
		ConcealUntraced(task, actual.withHooks(), append(in.defaults(), in.Values)...)
		return Analysis{}, err
	}

	analysis := Analysis{Shown: map[string]map[string]any{}, Secrets: traced.conceal(task, volatile)}
	for id, field := range unknown {
		if _, isVolatile := volatile[id]; isVolatile {
			continue
		}
		if field.isVerbatim {
			analysis.show(id, field.Difference, values.EditValue(field.Own, standIns.Restore), "")
		} else {
			analysis.show(id, field.Difference, moduleutil.KnownAfterApply, standIns.Any())
		}
	}
	for id, difference := range volatile {
		analysis.show(id, difference, moduleutil.KnownAfterApply, "(known after apply)")
	}
	return analysis, nil
}

// show puts shown in the place of a field. A name is text, so its varying end gives way to nameEnd.
func (a Analysis) show(id FieldID, difference Difference, shown any, nameEnd string) {
	if slices.Contains([]string{"apiVersion", "kind", "metadata.namespace", "metadata.generateName"}, id.Path) ||
		strings.HasPrefix(id.Path, "status.") || id.Path == apply.NamePath && difference.Other == nil {
		return
	}
	if id.Path == apply.NamePath && nameEnd != "" {
		shown = sharedWords(values.Text(difference.Own), values.Text(difference.Other)) + nameEnd
	}
	if a.Shown[id.Object] == nil {
		a.Shown[id.Object] = map[string]any{}
	}
	a.Shown[id.Object][id.Path] = shown
}

// sharedWords returns the whole words that two names begin with. Single letters may match by chance.
func sharedWords(a, b string) string {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return a[:strings.LastIndexAny(a[:shared], "-.")+1]
}
