package undo

import (
	"reflect"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Tasks are undone the latest first. So a workload goes back, and starts new pods, before the ConfigMap or Secret that an
// earlier task has changed for it. This file finds such workloads, so that the undo can name them.

// changesData reports whether the step is about to give a ConfigMap or Secret other data.
func (s *step) changesData() bool {
	return s.state == written && s.Action == moduleutil.Modify && s.isUsable() &&
		(!reflect.DeepEqual(s.live["data"], s.next["data"]) || !reflect.DeepEqual(s.live["binaryData"], s.next["binaryData"]))
}

// staleReaders returns the workloads of other tasks whose pods read the step's object, and may have started since the task
// wrote it. A Job ends, and the next one reads the object anew.
func (r *Reversal) staleReaders(s *step) (names []string) {
	if !s.changesData() {
		return nil
	}
	since := lastWrite(s.live, s.isOwn)
	for _, workload := range r.workloads {
		isReader := workload.Namespace() == s.Namespace && slices.ContainsFunc(kube.References(workload), s.isReferredBy)
		if isReader && workload.Text("apiVersion") == "apps/v1" && !workload.IsTerminating() && isChangedSince(workload, since) {
			names = append(names, workload.String())
		}
	}
	return names
}
