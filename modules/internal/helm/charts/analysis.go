package charts

import (
	"context"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// An Analysis lists the fields of a rendering that a plan must show as unknown, or must mask.
type Analysis struct {
	// Shown holds what a plan shows in place of the values that are known only after apply, by the object's [Key]
	// and the field's path.
	Shown map[string]map[string]any
	// Secrets is nil if the rendering neither holds nor depends on a secret.
	Secrets *Secrets
}

// Analyze renders the chart again with changed inputs, to find the fields that are random, unknown or secret.
// It masks the secrets in the task's output.
func Analyze(ctx context.Context, task *moduleutil.Task, in Input, actual *Rendering, standIns moduleutil.StandIns) (Analysis, error) {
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
			traced, err = traceSecrets(ctx, task, in, actual, standIns)
			return err
		},
	)
	if err != nil {
		ConcealUntraced(task, actual.withHooks(), append(in.defaults(), in.Values)...)
		return Analysis{}, err
	}

	analysis := Analysis{Shown: map[string]map[string]any{}, Secrets: traced.conceal(task, volatile)}
	for id, field := range unknown {
		switch _, isVolatile := volatile[id]; {
		case isVolatile:
		case field.isVerbatim:
			analysis.show(id, field.Difference, tree.Edit(field.Own, standIns.Restore), "")
		default:
			analysis.show(id, field.Difference, traced.partly(id, field.Own, field.others, false, standIns), standIns.Any())
		}
	}
	for id, field := range volatile {
		shown := moduleutil.KnownAfterApply
		if in.Cluster == nil || !in.Cluster.sawMasked.Load() { // What is hidden in a planned object may have any number of lines.
			shown = traced.partly(id, field.Own, append(unknown[id].others, field.Other), unknown[id].others == nil, standIns)
		}
		analysis.show(id, field, shown, moduleutil.UnknownText)
	}
	return analysis, nil
}

// partly returns what a plan shows of a field whose value has come out as others too: as much of it as
// stays the same. isFinal tells that the apply will show the same, since no stand-in has a part in it.
func (t *trace) partly(id FieldID, value any, others []any, isFinal bool, standIns moduleutil.StandIns) any {
	isData := isSecretData(id)
	if isData {
		value, others = tree.Edit(value, decoded), tree.Edit(others, decoded)
	}
	shared := sharedPart(value, others)
	isSecret := isData
	if t != nil && t.dependent[id].Other != nil {
		isSecret = isData || !reflect.DeepEqual(shared, sharedPart(value, append(others, t.dependent[id].Other)))
	}
	switch text, isText := shared.(string); {
	case shared == nil || reflect.DeepEqual(shared, value):
	case isText && !isSecret:
		return moduleutil.PartlyKnown(standIns.Restore(text))
	case isFinal && (isSecret || t != nil):
		return moduleutil.Sensitive{Value: shared}
	case isFinal:
		return shared
	}
	return moduleutil.KnownAfterApply
}

func isSecretData(id FieldID) bool {
	return strings.HasPrefix(id.Object, "Secret/") && strings.HasPrefix(id.Path, "data")
}

func decoded(encoded string) string {
	text, _ := base64.StdEncoding.DecodeString(encoded) // The server refuses what is not base64.
	return string(text)
}

// show puts shown in the place of a field. Of an object's name it keeps the first words, and ends it with nameEnd.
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
