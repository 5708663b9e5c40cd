package aws

import (
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/textfile"
	"gantry.deploy/moduleutil"
)

const (
	defaultConnectTimeout = 10 * time.Second
	defaultReadTimeout    = time.Minute
	maxCABundleBytes      = 16 << 20
)

func newHTTPClient(task *moduleutil.Task, options Options) (*awshttp.BuildableClient, error) {
	authorities, err := readAuthorities(options.AWSCABundle)
	if err != nil {
		return nil, fmt.Errorf("aws_ca_bundle: %w", err)
	}
	proxies, err := parseProxies(task, options.AWSConfig.Proxies)
	if err != nil {
		return nil, err
	}
	return awshttp.NewBuildableClient().
		WithReadTimeout(await.Seconds(options.AWSConfig.ReadTimeout, defaultReadTimeout)).
		WithDialerOptions(func(dialer *net.Dialer) {
			dialer.Timeout = await.Seconds(options.AWSConfig.ConnectTimeout, defaultConnectTimeout)
		}).
		WithTransportOptions(func(transport *http.Transport) {
			transport.TLSClientConfig.RootCAs = authorities
			transport.TLSClientConfig.InsecureSkipVerify = !options.ValidateCerts
			if len(proxies) > 0 {
				transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxies[request.URL.Scheme], nil }
			}
		}), nil
}

// plainBodies hides the WriteTo method of request bodies. The SDK closes a body when the reply begins,
// and its WriteTo then returns io.EOF, on which net/http drops the connection under a quick reply.
type plainBodies struct{ client aws.HTTPClient }

func (p plainBodies) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return p.client.Do(request)
}

// readAuthorities returns nil, which stands for the system's, if there is no path.
func readAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	bundle, err := textfile.Read(path, maxCABundleBytes)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return authorities, nil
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
