package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
)

// Wait says how to wait.
type Wait struct {
	Timeout time.Duration
	// Jobs has Jobs count as ready only once they are complete.
	Jobs bool
	// Selector is as for [Client.GetAll].
	Selector string
}

// A laggard is an object that is not where a wait wants it.
type laggard struct {
	object Object
	lack   string
	failed bool
}

// WaitUntilReady waits for workloads, volumes, load balancers and definitions to be usable.
func (c *Client) WaitUntilReady(ctx context.Context, objects []Object, wait Wait) error {
	probes := maps.Clone(readiness)
	if wait.Jobs {
		probes[jobKind] = jobOutcome
	}
	return c.wait(ctx, "ready", having(probes, objects), wait, func(ctx context.Context, seen, live Object) (string, error) {
		if live == nil && seen.groupKind() == jobKind {
			return c.outcomeOfDeleted(ctx, seen)
		}
		if live == nil {
			return "", errors.New("does not exist any more")
		}
		return probes[live.groupKind()](ctx, c, live)
	})
}

// WaitUntilComplete waits for the Jobs and Pods among objects, as they were created, to succeed.
func (c *Client) WaitUntilComplete(ctx context.Context, objects []Object, wait Wait) error {
	return c.wait(ctx, "complete", having(completion, objects), wait, func(ctx context.Context, seen, live Object) (string, error) {
		if live == nil {
			return c.outcomeOfDeleted(ctx, seen)
		}
		return completion[live.groupKind()](ctx, c, live)
	})
}

// WaitUntilGone waits for objects that were deleted to disappear.
func (c *Client) WaitUntilGone(ctx context.Context, objects []Object, wait Wait) error {
	return c.wait(ctx, "gone", slices.Clone(objects), wait, func(_ context.Context, seen, live Object) (string, error) {
		if live == nil || seen.UID() != "" && live.UID() != seen.UID() {
			return "", nil
		}
		if finalizers, _ := live.at("metadata", "finalizers").([]any); len(finalizers) > 0 {
			return fmt.Sprintf("held by the finalizers %v", finalizers), nil
		}
		return "still there", nil
	})
}

func having(probes map[string]probe, objects []Object) []Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return probes[o.groupKind()] == nil })
}

// A check is a probe that gets an object as it was last seen, and as it is or nil.
type check func(ctx context.Context, seen, live Object) (lack string, err error)

// wait polls until check finds nothing lacking.
func (c *Client) wait(ctx context.Context, goal string, seen []Object, wait Wait, check check) error {
	indices := make([]int, len(seen))
	for i := range indices {
		indices[i] = i
	}
	reported := make([]string, len(seen))
	finished := make([]bool, len(seen))
	var laggards []laggard
	err := await.Until(ctx, wait.Timeout, func(ctx context.Context) (bool, error) {
		live, err := c.GetAll(ctx, seen, wait.Selector)
		if err != nil {
			return false, err
		}
		states, err := parallel.Map(ctx, concurrency, indices, func(ctx context.Context, i int) (laggard, error) {
			if finished[i] {
				return laggard{}, nil
			}
			lack, err := check(ctx, seen[i], live[i])
			if err != nil {
				lack = err.Error()
			}
			// A Job that has succeeded may be cleaned up while others are still awaited.
			finished[i] = lack == "" && (goal != "ready" || seen[i].groupKind() == jobKind)
			if live[i] != nil {
				seen[i] = live[i]
			}
			return laggard{seen[i], lack, err != nil}, nil
		})
		if err != nil {
			return false, err
		}
		for i, state := range states {
			if state.lack == "" && reported[i] != "" {
				c.task.Progressf("%s: %s", seen[i], goal)
			} else if state.lack != reported[i] {
				c.task.Progressf("%s: %s", seen[i], state.lack)
			}
			reported[i] = state.lack
		}
		laggards = slices.DeleteFunc(states, func(state laggard) bool { return state.lack == "" })
		if slices.ContainsFunc(laggards, func(state laggard) bool { return state.failed }) {
			return false, errors.New("the wait failed")
		}
		return len(laggards) == 0, nil
	})
	if err == nil || len(laggards) == 0 {
		return err
	}
	return fmt.Errorf("%w; not %s:\n%s", err, goal, strings.Join(c.explain(ctx, laggards), "\n"))
}

// outcomeOfDeleted replays what happened to a Job or Pod after it was last seen. One with a short
// time to live can end and be removed between two polls, and it must not pass for a success.
func (c *Client) outcomeOfDeleted(ctx context.Context, seen Object) (string, error) {
	path, err := c.collectionPath(ctx, seen)
	if err != nil {
		return "", err
	}
	got, err := c.call(ctx, request{method: http.MethodGet, path: path, lasts: time.Second, query: url.Values{
		"watch": {"true"}, "timeoutSeconds": {"1"}, "resourceVersion": {seen.Version()},
		"fieldSelector": {fields.OneTermEqualSelector("metadata.name", seen.Name()).String()},
	}})
	if err != nil {
		return "", fmt.Errorf("was deleted, and its outcome cannot be read: %w", err)
	}
	for line := range bytes.Lines(got.body) {
		event, _ := answer{body: line}.object()
		if last, ok := event["object"].(map[string]any); ok && event.Text("type") == "DELETED" {
			if lack, err := completion[seen.groupKind()](ctx, c, last); lack == "" {
				return "", err
			}
		}
	}
	return "", errors.New("was deleted before it was seen to finish")
}
