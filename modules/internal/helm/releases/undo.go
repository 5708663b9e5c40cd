package releases

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// An undoing is the [moduleutil.Resource] that takes back what one task has written to a release. It is a rollback or
// a removal that runs no hook, prunes no revision, and spares some objects.
type undoing struct {
	performer
	*Release
	options Options
	order   moduleutil.Undo[Facts]
}

// Undo takes back what one task has written. Of the options, only those for waiting count.
func (r *Release) Undo(ctx context.Context, given Options, order moduleutil.Undo[Facts]) error {
	options := Options{
		Timeout: given.Timeout, Wait: given.Wait || order.Facts.Waits, WaitForJobs: given.WaitForJobs, WaitStrategy: given.WaitStrategy,
		SkipHooks: true, isUndo: true,
	}
	_, err := r.converge(ctx, undoing{Release: r, options: options, order: order})
	return err
}

func (u undoing) Read(ctx context.Context) (found Survey, err error) {
	found.State, err = u.readWhenFree(ctx, u.options, isUnderway)
	if err != nil {
		return found, err
	}
	facts, last := u.order.Facts, found.last
	// A removal leaves the version as it was, but not the stamp.
	isAsBefore := found.version().ID == u.order.Before.ID && found.version().Revision == u.order.Before.Revision
	switch {
	case facts.Does == "":
		u.noteKept()
	case facts.Does == uninstalls && last.Is(storage.Deployed) && (isAsBefore || found.isLastOfThisPlan()):
	case facts.Does != uninstalls && isAsBefore && !last.IsPlanned():
	case facts.Does == installs && (last == nil || last.Is(storage.Uninstalled)):
	case facts.Does == installs && !found.isLastOfThisPlan():
		u.noteWrittenSince(last)
	case facts.Does == installs:
		err = u.readRemoval(ctx, &found)
	default:
		err = u.readRestoration(ctx, &found)
	}
	return found, err
}

func (u undoing) noteKept() {
	for _, text := range u.order.Facts.Kept {
		u.task.Keptf("%s", text)
	}
}

// noteWrittenSince names a release that somebody else has written last. Its version may not show that, since a
// removal makes no revision.
func (u undoing) noteWrittenSince(last *storage.Record) {
	if last == nil {
		u.task.Unrestoredf("release %s has been removed since", u.name)
		return
	}
	u.task.Unrestoredf("release %s stays as it is, since somebody has written it: revision %d is %s", u.name, last.Version, last.Info.Status)
}

func (u undoing) readRemoval(ctx context.Context, found *Survey) (err error) {
	awaitSecrets := found.traceEarlier(ctx, nil)
	defer awaitSecrets()
	found.objects, found.hooks, err = found.readContents(ctx, u.options)
	if err != nil {
		return err
	}
	u.noteKept()
	return u.spare(ctx, sparerAfter(found.last), found.objects)
}

func (u undoing) readRestoration(ctx context.Context, found *Survey) error {
	target, err := u.earlierRecord(ctx, found.State)
	switch isPurged := found.last == nil && u.order.Facts.Does == uninstalls; {
	case err != nil:
		return err
	case target != nil && found.last.Is(storage.Deployed) && hasSameContent(found.last, target):
		u.noteKept()
		return u.noteLeftovers(ctx, found.State, target)
	case !isPurged && !found.isLastOfThisPlan():
		u.noteWrittenSince(found.last)
		return nil
	case target == nil && u.order.Facts.Does == uninstalls:
		u.task.Unrestoredf("release %s stays removed, since only the run that applied the plan knew its record", u.name)
		return nil
	case target == nil:
		u.task.Unrestoredf("release %s stays as it is, since revision %d is no longer in its history", u.name, u.order.Facts.Revision)
		return nil
	}
	u.noteKept()
	traced := found.traceEarlier(ctx, nil, target)
	found.next, err = found.readRollback(ctx, u.options, target)
	secrets := traced()
	if err != nil {
		return err
	}
	if found.last == nil {
		found.next.verb, found.next.description = install, install.name+" complete"
	}
	found.next.annotate(nil, secrets)
	return u.spare(ctx, sparerAfter(found.last), found.next.objects)
}

// noteLeftovers is for a rerun that finds the undo's revision made. It names the objects that are still not as the
// target has them, since the first run spared them.
func (u undoing) noteLeftovers(ctx context.Context, s State, target *storage.Record) error {
	rev, isStored := s.history.Find(target.Version + 1)
	if !isStored || u.order.Facts.Does != revises || s.last.IsPlanned() || !strings.HasPrefix(s.last.Stamp(), u.task.PlanID()+"-u") {
		return nil
	}
	written, err := s.store.Load(ctx, rev)
	if err != nil {
		return err
	}
	previous, _, previousErr := s.parse(ctx, written.Manifest)
	desired, _, desiredErr := s.parse(ctx, target.Manifest)
	if err := errors.Join(previousErr, desiredErr); err != nil {
		return err
	}
	objects := s.newSet(u.options, declared{objects: previous}, desired, apply.ThreeWay)
	if err := objects.Observe(ctx); err != nil {
		return err
	}
	return u.spare(ctx, sparer{isRerun: true}, objects)
}

// earlierRecord returns the record of the revision that was deployed before the task, or nil if that is not known.
func (u undoing) earlierRecord(ctx context.Context, s State) (*storage.Record, error) {
	var rec *storage.Record
	isKept, err := u.order.Value(recordValue, &rec)
	rev, isStored := s.history.Find(u.order.Facts.Revision)
	if isKept || err != nil || !isStored {
		return rec, err
	}
	rec, err = s.store.Load(ctx, rev)
	if err != nil {
		return nil, err
	}
	// After a purge, the number may be that of a later release's revision.
	if installed, err := time.Parse(time.RFC3339Nano, u.order.Before.ID); err == nil && rec.Info.FirstDeployed.After(installed) {
		return nil, nil
	}
	return rec, nil
}

func (u undoing) Plan(found Survey) (moduleutil.Plan, []action, error) {
	switch {
	case found.next != nil:
		return found.plan(append(found.unlockIf(isUnderway), rollout{found.next, u.options}))
	case found.objects != nil:
		hadHistory := u.order.Before.Revision != ""
		return found.plan(append(found.unlockIf(storage.Status.IsPending), uninstall{found.objects, found.hooks, u.options, hadHistory}))
	}
	return found.plan(nil)
}

// spare takes the objects that the undo must not write out of an observed set, and names them.
func (u undoing) spare(ctx context.Context, judge sparer, objects *apply.Set) error {
	edited, err := judge.keepEdits(ctx, objects)
	if err != nil {
		return err
	}
	changes, err := objects.Changes("")
	if err != nil {
		return err
	}
	judge.imported, judge.owner = u.order.Facts.Imported, objects.Owner
	transitions, isSpared := byKey(objects), map[*apply.Transition]bool{}
	rulings := judge.ruleAll(changes, objects)
	for _, change := range changes {
		t := transitions[change.Key]
		ruling := rulings[t]
		switch {
		case ruling.isFailure:
			u.task.Unrestoredf("%s", staysSince(change, ruling.reason))
		case ruling.reason != "":
			u.task.Keptf("%s", staysSince(change, ruling.reason))
		}
		isSpared[t] = ruling.spares
	}
	for _, t := range edited {
		if !isSpared[t] {
			u.task.Keptf("%s", staysSince(objects.Heading(t), keepsEdit))
		}
	}
	for _, o := range objects.Kept {
		u.task.Keptf("%s %s: it has a resource policy or another owner, so it stays", o.Kind(), o.Name())
	}
	objects.Transitions = slices.DeleteFunc(objects.Transitions, func(t *apply.Transition) bool { return isSpared[t] })
	return nil
}
