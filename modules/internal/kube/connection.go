package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"gantry.deploy/moduleutil"
)

// Concurrency is how many requests run at once. The server's own flow control does the rest.
const Concurrency = 32

const maxAnswerBytes = 256 << 20

// A Connection sends one task's requests to one API server, and retries them. It refuses a write whose
// context does not pass [moduleutil.CheckWrite]. It is a [moduleutil.Site].
type Connection struct {
	task    *moduleutil.Task
	options Options
	server  string
	// address is server without the login that it may hold.
	address string
	// authority identifies the cluster's CA. It is empty where the kubeconfig names none.
	authority string
	// context is the name of the kubeconfig's context, if one is used.
	context string
	// user is a hash of the login.
	user string
	http atomic.Pointer[http.Client]
	// reached is set by the first answer, and admitted by the first that is not 401.
	reached, admitted atomic.Bool
	// flowSchema is the UID that the latest answer gave in [flowSchemaHeader].
	flowSchema atomic.Pointer[string]
	// readAhead maps an object's path to the outcome of a read that nobody has used yet. A write empties it.
	readAhead sync.Map

	identifying sync.Mutex
	identity    *moduleutil.Target
}

func newConnection(task *moduleutil.Task, options Options) (*Connection, error) {
	config, context, err := options.restConfig(task)
	if err != nil {
		return nil, err
	}
	c := &Connection{task: task, options: options, authority: authorityOf(config), context: context, user: userOf(config)}
	server, httpClient, err := c.dial(config)
	if err != nil {
		return nil, err
	}
	c.server = serverURL(server)
	server.User = nil
	c.address = serverURL(server)
	c.http.Store(httpClient)
	return c, nil
}

func (c *Connection) dial(config *rest.Config) (*url.URL, *http.Client, error) {
	config.UserAgent = "gantry.deploy"
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use the API server's address: %w", err)
	}
	if password, has := server.User.Password(); has {
		c.task.Secret(password)
	}
	transport, isReused, err := transportFor(c.task, config)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	if isReused { // They were admitted for an earlier task, so a refusal means that they have expired.
		c.admitted.Store(true)
	}
	// The transport would add the credentials wherever a redirect led.
	return server, &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}, nil
}

func serverURL(server *url.URL) string { return strings.TrimSuffix(server.String(), "/") }

// Task returns the task that the connection works for.
func (c *Connection) Task() *moduleutil.Task { return c.task }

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

type outcome struct {
	answer
	err error
}

// get reads one object, or takes the answer that was read ahead for it.
func (c *Connection) get(ctx context.Context, path string) (answer, error) {
	if ahead, isRead := c.readAhead.LoadAndDelete(path); isRead {
		return ahead.(outcome).answer, ahead.(outcome).err
	}
	return c.call(ctx, request{method: http.MethodGet, path: path})
}

// call makes a request that is safe to repeat.
func (c *Connection) call(ctx context.Context, r request) (got answer, err error) {
	err = c.retry(ctx, func() error {
		got, err = c.attempt(ctx, r)
		return err
	})
	return got, err
}

// attempt makes a request once, within the timeout.
func (c *Connection) attempt(ctx context.Context, r request) (answer, error) {
	if r.method != http.MethodGet && !r.query.Has("dryRun") {
		if err := moduleutil.CheckWrite(ctx, r.method); err != nil {
			return answer{}, err
		}
		c.readAhead.Clear()
	}
	timeout := c.options.RequestTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout+r.lasts, fmt.Errorf("%w %s within %s", errNoAnswer, c.address, timeout))
	defer cancel()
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

func (c *Connection) exchange(ctx context.Context, r request) (answer, error) {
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
	response, err := c.http.Load().Do(outgoing)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	c.reached.Store(true)
	c.flowSchema.Store(new(response.Header.Get(flowSchemaHeader)))
	if response.StatusCode != http.StatusUnauthorized {
		c.admitted.Store(true)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if len(body) > maxAnswerBytes {
		return answer{}, fmt.Errorf("the API server's answer is larger than the limit of %d bytes", maxAnswerBytes)
	}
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
	err := json.Unmarshal(body, &status)
	if err != nil || status.Kind != "Status" {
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
