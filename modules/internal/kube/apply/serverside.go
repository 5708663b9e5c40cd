package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"gantry.deploy/modules/internal/kube"
)

func (s *Set) applyServerSide(ctx context.Context, writer *kube.Writer, t *Transition) (kube.Object, error) {
	patch := kube.Patch{Type: types.ApplyPatchType, Body: t.pinnedDesired().JSON(), Force: s.ForceConflicts}
	target := t.Live
	if target == nil {
		target = t.Desired
	}
	applied, err := writer.Patch(ctx, target, patch)
	// The server counts what the same manager wrote client-side as another manager's, until that is migrated.
	if kube.ConflictsOnlyWith(err, writer.Manager()) {
		patch.Force = true
		return writer.Patch(ctx, target, patch)
	} else if kube.IsFieldConflict(err) {
		return nil, fmt.Errorf("%w\nSet force_conflicts to take the fields over, or stop declaring them", err)
	}
	return applied, err
}

// predecessors returns the names under which a server-side manager has written live client-side.
func predecessors(live kube.Object, manager string) []string {
	names := []string{manager}
	if manager == "kubectl" {
		names = append(names, "kubectl-client-side-apply")
	}
	return slices.DeleteFunc(names, func(name string) bool { return Owned(live, name, "Update") == nil })
}

// Inherited returns the fields of live that the field manager owns through client-side updates, and takes over with its
// next server-side apply. It is nil if there are none.
func Inherited(live kube.Object, manager string) (inherited kube.Object) {
	for _, name := range predecessors(live, manager) {
		inherited = Overlay(inherited, Owned(live, name, "Update"))
	}
	return inherited
}

// movesOwnership reports whether a server-side apply, by its dry run, changes which fields the manager owns.
func (t *Transition) movesOwnership(manager string) bool {
	return t.Method == ServerSide &&
		(len(predecessors(t.Live, manager)) > 0 || !reflect.DeepEqual(Owned(t.Live, manager, "Apply"), Owned(t.dryRun, manager, "Apply")))
}

// migrateManager hands the fields that the manager wrote client-side over to its server-side self.
// Else they would stay when a manifest drops them.
func (s *Set) migrateManager(ctx context.Context, t *Transition) error {
	manager := s.client.Writer.Manager()
	body, err := csaupgrade.UpgradeManagedFieldsPatch(&unstructured.Unstructured{Object: t.Live}, sets.New(predecessors(t.Live, manager)...), manager)
	if err != nil || body == nil {
		return err
	}
	migrated, err := s.client.Writer.Patch(ctx, t.Live, kube.Patch{Type: types.JSONPatchType, Body: body})
	if err == nil {
		t.Live = migrated
	}
	return err
}
