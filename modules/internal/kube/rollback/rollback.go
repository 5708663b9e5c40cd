// Package rollback takes a workload back to its previous pod template.
package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// changeCause is the annotation that kubectl rollout history shows. A controller copies it to the current revision.
const changeCause = "kubernetes.io/change-cause"

// A revision is one pod template that a workload has had.
type revision struct {
	number   int64
	template map[string]any
	cause    string
}

// Edit gives the workload o its previous template. It only warns if there is none.
func Edit(ctx context.Context, client *kube.Client, o kube.Object) error {
	task := client.Task()
	if !o.HasRevisions() {
		return fmt.Errorf("Cannot perform rollback on resource of kind %s", o.Kind()) //nolint:staticcheck // Playbooks match the peer's words.
	}
	isNeedless, err := moduleutil.NothingToRollBackAt(ctx, task, client.Connection, o.ID().String(), "spec.template")
	switch {
	case isNeedless && !task.CheckMode:
		task.Warnf("%s is not rolled back, since this plan has not changed its pod template.", o)
		return nil
	case isNeedless || err != nil:
		return err
	case o.At("spec", "paused") == true:
		return errors.New("it is paused, so its history may be behind; resume it first")
	}
	earlier, err := history(ctx, client, o)
	if err != nil {
		return err
	}
	if !restore(o, earlier) {
		task.Warnf("No rollout history found for resource %s/%s", o.Kind(), o.Name())
	}
	return nil
}

// restore gives o the template of the latest revision that has another, and reports whether there is one. That is the one
// before the current revision, also if the controller has yet to record the current one.
func restore(o kube.Object, revisions []revision) bool {
	revisions = slices.DeleteFunc(revisions, func(r revision) bool { return len(moduleutil.Compare("", o.At("spec", "template"), r.template)) == 0 })
	if len(revisions) == 0 {
		return false
	}
	previous := slices.MaxFunc(revisions, func(a, b revision) int { return int(a.number - b.number) })
	o.Set(previous.template, "spec", "template")
	annotations, _ := o.At("metadata", "annotations").(map[string]any)
	delete(annotations, changeCause)
	if previous.cause != "" {
		o.Set(previous.cause, "metadata", "annotations", changeCause)
	}
	return true
}

// history returns the revisions of o. After a planned change to its template, it returns only the one before that.
func history(ctx context.Context, client *kube.Client, o kube.Object) (revisions []revision, _ error) {
	switch planned, err := client.Planned.EarlierRevision(ctx, o); {
	case err != nil:
		return nil, err
	case planned != nil:
		return []revision{plannedRevision(planned)}, nil
	case o.UID() == "":
		return nil, nil
	}
	selector, _ := o.At("spec", "selector").(map[string]any)
	query := kube.Query{Like: kube.New("apps/v1", "ControllerRevision", o.Namespace(), ""), Labels: metav1.FormatLabelSelector(kube.As[metav1.LabelSelector](selector))}
	if o.Kind() == "Deployment" {
		query.Like["kind"] = "ReplicaSet"
	}
	records, err := client.Reader.List(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("cannot read its history: %w", err)
	}
	for _, record := range records {
		if slices.ContainsFunc(record.Items("metadata", "ownerReferences"), func(owner kube.Object) bool { return owner["uid"] == o.UID() }) {
			revisions = append(revisions, revisionIn(record))
		}
	}
	return revisions, nil
}

// revisionIn reads a ReplicaSet or a ControllerRevision, and drops what its controller has added to the template.
func revisionIn(record kube.Object) revision {
	r := revision{cause: record.Annotation(changeCause)}
	if record.Kind() == "ReplicaSet" {
		r.number, _ = strconv.ParseInt(record.Annotation("deployment.kubernetes.io/revision"), 10, 64)
		r.template, _ = record.At("spec", "template").(map[string]any)
		labels, _ := record.At("spec", "template", "metadata", "labels").(map[string]any)
		delete(labels, "pod-template-hash")
		return r
	}
	r.number, _ = record["revision"].(int64)
	r.template, _ = record.At("data", "spec", "template").(map[string]any)
	delete(r.template, "$patch")
	return r
}

// plannedRevision makes each masked value differ from the planned one, since nothing tells whether they are the same.
func plannedRevision(earlier kube.Object) revision {
	template, _ := earlier.At("spec", "template").(map[string]any)
	return revision{cause: earlier.Annotation(changeCause), template: tree.Edit(template, func(text string) string {
		return strings.ReplaceAll(text, moduleutil.Masked, moduleutil.Masked+" (earlier)")
	})}
}
