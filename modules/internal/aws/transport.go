package aws

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/textfile"
	"gantry.deploy/moduleutil"
)

const (
	defaultConnectTimeout = 10 * time.Second
	defaultReadTimeout    = time.Minute
	maxCABundleBytes      = 16 << 20
	maxReplyBytes         = 32 << 20
)

// clientSettings is all that sets one HTTP client apart from another. Credentials are no part of it, since they only sign
// each request.
type clientSettings struct {
	// bundle holds the PEM certificates of the authorities, if hasBundle. Otherwise they are those of the system.
	bundle                      string
	hasBundle, validatesCerts   bool
	connectTimeout, readTimeout time.Duration
}

// clients holds those of this process's earlier tasks, with their open connections, by their [clientSettings].
var clients sync.Map

func newHTTPClient(options Options) (*awshttp.BuildableClient, error) {
	settings := clientSettings{
		hasBundle: options.AWSCABundle != "", validatesCerts: options.ValidateCerts, readTimeout: options.readTimeout(),
		connectTimeout: await.Seconds(options.AWSConfig.ConnectTimeout, defaultConnectTimeout),
	}
	if settings.hasBundle {
		bundle, err := textfile.Read(options.AWSCABundle, maxCABundleBytes)
		if err != nil {
			return nil, fmt.Errorf("aws_ca_bundle: %w", err)
		}
		settings.bundle = string(bundle)
	}
	client, isKnown := clients.Load(settings)
	if !isKnown {
		built, isUsable := settings.build()
		if !isUsable {
			return nil, fmt.Errorf("aws_ca_bundle: %s holds no PEM certificate", options.AWSCABundle)
		}
		client, _ = clients.LoadOrStore(settings, built)
	}
	return client.(*awshttp.BuildableClient), nil
}

// build fails for a bundle without a certificate.
func (s clientSettings) build() (_ *awshttp.BuildableClient, isUsable bool) {
	var authorities *x509.CertPool
	isUsable = true
	if s.hasBundle {
		authorities = x509.NewCertPool()
		isUsable = authorities.AppendCertsFromPEM([]byte(s.bundle))
	}
	return awshttp.NewBuildableClient().
		WithReadTimeout(s.readTimeout).
		WithDialerOptions(func(dialer *net.Dialer) { dialer.Timeout = s.connectTimeout }).
		WithTransportOptions(func(transport *http.Transport) {
			transport.TLSClientConfig.RootCAs = authorities
			transport.TLSClientConfig.InsecureSkipVerify = !s.validatesCerts
			transport.ResponseHeaderTimeout = s.readTimeout
		}), isUsable
}

func (o Options) readTimeout() time.Duration {
	return await.Seconds(o.AWSConfig.ReadTimeout, defaultReadTimeout)
}

// withProxies returns a client that uses the proxies in place of those that the environment names,
// except for calls that are marked by [markLocalCalls].
func withProxies(client *awshttp.BuildableClient, proxies map[string]*url.URL) *awshttp.BuildableClient {
	if len(proxies) == 0 {
		return client
	}
	return client.WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy = func(request *http.Request) (*url.URL, error) {
			if request.Context().Value(localCallKey{}) != nil {
				return http.ProxyFromEnvironment(request)
			}
			return proxies[request.URL.Scheme], nil
		}
	})
}

type localCallKey struct{}

// markLocalCalls marks the calls for an instance's metadata. Sent through a proxy, they would get
// the credentials of the proxy's own machine.
func markLocalCalls(stack *middleware.Stack) error {
	if !isForInstanceMetadata(stack) {
		return nil
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("MarkLocalCalls", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		return next.HandleFinalize(context.WithValue(ctx, localCallKey{}, true), in)
	}), middleware.Before)
}

// boundReplies limits the time and the size of each reply's body. The SDK's own timeout starts anew
// with every byte, so a server that drips them would hold the task for ever.
func boundReplies(timeout time.Duration) func(*middleware.Stack) error {
	bound := middleware.DeserializeMiddlewareFunc("BoundReplies", func(
		ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
	) (middleware.DeserializeOutput, middleware.Metadata, error) {
		attempt, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		out, metadata, err := next.HandleDeserialize(attempt, in)
		if err != nil {
			return out, metadata, err
		}
		defer time.AfterFunc(timeout, func() { cancel(fmt.Errorf("timed out: the reply did not end within %s", timeout)) }).Stop()
		reply := out.RawResponse.(*smithyhttp.Response)
		body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
		_ = reply.Body.Close()
		reply.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case err != nil && ctx.Err() != nil:
			err = &smithy.CanceledError{Err: err}
		case err != nil:
			err = &smithyhttp.RequestSendError{Err: err}
		case len(body) > maxReplyBytes:
			err = fmt.Errorf("the reply is longer than the limit of %d MiB", maxReplyBytes>>20)
		}
		return out, metadata, err
	})
	return func(stack *middleware.Stack) error { return stack.Deserialize.Add(bound, middleware.After) }
}

// plainBodies is an HTTP client that hides the WriteTo method of request bodies. The SDK closes a body when the
// reply begins, and its WriteTo then returns io.EOF. On a quick reply, that makes net/http drop the connection.
type plainBodies struct{ client aws.HTTPClient }

func (p plainBodies) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return p.client.Do(request)
}

func parseProxies(task *moduleutil.Task, addresses map[string]string) (map[string]*url.URL, error) {
	proxies := map[string]*url.URL{}
	for scheme, address := range addresses {
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		proxy, err := url.Parse(address)
		if err != nil || scheme != "http" && scheme != "https" {
			return nil, fmt.Errorf("aws_config.proxies.%s: the key must be http or https, and the value a URL", scheme)
		}
		password, _ := proxy.User.Password()
		task.Secret(password)
		proxies[scheme] = proxy
	}
	return proxies, nil
}
