package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

const (
	// concurrency is how many requests run at once. The server's own flow control does the rest.
	concurrency = 16
	// silentAttempts is how often a request is tried that costs a whole timeout each time.
	silentAttempts    = 3
	longestRetryAfter = 30 * time.Second
)

var errNoAnswer = errors.New("no answer from the API server")

// A Client calls one cluster's API server for one task, and marks the task changed when it writes.
type Client struct {
	task    *moduleutil.Task
	manager string
	server  string
	http    *http.Client
	timeout time.Duration
	// reached is set by the first answer. Until then, a refused connection means a wrong address.
	reached atomic.Bool
	kinds   kindCache
}

// Connect returns a client that writes under the name of the field manager. It makes no request.
func Connect(task *moduleutil.Task, options Options, manager string) (*Client, error) {
	config, err := options.restConfig(task)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "gantry.deploy"
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the API server's address: %w", err)
	}
	if password, has := server.User.Password(); has {
		task.Secret(password)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return &Client{
		task: task, manager: manager, server: strings.TrimSuffix(server.String(), "/"), timeout: options.RequestTimeout,
		// The transport would add the credentials wherever a redirect led.
		http: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
			return http.ErrUseLastResponse
		}},
	}, nil
}

// Server returns the API server's URL.
func (c *Client) Server() string { return c.server }

type request struct {
	method, path string
	query        url.Values
	accept       string
	contentType  string
	body         []byte
	// lasts is how long the server is asked to keep the answer open.
	lasts time.Duration
}

type answer struct {
	header http.Header
	body   []byte
}

// call makes a request that is safe to repeat.
func (c *Client) call(ctx context.Context, r request) (got answer, err error) {
	err = c.retry(ctx, func() error {
		got, err = c.attempt(ctx, r)
		return err
	})
	return got, err
}

// retry calls try until it succeeds, or fails in a way that another attempt would not mend.
func (c *Client) retry(ctx context.Context, try func() error) error {
	silences := 0
	for attempt := 1; ; attempt++ {
		err := try()
		if err == nil || ctx.Err() != nil || !c.isTransient(err) {
			return err
		}
		if errors.Is(err, errNoAnswer) {
			silences++
		}
		if attempt == await.Attempts || silences == silentAttempts {
			return fmt.Errorf("%w (tried %d times)", err, attempt)
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		if await.Sleep(ctx, max(await.Backoff(attempt), min(time.Duration(seconds)*time.Second, longestRetryAfter))) != nil {
			return err
		}
	}
}

func (c *Client) isTransient(err error) bool {
	if code := statusCode(err); code != 0 {
		return code == http.StatusTooManyRequests || code >= 500 && code != http.StatusNotImplemented
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return errors.Is(err, errNoAnswer) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || isNetwork && c.reached.Load()
}

// statusCode returns the HTTP status behind err, or 0 if the server gave none.
func statusCode(err error) int {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(refusal.ErrStatus.Code)
	}
	return 0
}

// attempt makes a request once, within the timeout.
func (c *Client) attempt(ctx context.Context, r request) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout+r.lasts, fmt.Errorf("%w %s within %s", errNoAnswer, c.server, c.timeout))
	defer cancel()
	type outcome struct {
		answer
		err error
	}
	// A credential plugin runs inside the transport and heeds no context, so it must be left behind.
	done := make(chan outcome, 1)
	go func() {
		got, err := c.exchange(ctx, r)
		done <- outcome{got, err}
	}()
	select {
	case end := <-done:
		if end.err == nil || ctx.Err() == nil {
			return end.answer, end.err
		}
	case <-ctx.Done():
	}
	return answer{}, context.Cause(ctx)
}

func (c *Client) exchange(ctx context.Context, r request) (answer, error) {
	address := c.server + r.path
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return answer{}, err
	}
	outgoing.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.body != nil {
		outgoing.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	c.reached.Store(true)
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, fmt.Errorf("the connection to the API server broke: %w", err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return answer{}, refusal(r.method, response, body)
	}
	if r.method != http.MethodGet {
		warnings, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning"))
		for _, warning := range warnings {
			c.task.Warnf("The API server warns: %s", warning.Text)
		}
	}
	return answer{response.Header, body}, nil
}

func refusal(method string, response *http.Response, body []byte) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		status = apierrors.NewGenericServerResponse(response.StatusCode, method, schema.GroupResource{}, "",
			response.Status, retryAfter, false).ErrStatus
	}
	status.Code = int32(response.StatusCode)
	if response.StatusCode == http.StatusUnauthorized {
		status.Message += ": the API server does not accept the credentials; check the kubeconfig or api_key"
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// borrowed lets client-go's own clients read through a Client, with its deadlines and retries.
type borrowed struct {
	ctx    context.Context
	client *Client
}

// borrowedHost is never called: only the path and query of their requests are used.
const borrowedHost = "kubernetes"

func (c *Client) lend(ctx context.Context) (*rest.Config, *http.Client) {
	const unlimited = -1
	return &rest.Config{Host: borrowedHost, QPS: unlimited}, &http.Client{Transport: borrowed{ctx, c}}
}

func (b borrowed) RoundTrip(r *http.Request) (*http.Response, error) {
	query := r.URL.Query()
	query.Del("timeout")
	got, err := b.client.call(b.ctx, request{
		method: http.MethodGet, path: r.URL.EscapedPath(), query: query, accept: r.Header.Get("Accept"),
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: got.header, Body: io.NopCloser(bytes.NewReader(got.body)), Request: r,
	}, nil
}
