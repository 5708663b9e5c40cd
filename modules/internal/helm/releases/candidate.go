package releases

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
)

// A candidate is a revision that a task is about to make, together with the live objects that it would change.
type candidate struct {
	verb   verb
	record *storage.Record
	// reason says how the last revision falls short. It is empty for an install.
	reason string
	// description is the record's once it is deployed.
	description string
	// restores is the number of the revision that a rollback copies.
	restores int
	// keepsHistory is true for any but the first revision of a playbook's plan. Pruning could then delete the one that
	// an undo goes back to.
	keepsHistory bool

	prerequisites prerequisites
	// crds is nil for a rollback. upgraded holds those of them that are written first.
	crds     *apply.Set
	upgraded []kube.Object
	objects  *apply.Set
	hooks    *hooks
	// unserved are the objects whose kinds the cluster lacks.
	unserved []kube.Object

	// shown and secrets say which fields a plan shows otherwise than they are, and which it hides.
	shown   map[string]map[string]any
	secrets []*charts.Secrets
}

// nextRecord returns an empty revision to follow the last. It keeps the labels and the apply method of
// base, which is nil for an install.
func (s State) nextRecord(base *storage.Record, options Options) *storage.Record {
	rec := &storage.Record{Name: s.name, Namespace: s.namespace, Version: 1}
	if s.last != nil {
		rec.Version, rec.Info.FirstDeployed = s.last.Version+1, s.last.Info.FirstDeployed
	}
	if base != nil {
		rec.InheritLabels(base)
	}
	if options.isServerSide(base) {
		rec.ApplyMethod = storage.ServerSideApply
	}
	return rec
}

// declare parses the record's objects, and its hooks for the events. With repair, writing them undoes drift too.
func (c *candidate) declare(ctx context.Context, s State, options Options, repair bool, events ...string) (err error) {
	c.keepsHistory = s.isLastOfThisPlan()
	c.hooks, err = s.declareHooks(ctx, options, c.record, events...)
	if err != nil { // First, since one may be a CRD.
		return err
	}
	var desired []kube.Object
	desired, c.unserved, err = s.parse(ctx, c.record.Manifest)
	if err != nil {
		return err
	}
	declared, err := s.declaredSoFar(ctx)
	if err != nil {
		return err
	}
	afterFailure := s.last != nil && !s.last.Is(storage.Deployed) // The manifests do not tell what was written.
	c.objects = s.newSet(options, declared, desired, options.method(c.record, repair || afterFailure))
	c.objects.ForceConflicts = c.objects.ForceConflicts || repair
	return nil
}

func (c *candidate) transitions() []*apply.Transition {
	return slices.Concat(c.objects.Transitions, c.hooks.transitions())
}

func (c *candidate) annotate(shown map[string]map[string]any, secrets []*charts.Secrets) {
	c.shown, c.secrets = shown, secrets
	annotate(c.transitions(), shown, secrets)
}

// dryRun asks the server whether it would accept the objects and the hooks.
func (c *candidate) dryRun(ctx context.Context) error {
	prelude := apply.Prelude{Creates: slices.Concat(c.prerequisites.missing, c.upgraded, c.hooks.objects())}
	if len(c.hooks.of(c.verb.pre)) > 0 {
		prelude.Runs = "a " + c.verb.pre + " hook"
	}
	hookPrelude := apply.Prelude{
		Creates: slices.Concat(c.prerequisites.missing, c.upgraded, c.objects.Objects((*apply.Transition).Subject)),
		Runs:    "what is written before the hook",
	}
	return parallel.Do(ctx,
		func(ctx context.Context) error { return c.objects.DryRun(ctx, prelude) },
		func(ctx context.Context) error { return c.hooks.set(c.hooks.transitions()...).DryRun(ctx, hookPrelude) },
	)
}

// dryRunKnown is dryRun without the objects that hold a value which is not known yet.
func (c *candidate) dryRunKnown(ctx context.Context, r *Release) error {
	for _, t := range c.transitions() {
		text := string(t.Desired.JSON())
		t.SkipDryRun = len(t.Shown) > 0 || r.StandIns.Restore(text) != text
	}
	return c.dryRun(ctx)
}
