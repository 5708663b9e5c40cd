package sources

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"gantry.deploy/modules/internal/util/await"
)

const (
	// downloadTimeout is the helm program's.
	downloadTimeout = 2 * time.Minute
	maxArchiveBytes = 100 << 20
	maxRedirects    = 10
	// Some repositories answer by the user agent.
	userAgent = "Helm/3 gantry.deploy"
)

// A remote holds the address, credentials and headers for requests to a repository or registry.
type remote struct {
	Repository
	headers map[string]string
}

// A statusError is the error for an HTTP response with a status other than 200.
type statusError struct{ code int }

func (e statusError) Error() string {
	text := fmt.Sprintf("%d %s", e.code, http.StatusText(e.code))
	if e.code == http.StatusUnauthorized || e.code == http.StatusForbidden {
		text += "; check the repository's user name and password"
	}
	return text
}

func isTransient(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status.code == http.StatusTooManyRequests || status.code >= 500 && status.code != http.StatusNotImplemented
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

func (r remote) client() (*http.Client, error) {
	config := &tls.Config{InsecureSkipVerify: r.Insecure}
	if r.CAFile != "" {
		authorities, err := os.ReadFile(r.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", r.CAFile)
		}
	}
	if r.CertFile != "" && r.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(r.CertFile, r.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return &http.Client{
		Timeout:       downloadTimeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: downloadTimeout},
		CheckRedirect: r.checkRedirect,
	}, nil
}

// checkRedirect is stricter than Go, which lets credentials follow to another port or a subdomain.
func (r remote) checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	next.Header.Del("Referer")
	if !sameOrigin(next.URL, via[0].URL) {
		next.Header.Del("Authorization")
		for name := range r.headers {
			next.Header.Del(name)
		}
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// get hands the content at address to consume, again if the server or the connection fails.
func (r remote) get(ctx context.Context, address string, consume func(io.Reader) error) error {
	target, err := url.Parse(address)
	if err != nil {
		return err
	}
	try := func() error { return r.getOnce(ctx, target, consume) }
	if target.Scheme != "http" && target.Scheme != "https" {
		try = func() error { return r.getByPlugin(ctx, target, consume) }
	}
	err = await.Retry(ctx, isTransient, try)
	if err == nil {
		return nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok { // It repeats the URL, perhaps a signed one.
		err = wrapped.Err
	}
	return fmt.Errorf("%s://%s%s: %w", target.Scheme, target.Host, target.Path, err)
}

func (r remote) getOnce(ctx context.Context, target *url.URL, consume func(io.Reader) error) error {
	client, err := r.client()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", userAgent)
	if !strings.HasSuffix(target.Path, ".yaml") {
		request.Header.Set("Accept-Encoding", "identity") // Or an archive served as gzip would be unpacked.
	}
	if home, err := url.Parse(r.URL); r.PassCredentials || err == nil && sameOrigin(home, target) {
		if r.Username != "" {
			request.SetBasicAuth(r.Username, r.Password)
		}
		for name, value := range r.headers {
			request.Header.Set(name, value)
		}
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusError{response.StatusCode}
	}
	return consume(response.Body)
}

// chart downloads an archive each time, since a version may be published anew.
func (r remote) chart(ctx context.Context, address string) (archive, error) {
	content, err := r.read(ctx, address, maxArchiveBytes)
	return archive{content, r, address}, err
}

func (r remote) read(ctx context.Context, address string, limit int64) (data []byte, err error) {
	err = r.get(ctx, address, func(content io.Reader) (err error) {
		data, err = io.ReadAll(bounded(content, limit))
		return err
	})
	return data, err
}

// bounded returns a reader that fails after limit bytes, where io.LimitReader would just end.
func bounded(content io.Reader, limit int64) io.Reader {
	return &boundedReader{content: content, limit: limit}
}

type boundedReader struct {
	content     io.Reader
	read, limit int64
}

func (b *boundedReader) Read(into []byte) (int, error) {
	n, err := b.content.Read(into)
	b.read += int64(n)
	if b.read > b.limit {
		return 0, fmt.Errorf("larger than the limit of %d bytes", b.limit)
	}
	return n, err
}
