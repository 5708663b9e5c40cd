package manifests

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

var lastAppliedPath = fmt.Sprintf("metadata.annotations[%q]", kube.LastAppliedAnnotation)

// target names a task's objects by the first of them. The rest are in the plan's changes.
func target(client *kube.Client, declared []kube.Object) moduleutil.Target {
	target := moduleutil.Target{Cluster: client.Server(), Kind: "manifest"}
	if len(declared) > 0 {
		first := declared[0]
		target.Name = strings.TrimSpace(first.Kind() + " " + cmp.Or(first.Name(), first.Text("metadata", "generateName")))
	}
	if len(declared) > 1 {
		target.Name += " and others"
	}
	for _, o := range declared {
		target.Namespace = cmp.Or(target.Namespace, o.Namespace())
	}
	return target
}

// changes returns the plan's changes. It makes no request.
func (o Options) changes(set *apply.Set) ([]moduleutil.Change, error) {
	changes, err := set.Changes()
	byHeading := headings(set)
	changes = slices.DeleteFunc(changes, func(change moduleutil.Change) bool {
		return change.Action == moduleutil.Remove && byHeading[heading(change)].Live.IsTerminating()
	})
	for i, change := range changes {
		if t := byHeading[heading(change)]; t.SkipDryRun && change.Action == moduleutil.Add && moduleutil.HasPlaceholder(change.Name) {
			changes[i].Action = moduleutil.Unknown // An object of the real name may be there already.
		}
		if at := slices.IndexFunc(change.Fields, func(f moduleutil.Field) bool { return f.Path == lastAppliedPath }); at >= 0 && o.Apply {
			// The other fields say all that the annotation would.
			change.Fields[at] = moduleutil.Field{Path: lastAppliedPath, After: "(this definition)"}
		}
	}
	return changes, err
}

func heading(change moduleutil.Change) string { return change.Kind + " " + change.Name }

func headings(set *apply.Set) map[string]*apply.Transition {
	index := map[string]*apply.Transition{}
	for _, t := range set.Transitions {
		index[heading(set.Heading(t))] = t
	}
	return index
}

// markUnknowns keeps placeholders from the server. One in a Secret has been encoded, so no later
// comparison could match it, and its field is approved by its path.
func markUnknowns(task *moduleutil.Task, t *apply.Transition) {
	t.SkipDryRun = task.HoldsUnknown(t.Desired)
	if !t.Desired.IsSecret() {
		return
	}
	for _, field := range moduleutil.Compare("", nil, apply.Content(t.Desired)) {
		encoded, _ := field.After.(string)
		if decoded, _ := base64.StdEncoding.DecodeString(encoded); task.HoldsUnknown(string(decoded)) {
			if t.Shown == nil {
				t.Shown = map[string]any{}
			}
			t.SkipDryRun, t.Shown[field.Path] = true, moduleutil.KnownAfterApply
		}
	}
}
