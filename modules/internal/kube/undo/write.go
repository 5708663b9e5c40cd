package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Write takes the objects back, and goes on past one that fails. Consecutive objects of one kind are written concurrently.
func (r *Reversal) Write(ctx context.Context) error {
	steps := r.writes()
	last := slices.IndexFunc(steps, (*step).removesUsable)
	if last < 0 || r.Settle == nil {
		return r.writeAll(ctx, steps)
	}
	err := r.writeAll(ctx, steps[:last])
	if unsettled := r.Settle(ctx); unsettled != nil {
		return errors.Join(err, fmt.Errorf("%s stays, since pods may still use it: %w", steps[last].like(), unsettled))
	}
	return errors.Join(err, r.writeAll(ctx, steps[last:]))
}

func (r *Reversal) writeAll(ctx context.Context, steps []*step) error {
	var errs []error
	for len(steps) > 0 {
		size := 1
		for size < len(steps) && steps[size].Kind == steps[0].Kind && steps[size].Action == steps[0].Action && !apply.TakesTurn(steps[size].next) {
			size++
		}
		outcomes, err := parallel.Map(ctx, kube.Concurrency, steps[:size], func(_ context.Context, s *step) (error, error) {
			if s.state != written {
				return nil, nil
			}
			err := r.write(ctx, s)
			s.hasFailed = err != nil
			return err, nil
		})
		errs, steps = append(errs, outcomes...), steps[size:]
		if err != nil {
			return errors.Join(append(errs, err)...)
		}
		r.spareNeeded() // A workload may have failed to go back.
	}
	return errors.Join(errs...)
}

// write holds each request to the version that was decided on, and decides again if the object has moved.
func (r *Reversal) write(ctx context.Context, s *step) error {
	return await.Retry(ctx, hasMoved, func() error {
		err := r.writeOnce(ctx, s)
		if !hasMoved(err) {
			return err
		}
		live, readErr := r.client.Reader.Get(ctx, s.like())
		if readErr != nil {
			return readErr
		}
		s.live, s.decision = live, s.decide(live)
		if s.state == back { // An attempt whose reply was lost has landed.
			r.handBack(ctx, s)
		}
		if s.state != written {
			return nil
		}
		return err
	})
}

func hasMoved(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func (r *Reversal) writeOnce(ctx context.Context, s *step) (err error) {
	live := s.live
	switch s.Action {
	case moduleutil.Add:
		conditions := map[string]any{"uid": live.UID(), "resourceVersion": live.Version()}
		err = r.client.Writer.DeleteWith(ctx, live, kube.Object{"preconditions": conditions})
	case moduleutil.Remove:
		live, err = r.create(ctx, s)
	default:
		live, err = r.client.Writer.PatchTo(ctx, live, s.next)
	}
	if err != nil {
		return err
	}
	s.live, s.state = live, back
	r.handBack(ctx, s)
	return nil
}

// create makes a removed object again, once the old one is gone. A Service gets its address back if that is still free.
func (r *Reversal) create(ctx context.Context, s *step) (kube.Object, error) {
	if s.live != nil {
		if err := wait.UntilGone(ctx, r.client.Reader, []kube.Object{s.live}, wait.Options{Timeout: r.timeout}); err != nil {
			return nil, err
		}
	}
	create := func(o kube.Object) (kube.Object, error) {
		set := apply.NewSet(r.client, apply.Options{Timeout: r.timeout}, nil, []kube.Object{o})
		err := set.Write(ctx)
		return set.Transitions[0].Result, err
	}
	live, err := create(s.next)
	if kube.IsInvalidAt(err, "spec.clusterIPs") {
		return create(withoutAddresses(s.next))
	}
	return live, err
}

// handBack gives the fields of a restored object to their earlier owners. The values are back without it, so it only warns.
func (r *Reversal) handBack(ctx context.Context, s *step) {
	if s.value == nil || s.value.Owners == nil {
		return
	}
	err := await.Retry(ctx, apierrors.IsConflict, func() error {
		entries := handedBack(s.live, s.value.Owners, s.manager)
		if entries == nil {
			return nil
		}
		live, err := r.client.Writer.PatchTo(ctx, s.live, path{"metadata", "managedFields"}.put(map[string]any(s.live), entries).(map[string]any))
		if apierrors.IsConflict(err) {
			live, _ = r.client.Reader.Get(ctx, s.live) // The conflict is reported if it lasts.
		}
		if live.UID() == s.live.UID() {
			s.live = live
		}
		return err
	})
	if err != nil {
		r.client.Task().Warnf("%s is restored, but its fields now belong to %s, so a server-side apply may need force_conflicts: %v", s.live, s.manager, err)
	}
}
