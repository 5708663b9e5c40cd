// Package access holds the options by which all k8s* modules reach a cluster.
package access

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Manager is the field manager of all writes but a server-side apply, which names its own.
const Manager = "gantry.deploy"

// Connection holds the connection options of kubernetes.core's k8s modules. Unlike those of its Helm
// modules, they heed no HELM_ variable, which could send a task to another cluster.
type Connection struct {
	// The kubeconfig: a path, several paths in a list or joined with colons, or its content as a
	// mapping. Without it, `KUBECONFIG` is used, then `~/.kube/config`, then the pod's service account.
	//
	// On a local connection, paths are also looked up in `files/` and may be vaulted.
	Kubeconfig any `env:"K8S_AUTH_KUBECONFIG" option:"controller_file"`
	// The kubeconfig's context to use in place of its current one.
	Context string `env:"K8S_AUTH_CONTEXT" option:"local"`
	// The API server's URL, in place of the kubeconfig's.
	Host string `env:"K8S_AUTH_HOST" option:"local"`
	// A bearer token for the API server, in place of the kubeconfig's credentials.
	APIKey string `name:"api_key" env:"K8S_AUTH_API_KEY" option:"secret,local"`
	// A user name for HTTP basic authentication.
	Username string `env:"K8S_AUTH_USERNAME" option:"local"`
	// That user's password.
	Password string `env:"K8S_AUTH_PASSWORD" option:"secret,local"`
	// A PEM file of the client's certificate.
	ClientCert string `aliases:"cert_file" env:"K8S_AUTH_CERT_FILE,K8S_AUTH_CLIENT_CERT" option:"path"`
	// A PEM file of that certificate's key.
	ClientKey string `aliases:"key_file" env:"K8S_AUTH_KEY_FILE,K8S_AUTH_CLIENT_KEY" option:"path"`
	// A PEM file of the authorities that sign the API server's certificate.
	CACert string `name:"ca_cert" aliases:"ssl_ca_cert" env:"K8S_AUTH_SSL_CA_CERT,K8S_AUTH_CA_CERT" option:"path"`
	// Whether to verify the API server's certificate.
	ValidateCerts bool `aliases:"verify_ssl" env:"K8S_AUTH_VERIFY_SSL,K8S_AUTH_VALIDATE_CERTS" default:"true" option:"local"`
	// A user to act as.
	ImpersonateUser string `env:"K8S_AUTH_IMPERSONATE_USER" option:"local"`
	// The groups of that user.
	ImpersonateGroups []string `env:"K8S_AUTH_IMPERSONATE_GROUPS" option:"local"`
	// The URL of an HTTP proxy, with a login if it needs one. Without it, `HTTPS_PROXY` and `NO_PROXY` apply.
	Proxy string `env:"K8S_AUTH_PROXY" option:"secret,local"`
	// How long to wait for the answer to one request to the API server.
	RequestTimeout time.Duration `default:"30s" validate:"gt=0" option:"local"`
	// Has no effect: a token that an OIDC provider refreshes is always saved.
	PersistConfig bool `option:"local"`
	// Not supported. Set `HTTPS_PROXY` and `NO_PROXY` in the task's environment.
	NoProxy string `env:"K8S_AUTH_NO_PROXY"`
	// Not supported. Put the login in the URL of `proxy`.
	ProxyHeaders map[string]any `option:"secret"`
}

// Connect returns a client that writes as [Manager]. It makes no request.
func (c Connection) Connect(task *moduleutil.Task) (*kube.Client, error) {
	return c.ConnectAs(task, Manager)
}

// ConnectAs is [Connection.Connect] for another field manager.
func (c Connection) ConnectAs(task *moduleutil.Task, manager string) (*kube.Client, error) {
	switch {
	case c.NoProxy != "":
		return nil, errors.New("no_proxy is not supported: set HTTPS_PROXY and NO_PROXY in the task's environment")
	case len(c.ProxyHeaders) > 0:
		return nil, errors.New("proxy_headers is not supported: put the login in the URL of proxy")
	}
	err := cmp.Or(
		moduleutil.RequireKnown("username", c.Username), moduleutil.RequireKnown("password", c.Password),
		moduleutil.RequireKnownPath("client_cert", c.ClientCert), moduleutil.RequireKnownPath("client_key", c.ClientKey),
		moduleutil.RequireKnown("impersonate_user", c.ImpersonateUser), moduleutil.RequireKnown("impersonate_groups", c.ImpersonateGroups),
		moduleutil.RequireKnown("proxy", c.Proxy),
	)
	if err != nil {
		return nil, err
	}
	options := kube.Options{
		Kubeconfig: c.Kubeconfig, Context: c.Context, Host: c.Host, APIKey: c.APIKey, CACert: c.CACert,
		ValidateCerts: c.ValidateCerts, RequestTimeout: c.RequestTimeout,
	}
	return kube.Connect(task, options.With(clientcmd.ConfigOverrides{
		ClusterInfo: api.Cluster{ProxyURL: c.Proxy},
		AuthInfo: api.AuthInfo{
			Username: c.Username, Password: c.Password, ClientCertificate: c.ClientCert, ClientKey: c.ClientKey,
			Impersonate: c.ImpersonateUser, ImpersonateGroups: c.ImpersonateGroups,
		},
	}), manager)
}

// Place identifies the cluster that the options lead to. If the cluster does not answer soon, it returns only
// what the kubeconfig says of it.
func (c Connection) Place(ctx context.Context, task *moduleutil.Task) moduleutil.Target {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := c.Connect(task)
	if err != nil {
		return moduleutil.Target{}
	}
	place, _ := client.Connection.Identify(ctx) // A cluster that does not answer still has its address.
	return place
}
