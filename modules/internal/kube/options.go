package kube

import (
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

// Options are the connection options that the modules for a cluster share.
type Options struct {
	// The kubeconfig: a path, several paths in a list or joined with colons, or its content as a
	// mapping. Without it, `KUBECONFIG` is used, then `~/.kube/config`, then the pod's service account.
	//
	// On a local connection, paths are also looked up in `files/` and may be vaulted.
	Kubeconfig any `aliases:"kubeconfig_path" env:"K8S_AUTH_KUBECONFIG" option:"controller_file"`
	// The kubeconfig's context to use in place of its current one.
	Context string `aliases:"kube_context" env:"K8S_AUTH_CONTEXT,HELM_KUBECONTEXT" option:"local"`
	// The API server's URL, in place of the kubeconfig's.
	Host string `env:"K8S_AUTH_HOST,HELM_KUBEAPISERVER" option:"local"`
	// A bearer token for the API server, in place of the kubeconfig's credentials.
	APIKey string `name:"api_key" env:"K8S_AUTH_API_KEY,HELM_KUBETOKEN" option:"secret,local"`
	// A PEM file of the authorities that sign the API server's certificate.
	CACert string `name:"ca_cert" aliases:"ssl_ca_cert" env:"K8S_AUTH_SSL_CA_CERT,HELM_KUBECAFILE" option:"path"`
	// Whether to verify the API server's certificate.
	ValidateCerts bool `aliases:"verify_ssl" env:"K8S_AUTH_VERIFY_SSL" default:"true" option:"local"`
	// How long to wait for the answer to one request to the API server. A request that gets none is
	// tried three times.
	RequestTimeout time.Duration `default:"30s" validate:"gt=0" option:"local"`

	further *clientcmd.ConfigOverrides
}

// With returns a copy of the options that uses the given overrides in place of the helm program's environment
// variables.
func (o Options) With(further clientcmd.ConfigOverrides) Options {
	o.further = &further
	return o
}
