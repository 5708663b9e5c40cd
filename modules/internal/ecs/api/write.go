package api

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/util/await"
)

const (
	// propagationTimeout is how long a new role or listener may take to be known all over AWS.
	propagationTimeout = 2 * time.Minute
	// clusterLag is the same for a new cluster. It is short, since a missing cluster is usually a misspelt name.
	clusterLag = 3 * time.Second
)

// transientMessages identify the refusals that end once a new resource is known all over AWS. Their codes
// are those of any bad request, so only the message tells them apart. An unrecognised refusal is not retried.
var transientMessages = []string{
	"does not have an associated load balancer",
	"verify that the ecs service role being passed has the proper permissions",
	"unable to assume",
	"cluster was not active",
	"ecs service doesn't exist",
	"no scalable target registered",
}

// retryWindow returns for how long a refused write should be retried. It is 0 for most errors.
func retryWindow(err error) time.Duration {
	message := strings.ToLower(aws.Message(err))
	switch {
	case aws.Code(err) == "UpdateInProgressException" || aws.Code(err) == "ConcurrentUpdateException":
		return math.MaxInt64 // The resource is only busy with the write before.
	case IsClusterMissing(err):
		return clusterLag
	case !aws.IsDenied(err) && slices.ContainsFunc(transientMessages, func(words string) bool { return strings.Contains(message, words) }):
		return propagationTimeout
	}
	return 0
}

// ErrStillActive reports that ECS accepted a deletion, but its reply shows the resource as active.
var ErrStillActive = errors.New("ECS took the request, but its status is still ACTIVE")

// Send calls one operation of an SDK client through [Client.Write], and returns its reply. The reply is zero if
// the call failed, or if its reply was lost and landed found that it took effect.
func Send[Request, Reply, Options any](
	ctx context.Context, c *Client, operation func(context.Context, *Request, ...func(*Options)) (*Reply, error), request Request,
	landed func(context.Context) (bool, error),
) (reply Reply, err error) {
	err = c.Write(ctx, func(ctx context.Context) error {
		got, err := operation(ctx, &request)
		if err == nil {
			reply = *got
		}
		return err
	}, landed)
	return reply, err
}

// Write is like [aws.Conn.Write], but also retries the refusals that end by themselves, for no longer than the
// client's timeout.
func (c *Client) Write(ctx context.Context, call func(context.Context) error, landed func(context.Context) (bool, error)) error {
	var refusal error
	start := time.Now()
	// The write gets ctx itself, so that the deadline cannot cut it off halfway.
	err := await.Until(ctx, c.Timeout, func(context.Context) (done bool, _ error) {
		refusal = c.Conn.Write(ctx, call, landed)
		if time.Since(start) >= retryWindow(refusal) {
			return true, nil
		}
		c.Task.Progressf("trying again, since this may pass: %s", aws.Message(refusal))
		return false, nil
	})
	switch {
	case ctx.Err() != nil && err != nil:
		return fmt.Errorf("%w: %w", err, refusal)
	case retryWindow(refusal) > 0:
		return fmt.Errorf("%w\nThat can pass by itself, but did not in %s", refusal, time.Since(start).Round(time.Second))
	}
	return refusal
}
