package releases

import (
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/moduleutil"
)

// A sparer decides which of the changes that a rollback or a removal would make an undo leaves out.
type sparer struct {
	imported []string
	owner    *apply.Owner
	// wasWritten is true if each object was last written as its transition's Previous declares it.
	wasWritten bool
	// isRerun is true if the undo has written each object as its transition's Desired declares it, or has spared it.
	isRerun bool
}

// sparerAfter returns the sparer for an undo that follows the last record, which may be nil.
func sparerAfter(last *storage.Record) sparer {
	return sparer{wasWritten: last.Is(storage.Deployed) && !last.IsPlanned()}
}

// A ruling says whether an undo spares an object. Its reason is empty where there is nothing to tell.
type ruling struct {
	spares bool
	reason string
	// isFailure is true if the object does not go back although it should.
	isFailure bool
}

// stores are the kinds whose manifests hold none of what was in them.
var stores = []string{"CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"}

// ruleAll rules on each change. It also spares what would be removed, or lose a key, while an object that stays refers to it.
func (s sparer) ruleAll(changes []moduleutil.Change, objects *apply.Set) map[*apply.Transition]ruling {
	transitions, rulings, staying := byKey(objects), map[*apply.Transition]ruling{}, slices.Clone(objects.Kept)
	for _, change := range changes {
		t := transitions[change.Key]
		rulings[t] = s.rule(change, t)
		if rulings[t].spares && t.Live != nil && !s.isUntouched(t) {
			staying = append(staying, t.Live)
		}
	}
	isNeeded := map[*apply.Transition]bool{}
	for i := 0; i < len(staying); i++ { // It grows, since a ServiceAccount may refer to a Secret.
		user, references := staying[i], kube.References(staying[i])
		for _, t := range objects.Transitions {
			isUsed := slices.ContainsFunc(references, func(r kube.Reference) bool {
				return r.Kind == t.Live.Kind() && r.Name == t.Live.Name() && user.Namespace() == t.Live.Namespace()
			})
			if isUsed && !isNeeded[t] && (t.Desired == nil || losesKey(t)) {
				reason := user.Kind() + " " + user.Name() + " stays and refers to it, so it stays too"
				rulings[t] = ruling{spares: true, reason: reason, isFailure: t.Desired != nil}
				staying, isNeeded[t] = append(staying, t.Live), true
			}
		}
	}
	return rulings
}

// losesKey reports whether going back takes a key that the task has added out of a ConfigMap or a Secret.
func losesKey(t *apply.Transition) bool {
	for _, section := range []string{"data", "binaryData"} {
		for key := range mapping(t.Previous[section]) {
			if t.Desired.At(section, key) == nil && t.Live.At(section, key) != nil {
				return true
			}
		}
	}
	return false
}

// isUntouched reports whether the task has left an object's declaration as it was.
func (s sparer) isUntouched(t *apply.Transition) bool {
	return (s.wasWritten || s.isRerun) && reflect.DeepEqual(t.Previous, t.Desired)
}

func (s sparer) rule(change moduleutil.Change, t *apply.Transition) ruling {
	const hotfix = "somebody else has changed or deleted it, so it stays as it is"
	isRemoval := t.Desired == nil
	switch {
	case isRemoval && slices.Contains(s.imported, change.Key):
		return ruling{spares: true, reason: wasImported}
	case isRemoval && dangers.HoldsData(t.Live, fieldManager):
		return ruling{spares: true, reason: mayHoldData}
	case isRemoval && s.isRerun && change.Writers == nil:
		return ruling{spares: true, reason: wasLeft}
	case !isRemoval && t.Desired.Runs():
		return ruling{spares: true, reason: "an undo does not run it again"}
	case reshapesStore(change):
		return ruling{spares: true, reason: keepsShape}
	case s.isUntouched(t) && !s.hasHotfix(change, t): // Such as the replicas that an autoscaler has set.
		return ruling{spares: true}
	case dropsClaims(t.Live, t.Desired):
		return ruling{spares: true, reason: keepsShape, isFailure: true}
	case s.hasHotfix(change, t):
		return ruling{spares: true, reason: hotfix, isFailure: !reflect.DeepEqual(t.Previous, t.Desired)}
	case t.Live == nil && t.Previous == nil && slices.Contains(stores, change.Kind):
		return ruling{reason: "it is made anew, without what it held", isFailure: true}
	}
	return ruling{}
}

// hasHotfix reports whether a change would take back what somebody else has done to its object.
func (s sparer) hasHotfix(change moduleutil.Change, t *apply.Transition) bool {
	switch {
	case s.isRerun && change.Writers == nil:
		return change.Action != moduleutil.Import || len(change.Fields) > 0 || !s.owner.Owns(t.Live)
	case t.Live == nil:
		return s.wasWritten && t.Previous != nil
	case t.Live.IsPlanned():
		return false
	case t.Desired != nil && (s.owner.IsAnothers(t.Live) || change.Action == moduleutil.Import && !s.owner.Owns(t.Live)):
		return true
	case s.wasWritten && slices.ContainsFunc(t.Drift, func(field moduleutil.Field) bool { return field.Before == nil }):
		return true // A field that was removed has no manager.
	case t.Desired != nil:
		return hasWriterByHand(change)
	}
	return slices.ContainsFunc(change.Writers, func(writer string) bool { return !isControllersWork(t, managerOf(writer)) })
}

// hasWriterByHand reports whether anybody but Kubernetes' controllers is among a change's writers.
func hasWriterByHand(change moduleutil.Change) bool {
	return slices.ContainsFunc(change.Writers, func(writer string) bool { return managerOf(writer) != "kube-controller-manager" })
}

// managerOf returns the field manager of one of a change's writers, which is followed by the time of its write.
func managerOf(writer string) string { return writer[:strings.LastIndex(writer, " at ")] }

// isControllersWork reports whether all that a manager has done to an object is what controllers do to one that is in
// use: add to its metadata, or give a webhook its CA. The object can then be removed.
func isControllersWork(t *apply.Transition, manager string) bool {
	owned := apply.Owned(t.Live, manager, "Apply", "Update")
	return apply.Holds(t.Live, t.Previous) && !slices.ContainsFunc(moduleutil.Compare("", nil, apply.Content(owned)), func(field moduleutil.Field) bool {
		isCA := strings.HasSuffix(field.Path, ".caBundle") || strings.HasPrefix(field.Path, "webhooks")
		return field.Path != "" && !strings.HasPrefix(field.Path, "metadata.") && !isCA
	})
}
