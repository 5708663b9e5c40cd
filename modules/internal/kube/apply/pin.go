package apply

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// pin ties a change to the object that was read: to its UID, and to the entries of managedFields that
// the change takes something from. Each entry has the time of its manager's last write, so a field
// that was changed and then set back is noticed. next is what the change makes of the object.
//
// An Owner keeps count of its own writes, and stamp is the one on its last. The object counts as
// written under that stamp if nobody else has a part in what changes.
func (s *Set) pin(change *moduleutil.Change, t *Transition, next kube.Object, stamp string) {
	change.Key, change.Version = t.Subject().ID().String(), &moduleutil.Version{ID: t.Live.UID()}
	if t.Live == nil || next != nil {
		change.Writer = s.client.Writer.Manager()
	} else {
		change.Holds = dataByManager(t.Live)
	}
	if revision := t.Live.Annotation(revisionAnnotation); next != nil && next.Annotation(revisionAnnotation) != revision && revision != "" {
		next = next.Clone() // Its controller puts that back, and writes it anew with each rollout.
		next.Set(revision, "metadata", "annotations", revisionAnnotation)
	}
	for _, entry := range t.Live.Items("metadata", "managedFields") {
		isOwn := entry.Text("manager") == s.client.Writer.Manager()
		if entry.Text("subresource") == "status" || isOwn && s.Owner != nil {
			continue
		}
		if at, _ := time.Parse(time.RFC3339, entry.Text("time")); at.After(change.Version.At) {
			change.Version.At = at
		}
		if isOwn || t.Live.IsPlanned() || LosesFields(entry, t.Live, next) {
			change.Writers = append(change.Writers, Writer(entry))
		}
	}
	slices.Sort(change.Writers)
	if change.Writers == nil {
		change.Version.Stamp = stamp
	}
}

// dataByManager returns, for each manager that has a part in an object, the paths of the data that it has set.
// Other fields are left out, since a manager also owns what the server has filled in for it.
func dataByManager(live kube.Object) map[string][]string {
	paths := map[string][]string{}
	for _, entry := range live.Items("metadata", "managedFields") {
		manager := entry.Text("manager")
		owned := Owned(live, manager, "Apply", "Update")
		if owned == nil {
			continue
		}
		paths[manager] = nil
		for _, field := range moduleutil.Compare("", nil, map[string]any{"data": owned["data"], "binaryData": owned["binaryData"]}) {
			paths[manager] = append(paths[manager], field.Path)
		}
	}
	return paths
}

// LosesFields reports whether a manager owns anything that is other in next than in live. Next is nil
// for a removal, which does not count autoscalers, Kubernetes' own controllers, or the tidying up
// after a deletion.
func LosesFields(entry, live, next kube.Object) bool {
	if next == nil {
		return !IsOfKubernetes(entry) && entry.Text("subresource") == "" && !live.IsTerminating()
	}
	live, next = live.WithoutTaints(), next.WithoutTaints() // Whoever adds one taint comes to own them all.
	return !reflect.DeepEqual(ownedPart(map[string]any(live), entry["fieldsV1"]), ownedPart(map[string]any(next), entry["fieldsV1"]))
}

// plannedWriters returns the managedFields of a planned object. They say who has written it and when,
// and not which fields. The last entry is for the planned write, which has no time yet.
func (s *Set) plannedWriters(t *Transition) (entries []any) {
	for _, entry := range t.Live.Items("metadata", "managedFields") {
		entries = append(entries, map[string]any{"manager": entry["manager"], "subresource": entry["subresource"], "time": entry["time"]})
	}
	planned := map[string]any{"manager": s.client.Writer.Manager()}
	if t.Method == ServerSide {
		planned["operation"] = "Apply"
	}
	return append(entries, planned)
}

// mayBeDefaulted reports whether the server may have filled in a field that a planned object lacks.
func mayBeDefaulted(field moduleutil.Field) bool {
	section, _, _ := strings.Cut(field.Path, ".")
	return field.Before == nil && section != "metadata" && section != "data" && !strings.HasPrefix(section, "data[")
}
