package releases

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/moduleutil"
)

// Facts are those of a task's [moduleutil.Origin]. Receipts store them, so a field's meaning must not change.
type Facts struct {
	// Does is what the task does to the release. It is empty if the task only writes CRDs or repairs drift.
	Does deed `json:"does,omitempty"`
	// Revision is the one that was deployed before the task, or 0 if none was.
	Revision int `json:"revision,omitempty"`
	// Waits is true if the task waits for its objects.
	Waits bool `json:"waits,omitempty"`
	// Imported holds the keys of the objects that the release takes over.
	Imported []string `json:"imported,omitempty"`
	// Kept has a sentence for each thing outside the release's revisions that an undo leaves as the task wrote it.
	Kept []string `json:"kept,omitempty"`
}

// A deed is what a task does to a release.
type deed string

const (
	installs   deed = "install"
	revises    deed = "revise"
	uninstalls deed = "uninstall"
)

// recordValue names the origin's only value: the deployed revision's record, where the task deletes the history.
const recordValue = "the release's record"

// Why an undo leaves something as it is. Each continues "<Kind> <name>: ".
const (
	mayHoldData = "it may hold data by then, so it stays"
	keepsShape  = "going back could lose data, so it stays as it is changed"
	wasImported = "it was there before the release took it over, so it stays as it is changed"
	isHook      = "it is a hook, and an undo neither runs one nor takes one back"
	isRun       = "it runs, and an undo neither takes that back nor runs it again"
	isRepaired  = "the edit by hand is not made again"
	wasEdited   = "it was edited by hand before the plan, and an undo goes to the earlier revision, without that edit"
	wasDeleted  = "it was deleted by hand before the plan, and an undo does not delete it again"
	keepsEdit   = "what somebody else has set in its other fields stays"
	wasLeft     = "an earlier undo has left it, so it stays"
)

// isLastOfThisPlan reports whether the playbook's plan has written the last record, or would have.
func (s State) isLastOfThisPlan() bool {
	id := s.task.PlanID()
	return s.last != nil && s.task.IsUnderPlan() && (s.last.IsPlanned() || id != "" && strings.HasPrefix(s.last.Stamp(), id))
}

// deployed returns the revision that the release is meant to run, if there is one.
func (s State) deployed() (storage.Revision, bool) {
	return s.history.InEffect().Newest(storage.Deployed)
}

// addOrigin gives a plan what an undo of its actions needs, and notes what that undo will leave. Without a deployed
// revision to go back to, only an install has an origin.
func (found Survey) addOrigin(plan *moduleutil.Plan, actions []action) {
	if plan.Empty() || !found.task.IsUnderPlan() {
		return
	}
	earlier, wasDeployed := found.deployed()
	facts, values := Facts{Revision: earlier.Number}, map[string]any{}
	var objects *apply.Set
	for _, each := range actions {
		if wrapped, isAtomic := each.(atomic); isAtomic {
			each = wrapped.rollout
		}
		switch a := each.(type) {
		case rollout:
			facts.Does, facts.Waits, objects = revises, a.options.Wait, a.objects
			if a.verb == install && !wasDeployed {
				facts.Does = installs
			}
		case uninstall:
			facts.Does, facts.Waits, objects = uninstalls, a.options.Wait, a.objects
			if found.doomed != nil {
				values[recordValue] = moduleutil.Sensitive{Value: found.doomed}
			}
		}
	}
	if !wasDeployed && facts.Does != installs {
		return
	}
	if objects != nil && wasDeployed {
		noteOverwritten(plan.Changes, objects, sparerAfter(found.last).wasWritten)
	}
	for _, change := range plan.Changes {
		if change.Stays != "" && change.Stays != isHook {
			facts.Kept = append(facts.Kept, staysSince(change, change.Stays))
		}
	}
	if objects != nil {
		facts.Imported = noteStays(plan.Changes, objects)
	}
	plan.Origin = &moduleutil.Origin{Facts: facts, Values: values}
}

func staysSince(change moduleutil.Change, reason string) string {
	return change.Kind + " " + change.Name + ": " + strings.Replace(reason, " by then", "", 1)
}

// noteStays says of each change to one of the objects what an undo will leave of it. It returns the keys of those
// that are imported.
func noteStays(changes []moduleutil.Change, objects *apply.Set) (imported []string) {
	transitions := byKey(objects)
	for i, change := range changes {
		t := transitions[change.Key]
		if t == nil {
			continue
		}
		switch {
		case change.Action == moduleutil.Import:
			changes[i].Stays, imported = wasImported, append(imported, change.Key)
		case t.Subject().Runs():
			changes[i].Stays = isRun
		case t.Live == nil && dangers.HoldsData(t.Desired, fieldManager):
			changes[i].Stays = mayHoldData
		case reshapesStore(change) || dropsClaims(t.Desired, t.Live):
			changes[i].Stays = keepsShape
		case t.Desired == nil:
			changes[i].IsReversible = !dangers.HoldsData(t.Live, fieldManager)
			changes[i].Found = t.Present(moduleutil.Compare("", apply.Content(t.Live), nil)) // So a rescue may bring it back.
		}
	}
	return imported
}

// byKey indexes transitions by the Key of their changes.
func byKey(objects *apply.Set) map[string]*apply.Transition {
	index := make(map[string]*apply.Transition, len(objects.Transitions))
	for _, t := range objects.Transitions {
		index[t.Subject().ID().String()] = t
	}
	return index
}

// reshapesStore reports whether a change is to the size of a claim or volume, or to the schema of a CRD. A volume
// cannot shrink, and an earlier schema drops the fields that it lacks.
func reshapesStore(change moduleutil.Change) bool {
	prefix := map[string]string{
		"CustomResourceDefinition": "spec.", "PersistentVolumeClaim": "spec.resources.", "PersistentVolume": "spec.capacity.",
	}[change.Kind]
	return prefix != "" && change.Action == moduleutil.Modify &&
		slices.ContainsFunc(change.Fields, func(field moduleutil.Field) bool { return strings.HasPrefix(field.Path, prefix) })
}

// dropsClaims reports whether a step between two states of a StatefulSet has Kubernetes delete some of its claims.
func dropsClaims(from, to kube.Object) bool {
	replicas := func(o kube.Object) int {
		count, err := strconv.Atoi(fmt.Sprint(o.At("spec", "replicas")))
		if err != nil {
			return 1 // Kubernetes' default.
		}
		return count
	}
	return from != nil && to.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete" &&
		len(to.Items("spec", "volumeClaimTemplates")) > 0 && replicas(to) < replicas(from)
}

// withStays returns the changes with a reason why an undo leaves them.
func withStays(changes []moduleutil.Change, reason string) []moduleutil.Change {
	for i := range changes {
		changes[i].Stays = reason
	}
	return changes
}
