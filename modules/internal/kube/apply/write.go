package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
)

// Write carries out the observed transitions in order. Consecutive objects of the same kind are written
// concurrently, unless one depends on another. So are, if [Options.IsSorted], new objects that only pods use.
func (s *Set) Write(ctx context.Context) error {
	defer s.dropExcused()
	if !s.KeepGoing {
		for _, batch := range s.batches(s.Transitions) {
			if err := parallel.Each(ctx, kube.Concurrency, batch, s.write); err != nil {
				return err
			}
		}
		return nil
	}
	// A webhook that is down may be mended or removed by a later write, so what it blocks comes last.
	blocked, errs := s.writeAll(kube.WithoutWebhookRetries(ctx), s.Transitions)
	errs = slices.DeleteFunc(errs, func(err error) bool { return kube.DownWebhook(err) != "" })
	_, more := s.writeAll(ctx, blocked)
	return errors.Join(append(errs, more...)...)
}

// writeAll goes on past errors, and returns them and the transitions that a webhook blocked.
func (s *Set) writeAll(ctx context.Context, transitions []*Transition) (blocked []*Transition, errs []error) {
	for _, batch := range s.batches(transitions) {
		outcomes, err := parallel.Map(ctx, kube.Concurrency, batch, func(_ context.Context, t *Transition) (error, error) {
			return s.write(ctx, t), nil
		})
		for i, outcome := range outcomes {
			if kube.DownWebhook(outcome) != "" {
				blocked = append(blocked, batch[i])
			}
		}
		errs = append(errs, outcomes...)
		if err != nil {
			return blocked, append(errs, err)
		}
	}
	return blocked, errs
}

func (s *Set) batches(transitions []*Transition) (batches [][]*Transition) {
	for i, t := range transitions {
		if i == 0 || !s.mayAccompany(t, batches[len(batches)-1][0]) {
			batches = append(batches, nil)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], t)
	}
	return batches
}

// mayAccompany reports whether t may be written at the same time as the batch that begins with first.
func (s *Set) mayAccompany(t, first *Transition) bool {
	isAlike := t.Subject().Kind() == first.Subject().Kind() && (t.Desired == nil) == (first.Desired == nil)
	// The dry run shows that the server accepts t without the writes before it.
	isIndependent := s.IsSorted && t.createsPassive() && t.dryRun != nil && first.createsPassive()
	return (isAlike || isIndependent) && !t.needsEarlier && !TakesTurn(t.Desired)
}

// createsPassive reports whether t creates an object that is there for pods to use, and needs no other object itself.
func (t *Transition) createsPassive() bool {
	isToken := t.Desired.Text("type") == string(corev1.SecretTypeServiceAccountToken) // It is deleted if its account is missing.
	return t.Live == nil && !isToken && slices.Contains([]string{"ServiceAccount", "Secret", "ConfigMap", "Service"}, t.Desired.GroupKind())
}

func (s *Set) write(ctx context.Context, t *Transition) error {
	if t.needsEarlier {
		s.client.Writer.ExpectLag()
	}
	err := s.carryOut(ctx, t)
	if ctx.Err() != nil { // Nothing excuses an interruption.
		return err
	}
	return s.excuse(t, err)
}

func (s *Set) carryOut(ctx context.Context, t *Transition) (err error) {
	switch {
	case t.Desired == nil && t.Live == nil:
		return nil
	case t.Desired == nil:
		err = s.client.Writer.DeleteWith(ctx, t.Live, s.DeleteOptions)
		t.IsDeleted = err == nil
		return err
	case t.Live == nil:
		err = s.create(ctx, t)
	default:
		err = s.update(ctx, t)
	}
	if err != nil || !t.Result.Follows(t.Live) {
		return err
	}
	defined := s.client.Discovery.Expect(t.Result)
	if len(defined) > 0 && !t.Result.Is("Established") {
		return wait.UntilReady(ctx, s.client.Reader, []kube.Object{t.Result}, wait.Options{Timeout: s.Timeout})
	}
	return nil
}

func (s *Set) create(ctx context.Context, t *Transition) (err error) {
	t.Result, err = s.send(ctx, s.client.Writer, t)
	if kube.IsUnserved(err) {
		err = wait.UntilServed(ctx, s.client.Discovery, t.Desired, s.Timeout)
		if err == nil {
			_, err = s.client.Discovery.Scope(ctx, s.Namespace, t.Desired)
		}
		if err == nil {
			err = await.Retry(ctx, kube.IsUnserved, func() (err error) { // Another API server may be a moment behind.
				t.Result, err = s.send(ctx, s.client.Writer, t)
				return err
			})
		}
	}
	if s.SkipNoOps && apierrors.IsAlreadyExists(err) { // Several hosts may each make sure of one object.
		switch live, readErr := s.client.Reader.Get(ctx, t.Desired); {
		case readErr != nil:
		case live == nil: // It has gone again.
			t.Result, err = s.send(ctx, s.client.Writer, t)
		case !live.IsTerminating() && Holds(live, t.Desired):
			t.Live, t.Result = live, live
			return nil
		case live.IsDefaultAccount(): // Kubernetes has made it since it was looked for.
			t.Live = live
			t.observe(s.client.Writer.Manager())
			return s.update(ctx, t)
		}
	}
	if err == nil {
		s.verify(ctx, t)
	}
	return err
}

// update reads the object again if a write that names its version finds that it has changed.
func (s *Set) update(ctx context.Context, t *Transition) error {
	isStale := func(err error) bool { return apierrors.IsConflict(err) && !kube.IsFieldConflict(err) }
	return await.Retry(ctx, isStale, func() error {
		err := s.updateOnce(ctx, t)
		if !mayHaveVanished(err) {
			return err
		}
		live, readErr := s.readAgain(ctx, t)
		switch {
		case readErr != nil:
			return readErr
		case !isStale(err):
			return err
		case t.Method == Exact:
			switch isMade, err := s.Editor.Rebase(ctx, t, live); {
			case err != nil:
				return err
			case isMade:
				t.Result = live
				return nil
			}
		case t.Method == Replace && !reflect.DeepEqual(essence(live), essence(t.Live)) && len(differences(t.Desired, live)) > 0:
			return fmt.Errorf("%s has changed since the plan was made, so it was not replaced; run the task again", t.Desired)
		case t.Method == Replace && !reflect.DeepEqual(essence(live), essence(t.Live)):
			t.Result = live // An attempt whose reply was lost has landed.
			return nil
		}
		t.Live = live
		return err
	})
}

func (s *Set) updateOnce(ctx context.Context, t *Transition) error {
	if t.Method == ServerSide {
		if err := s.migrateManager(ctx, t); err != nil {
			return err
		}
	}
	u, err := t.update(s.client.Writer.Manager())
	// A server-side apply also records who owns which field, so it follows every change to the manifest.
	if err != nil || len(u.fields) == 0 && !t.Claims && (t.Method != ServerSide || reflect.DeepEqual(t.Previous, t.Desired)) {
		t.Result = t.Live
		return err
	}
	t.Result, err = s.send(ctx, s.client.Writer, t)
	if err == nil {
		s.verify(ctx, t)
	}
	return err
}

// send makes the one request that takes the live object to the desired one.
func (s *Set) send(ctx context.Context, writer *kube.Writer, t *Transition) (kube.Object, error) {
	switch {
	case t.Method == Exact:
		return s.Editor.Send(ctx, writer, t)
	case t.Method == ServerSide && t.Desired.Name() != "":
		return s.applyServerSide(ctx, writer, t)
	case t.Live == nil:
		return writer.Create(ctx, t.Desired)
	case t.Method == Replace:
		replacement := t.pinnedDesired()
		replacement.Set(t.Live.Version(), "metadata", "resourceVersion")
		return writer.Replace(ctx, replacement)
	}
	d, err := t.draft(t.baseline(), t.Previous)
	if err != nil {
		return nil, err
	}
	return writer.Patch(ctx, t.Live, d.patch)
}
