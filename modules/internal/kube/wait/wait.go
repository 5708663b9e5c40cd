// Package wait waits for Kubernetes objects, reports progress, and says why a wait failed.
package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/kube"
)

// A Strategy is the set of rules by which objects count as ready.
type Strategy string

// The strategies have the names that Helm 4 gives them.
const (
	// Legacy waits for workloads, volumes, load balancers and CRDs by Helm 3's rules.
	Legacy Strategy = "legacy"
	// Watcher judges every kind by kstatus.
	Watcher Strategy = "watcher"
)

// Values returns all strategies.
func (Strategy) Values() []Strategy { return []Strategy{Legacy, Watcher} }

// Options say how to wait.
type Options struct {
	Timeout time.Duration
	// Strategy is Legacy if empty.
	Strategy Strategy
	// Jobs makes a Job count as ready only once it is complete.
	Jobs bool
	// Selector is the label selector that is passed to [kube.Reader.GetAll].
	Selector string
	// Rules replaces the Strategy for some kinds. Its keys are [kube.Object.GroupKind] values.
	Rules map[string]Pending
}

func (o Options) probeFor(object kube.Object) probe {
	kind := object.GroupKind()
	rules := readiness[kind]
	if o.Strategy == Watcher {
		rules = kstatus
	}
	switch {
	case o.Jobs && kind == jobKind:
		return jobOutcome
	case availability[kind] != nil:
		return both(rules, availability[kind])
	}
	return rules
}

// UntilReady waits until the objects are ready by the rules of the options.
func UntilReady(ctx context.Context, reader *kube.Reader, objects []kube.Object, options Options) error {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o kube.Object) bool { return options.probeFor(o) == nil })
	return Until(ctx, reader, objects, options, Goal{
		Name: "ready",
		// A Job that has succeeded may be cleaned up while others are still awaited.
		MayRelapse: func(o kube.Object) bool {
			return readiness[o.GroupKind()] != nil || o["status"] != nil && o.GroupKind() != jobKind
		},
		Pending: func(ctx context.Context, seen, live kube.Object) (string, error) {
			switch rule := options.Rules[seen.GroupKind()]; {
			case rule != nil:
				return rule(ctx, seen, live)
			case live != nil:
				return options.probeFor(live)(ctx, reader, live)
			case seen.GroupKind() == jobKind:
				return outcomeOfDeleted(ctx, reader, seen)
			}
			return "", errors.New("does not exist any more")
		},
	})
}

// UntilComplete waits for the Jobs and Pods among objects to succeed. The objects must be the server's replies
// to their creation.
func UntilComplete(ctx context.Context, reader *kube.Reader, objects []kube.Object, options Options) error {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o kube.Object) bool { return !RunsToCompletion(o) })
	return Until(ctx, reader, objects, options, Goal{
		Name: "complete",
		Pending: func(ctx context.Context, seen, live kube.Object) (string, error) {
			if live == nil {
				return outcomeOfDeleted(ctx, reader, seen)
			}
			return completion[live.GroupKind()](ctx, reader, live)
		},
	})
}

// RunsToCompletion reports whether o is a Job or a Pod.
func RunsToCompletion(o kube.Object) bool { return completion[o.GroupKind()] != nil }

// outcomeOfDeleted finds out how a Job or Pod ended. One with a short time to live can end and be
// removed between two polls, and it must not pass for a success.
func outcomeOfDeleted(ctx context.Context, reader *kube.Reader, seen kube.Object) (string, error) {
	last, err := reader.LastState(ctx, seen)
	if err != nil {
		return "", fmt.Errorf("was deleted, and its outcome cannot be read: %w", err)
	}
	if last != nil {
		if pending, err := completion[seen.GroupKind()](ctx, reader, last); pending == "" {
			return "", err
		}
	}
	return "", errors.New("was deleted before it was seen to finish")
}

// UntilGone waits for objects that were deleted to disappear.
func UntilGone(ctx context.Context, reader *kube.Reader, objects []kube.Object, options Options) error {
	return Until(ctx, reader, objects, options, Goal{
		Name: "gone",
		Pending: func(_ context.Context, seen, live kube.Object) (string, error) {
			if live == nil || seen.UID() != "" && live.UID() != seen.UID() {
				return "", nil
			}
			return whyStillThere(live), nil
		},
	})
}

func whyStillThere(live kube.Object) string {
	var reasons []string
	if finalizers := live.Finalizers(); len(finalizers) > 0 {
		reasons = append(reasons, fmt.Sprintf("held by the finalizers %v", finalizers))
	}
	for _, name := range []string{"NamespaceContentRemaining", "NamespaceFinalizersRemaining", "NamespaceDeletionDiscoveryFailure"} {
		if live.Is(name) {
			reasons = append(reasons, live.Condition(name).Text("message"))
		}
	}
	if reasons == nil {
		return "still there"
	}
	return joinWords(reasons...)
}

// UntilServed waits for the cluster to serve o's kind.
func UntilServed(ctx context.Context, discovery *kube.Discovery, o kube.Object, timeout time.Duration) error {
	err := poll(ctx, discovery.Connection(), timeout, func(ctx context.Context) (bool, error) {
		served, err := discovery.Serves(ctx, o)
		if !served && err == nil {
			discovery.Connection().Task().Progressf("waiting for the kind %s in %s", o.Kind(), o.Text("apiVersion"))
		}
		return served, err
	})
	if err != nil {
		return fmt.Errorf("%w. The wait for it ended: %w", kube.Unserved(o), err)
	}
	return nil
}
