package aws

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"gantry.deploy/modules/internal/util/await"
)

// A RetryPolicy says how to retry a call that was throttled, met a server error or got no answer.
type RetryPolicy struct {
	Attempts int
	// Backoff returns the pause after a failed attempt, counted from 1.
	Backoff func(attempt int) time.Duration
}

func newRetryPolicy(retries Retries) RetryPolicy {
	policy := RetryPolicy{Attempts: await.Attempts, Backoff: await.Backoff}
	if retries.TotalMaxAttempts != nil {
		policy.Attempts = *retries.TotalMaxAttempts
	} else if retries.MaxAttempts != nil {
		policy.Attempts = *retries.MaxAttempts + 1
	}
	return policy
}

func (p RetryPolicy) retryer() aws.Retryer {
	return retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts = p.Attempts
		options.RateLimiter = ratelimit.None // The SDK's quota would cut the attempts short.
		options.Retryables = append([]retry.IsErrorRetryable{
			retry.IsErrorRetryableFunc(neverHeals), retry.IsErrorRetryableFunc(isRelayedThrottle),
		}, options.Retryables...)
		options.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return p.Backoff(attempt), nil
		})
	})
}

// neverHeals stops the SDK from retrying errors that a retry cannot cure. For ECS and CloudFormation,
// LimitExceededException is a quota on resources, not on the rate of calls.
func neverHeals(err error) aws.Ternary {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if badCertificate || Code(err) == "LimitExceededException" {
		return aws.FalseTernary
	}
	return aws.UnknownTernary
}

// isRelayedThrottle recognises the throttling that Application Auto Scaling meets when it calls CloudWatch.
// It has the code of a missing permission, so only the message tells. An unrecognised one is not retried.
func isRelayedThrottle(err error) aws.Ternary {
	if Code(err) == "FailedResourceAccessException" && strings.Contains(Message(err), "Rate exceeded") {
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

// Until is [await.Until] for a check that reads from AWS. An outage that outlasts a call's attempts
// does not end the wait, since what is waited for carries on regardless.
func (c *Conn) Until(ctx context.Context, timeout time.Duration, check func(context.Context) (done bool, err error)) error {
	var outage error
	err := await.Until(ctx, timeout, func(ctx context.Context) (bool, error) {
		done, err := check(ctx)
		outage = nil
		if IsOutage(err) {
			outage = err
			c.task.Progressf("still waiting, though AWS does not answer: %v", err)
			return false, nil
		}
		return done, err
	})
	if err != nil && outage != nil {
		return fmt.Errorf("%w while AWS did not answer: %w", err, outage)
	}
	return err
}

// IsOutage reports whether a call used up its attempts on throttling, server errors or no answer.
func IsOutage(err error) bool {
	_, exhausted := errors.AsType[*retry.MaxAttemptsError](err)
	return exhausted && !hasExpired(err)
}

// Write makes one call that changes something, and marks the task changed if the call took effect or may have.
//
// landed may be nil if the call is safe to repeat, by a client token or by nature. Otherwise Write calls landed
// after each attempt whose outcome is unknown, to ask whether it took effect. If it did not, the call is repeated.
// If it did, Write returns nil, and the caller takes the result from what landed has read.
func (c *Conn) Write(ctx context.Context, call func(context.Context) error, landed func(context.Context) (bool, error)) error {
	retryer := c.Retry.retryer()
	inDoubt := false
	for attempt := 1; ; attempt++ {
		err := call(context.WithValue(ctx, singleAttemptKey{}, true))
		if err == nil {
			c.task.MarkChanged()
			return nil
		}
		cause := err
		if single, ok := errors.AsType[singleAttemptError](err); ok {
			cause = single.error
		}
		inDoubt = inDoubt || mayHaveLanded(cause)
		again := retryer.IsErrorRetryable(cause) && attempt < c.Retry.Attempts
		if again {
			// The pause comes before the read, which may lag behind the write.
			again = await.Sleep(ctx, c.Retry.Backoff(attempt)) == nil
		}
		if inDoubt && landed != nil {
			happened, readErr := landed(ctx)
			switch {
			case readErr != nil:
				again, err = false, errors.Join(err, readErr)
			case happened:
				c.task.MarkChanged()
				return nil
			case !again:
				return err
			}
		}
		if !again && inDoubt {
			c.task.MarkChanged()
			return fmt.Errorf("%w\nAWS may have carried the call out; run the task again to find out", err)
		}
		if !again {
			return err
		}
	}
}

// mayHaveLanded reports whether a call that failed with err could have taken effect all the same.
func mayHaveLanded(err error) bool {
	if _, unsent := errors.AsType[unreviewedError](err); unsent || lacksCredentials(err) {
		return false
	}
	if _, ok := errors.AsType[smithy.InvalidParamsError](err); ok {
		return false
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return false
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return false
	}
	status := httpStatus(err)
	return status < http.StatusBadRequest || status >= http.StatusInternalServerError
}

type singleAttemptKey struct{}

type singleAttemptError struct{ error }

func (e singleAttemptError) Unwrap() error      { return e.error }
func (singleAttemptError) RetryableError() bool { return false }

// leaveRetriesToWrite stops the SDK from repeating a call that [Conn.Write] makes.
func leaveRetriesToWrite(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("LeaveRetriesToWrite", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleFinalize(ctx, in)
		if err != nil && ctx.Value(singleAttemptKey{}) != nil {
			err = singleAttemptError{err}
		}
		return out, metadata, err
	}), "Retry", middleware.After)
}
