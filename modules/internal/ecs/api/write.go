package api

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/util/await"
)

// propagationTimeout is how long a new role or listener may take to be known all over AWS.
const propagationTimeout = 2 * time.Minute

// transientMessages are in the refusals that pass once AWS knows of something that was just made.
// Their codes are those of any bad request, so only the words tell them apart.
var transientMessages = []string{
	"does not have an associated load balancer",
	"verify that the ecs service role being passed has the proper permissions",
	"unable to assume",
	"ecs service doesn't exist",
	"no scalable target registered",
}

// isBusy reports whether a resource refused a write because it is still taking in the one before.
func isBusy(err error) bool {
	return slices.Contains([]string{"UpdateInProgressException", "ConcurrentUpdateException"}, aws.Code(err))
}

func isTransient(err error) bool {
	message := strings.ToLower(aws.Message(err))
	return isBusy(err) || !aws.IsDenied(err) &&
		slices.ContainsFunc(transientMessages, func(words string) bool { return strings.Contains(message, words) })
}

// Write is [aws.Conn.Write] that also sits out the refusals which pass by themselves. The same words
// may stand for a real mistake, so it gives them two minutes, or the task's timeout if that is less.
func (c *Client) Write(ctx context.Context, call func(context.Context) error, landed func(context.Context) (bool, error)) error {
	var refusal error
	start := time.Now()
	// The write gets ctx itself, so that the deadline cannot cut it off halfway.
	err := await.Until(ctx, c.Timeout, func(context.Context) (done bool, _ error) {
		if refusal = c.Conn.Write(ctx, call, landed); !isTransient(refusal) {
			return true, nil
		}
		c.Task.Progressf("trying again, since this may pass: %s", aws.Message(refusal))
		return !isBusy(refusal) && time.Since(start) >= propagationTimeout, nil
	})
	switch {
	case ctx.Err() != nil && err != nil:
		return fmt.Errorf("%w: %w", err, refusal)
	case isTransient(refusal):
		return fmt.Errorf("%w\nThat can pass by itself, but did not in %s", refusal, time.Since(start).Round(time.Second))
	}
	return refusal
}
