package undo

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// This file keeps an undo from taking a ConfigMap, Secret or ServiceAccount, or a key of one, from a workload that needs it.

var workloadKinds = []struct{ apiVersion, kind string }{
	{"apps/v1", "Deployment"}, {"apps/v1", "StatefulSet"}, {"apps/v1", "DaemonSet"}, {"batch/v1", "CronJob"}, {"batch/v1", "Job"},
}

// isUsable reports whether the object is of a kind that pods refer to.
func (r Record) isUsable() bool {
	return slices.Contains([]string{"ConfigMap", "Secret", "ServiceAccount"}, r.like().GroupKind())
}

// takesAway reports whether the step is about to remove something that pods may use.
func (s *step) takesAway() bool {
	return s.state == written && s.isUsable() && (s.Action == moduleutil.Add || len(s.lostKeys()) > 0)
}

// lostKeys returns the keys that the step removes from an object that stays.
func (s *step) lostKeys() (keys []string) {
	if s.Action != moduleutil.Modify {
		return nil
	}
	for _, section := range []string{"data", "binaryData"} {
		for key := range s.live.Texts(section) {
			if s.next.At("data", key) == nil && s.next.At("binaryData", key) == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// listWorkloads returns those that the task has not written, in the namespaces where its undo takes something away or
// changes what pods read. It leaves out a kind that it may not list.
func (r *Reversal) listWorkloads(ctx context.Context) ([]kube.Object, error) {
	var queries []kube.Query
	isListed, isOwn := map[string]bool{}, map[kube.ID]bool{}
	for _, s := range r.steps {
		isOwn[s.like().ID()] = true
		if (s.takesAway() || s.changesData()) && !isListed[s.Namespace] {
			isListed[s.Namespace] = true
			for _, k := range workloadKinds {
				queries = append(queries, kube.Query{Like: kube.New(k.apiVersion, k.kind, s.Namespace, "")})
			}
		}
	}
	lists, err := parallel.Map(ctx, kube.Concurrency, queries, func(ctx context.Context, q kube.Query) ([]kube.Object, error) {
		workloads, err := r.client.Reader.List(ctx, q)
		if apierrors.IsForbidden(err) || kube.IsUnserved(err) {
			return nil, nil
		}
		return workloads, err
	})
	return slices.DeleteFunc(slices.Concat(lists...), func(o kube.Object) bool { return isOwn[o.ID()] }), err
}

// spareNeeded leaves each object as it is if a workload needs what its step would take away.
func (r *Reversal) spareNeeded() {
	for _, s := range r.steps {
		if !s.takesAway() {
			continue
		}
		if workload := r.userOf(s); workload != nil {
			s.decision = decision{state: unrestored, reason: workload.String() + " still needs what this plan added, so it stays as it is"}
		}
	}
}

// userOf returns a workload that needs what the step would take away, or nil.
func (r *Reversal) userOf(s *step) kube.Object {
	for _, other := range r.steps {
		stays := other.state == unrestored || other.state == kept || other.hasFailed
		if stays && s.isNeededBy(other.live, true) {
			return other.live
		}
	}
	// The undo of a later task has run by now. A workload that was last written before the object has done without it.
	since := lastWrite(s.live, s.isOwn)
	if s.Action == moduleutil.Add {
		since = s.live.Text("metadata", "creationTimestamp")
	}
	for _, workload := range r.workloads {
		released := lastWrite(workload, s.isOwn)
		hasHotfix := !workload.IsPlanned() && released >= since && lastChange(workload) > released
		if isChangedSince(workload, since) && s.isNeededBy(workload, hasHotfix) {
			return workload
		}
	}
	return nil
}

func (p past) isOwn(entry kube.Object) bool { return entry.Text("manager") == p.manager }

// lastWrite returns the latest time among some entries of o's managedFields, or "".
func lastWrite(o kube.Object, counts func(entry kube.Object) bool) (last string) {
	for _, entry := range apply.Entries(o) {
		if counts(entry) {
			last = max(last, entry.Text("time"))
		}
	}
	return last
}

// lastChange returns when anybody but a controller last wrote to o, or "".
func lastChange(o kube.Object) string {
	return lastWrite(o, func(entry kube.Object) bool { return !IsControllers(entry, o) })
}

// isChangedSince reports whether a workload may have been changed at or after a time.
func isChangedSince(workload kube.Object, since string) bool {
	changed := lastChange(workload)
	return workload.IsPlanned() || changed == "" || changed >= since
}

func (r Record) isReferredBy(reference kube.Reference) bool {
	return reference.Kind == r.Kind && reference.Name == r.Name
}

// isNeededBy reports whether a workload's pods cannot start without what the step takes away. One that is known to stay
// on its new spec also needs what is optional, and each key of an object that it takes whole.
func (s *step) isNeededBy(workload kube.Object, staysNew bool) bool {
	if workload.Namespace() != s.Namespace || workload.IsTerminating() || workload.Runs() && !isRunning(workload) {
		return false
	}
	return slices.ContainsFunc(kube.References(workload), func(reference kube.Reference) bool {
		isLost := s.Action == moduleutil.Add || slices.Contains(s.lostKeys(), reference.Key) || staysNew && reference.Key == ""
		return s.isReferredBy(reference) && isLost && (staysNew || !reference.IsOptional)
	})
}
