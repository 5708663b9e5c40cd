package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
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

var errNoAnswer = errors.New("no answer from the API server")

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
		interrupted := await.Sleep(ctx, max(await.Backoff(attempt), min(time.Duration(seconds)*time.Second, longestRetryAfter)))
		if interrupted != nil {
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
	server, renewed, err := c.dial(config)
	if err == nil && serverURL(server) == c.server {
		c.http.Store(renewed)
	}
}

// IsTransient reports whether a request failed because the server is overloaded or out of reach.
// Until the server has answered once, a refused connection means a wrong address. Go's HTTP/2 errors have no
// exported types, so utilnet knows them by their text. One that it does not recognise is not retried.
func (c *Connection) IsTransient(err error) bool {
	if code := statusCode(err); code != 0 {
		return !IsMisfit(err) && (code == http.StatusTooManyRequests || code >= 500 && code != http.StatusNotImplemented)
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return errors.Is(err, errNoAnswer) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || isNetwork && c.reached.Load()
}

type noWebhookRetries struct{}

// WithoutWebhookRetries returns a context in which a write fails at once if an admission webhook is down. It
// is for a caller that can repair or remove the webhook, and for dry runs.
func WithoutWebhookRetries(ctx context.Context) context.Context {
	return context.WithValue(ctx, noWebhookRetries{}, true)
}
