package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"gantry.deploy/modules/internal/util/await"
)

const (
	// fewAttempts is for a request that costs a whole timeout each time, or whose credentials expired.
	fewAttempts       = 3
	longestRetryAfter = 30 * time.Second
)

var (
	errNoAnswer    = errors.New("no answer from the API server")
	webhookFailure = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
)

// retry calls try until it succeeds, or fails in a way that another attempt would not mend.
func (c *Connection) retry(ctx context.Context, try func() error) error {
	few := 0
	for attempt := 1; ; attempt++ {
		err := try()
		expired := apierrors.IsUnauthorized(err) && c.admitted.Load()
		hopeless := DownWebhook(err) != "" && ctx.Value(noWebhookRetries{}) != nil
		if err == nil || ctx.Err() != nil || hopeless || !expired && !c.IsTransient(err) {
			return err
		}
		if expired || errors.Is(err, errNoAnswer) {
			few++
		}
		if attempt == await.Attempts || few == fewAttempts {
			return fmt.Errorf("%w (tried %d times)", err, attempt)
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		if await.Sleep(ctx, max(await.Backoff(attempt), min(time.Duration(seconds)*time.Second, longestRetryAfter))) != nil {
			return err
		}
		if expired {
			c.renewCredentials()
		}
	}
}

// renewCredentials reads the kubeconfig and its token file again, since they may have been rewritten.
// The new connection also presents the certificate that a login program gives next.
func (c *Connection) renewCredentials() {
	config, _, err := c.options.restConfig(c.task)
	if err != nil {
		return
	}
	if server, renewed, err := c.dial(config); err == nil && serverURL(server) == c.server {
		c.http.Store(renewed)
	}
}

// IsTransient reports whether a request failed because the server is overloaded or out of reach.
// Until the server has answered once, a refused connection means a wrong address.
func (c *Connection) IsTransient(err error) bool {
	if code := statusCode(err); code != 0 {
		return !IsMisfit(err) && (code == http.StatusTooManyRequests || code >= 500 && code != http.StatusNotImplemented)
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return errors.Is(err, errNoAnswer) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || isNetwork && c.reached.Load()
}

// IsMisfit reports whether a server-side apply does not fit its kind's schema, which the server calls an error of its own.
func IsMisfit(err error) bool {
	return statusCode(err) == http.StatusInternalServerError && strings.Contains(err.Error(), "failed to create typed patch object")
}

// Reason returns the HTTP status behind err in words, or "" if the server gave none.
func Reason(err error) string { return http.StatusText(statusCode(err)) }

// statusCode returns the HTTP status behind err, or 0 if the server gave none.
func statusCode(err error) int {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(refusal.ErrStatus.Code)
	}
	return 0
}

// DownWebhook returns the name of the admission webhook that the server could not call, or "".
func DownWebhook(err error) string {
	if err == nil {
		return ""
	}
	if match := webhookFailure.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}

type noWebhookRetries struct{}

// WithoutWebhookRetries has a write fail at once if an admission webhook is down. It is for a caller
// that can do more about it than wait.
func WithoutWebhookRetries(ctx context.Context) context.Context {
	return context.WithValue(ctx, noWebhookRetries{}, true)
}
