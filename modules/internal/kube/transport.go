package kube

import (
	"encoding/json"
	"net/http"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"gantry.deploy/moduleutil"
)

// transports holds the connections that this process's earlier tasks have opened, by [transportKey].
var transports sync.Map

// transportFor is [rest.TransportFor] with a [login]. isReused tells that it starts with the credentials of an earlier task.
func transportFor(task *moduleutil.Task, config *rest.Config) (_ http.RoundTripper, isReused bool, err error) {
	if config.AuthProvider != nil {
		task.RetireProcess() // client-go would give this user's token to any later one of the same issuer and client.
	}
	plain := rest.CopyConfig(config)
	plain.ExecProvider = nil
	// client-go would take two files of one path for the same certificate, whatever they hold by then.
	if err := rest.LoadTLSFiles(plain); err != nil {
		return nil, false, err
	}
	settings, err := plain.TransportConfig()
	if err != nil {
		return nil, false, err
	}
	// As with kubectl, credentials that are given outright win over the program.
	if config.ExecProvider != nil && !settings.HasTokenAuth() && !settings.HasBasicAuth() && !settings.HasCertAuth() {
		l, err := newLogin(task, config)
		if err != nil {
			return nil, false, err
		}
		settings.Wrap(func(next http.RoundTripper) http.RoundTripper { return loginTransport{l, next} })
		cached := l.cached()
		isReused = cached != nil
		if !isReused || cached.ClientKeyData != "" {
			// The connection itself may log in, so it is this task's alone.
			settings.TLS.GetCertHolder = &transport.GetCertHolder{GetCert: l.certificate}
			roundTripper, err := transport.New(settings)
			return roundTripper, isReused, err
		}
	}
	roundTripper, err := sharedTransport(settings)
	return roundTripper, isReused, err
}

// sharedTransport uses the connections of an earlier task with the same TLS settings and proxy. Tokens, passwords and
// impersonation are added to each request, so they stay this task's own.
func sharedTransport(settings *transport.Config) (http.RoundTripper, error) {
	key := transportKey(settings)
	shared, isKnown := transports.Load(key)
	if !isKnown {
		made, err := transport.New(&transport.Config{TLS: settings.TLS, Proxy: settings.Proxy, DisableCompression: settings.DisableCompression})
		if err != nil {
			return nil, err
		}
		shared, _ = transports.LoadOrStore(key, made)
	}
	return transport.HTTPWrappersForConfig(settings, shared.(http.RoundTripper))
}

func transportKey(settings *transport.Config) string {
	proxy := "that of the environment"
	if settings.Proxy != nil {
		proxy = ""
		if address, _ := settings.Proxy(nil); address != nil { // It is one URL for all requests.
			proxy = address.String()
		}
	}
	tls := settings.TLS
	key, _ := json.Marshal([]any{tls.CAData, tls.CertData, tls.KeyData, tls.Insecure, tls.ServerName, tls.NextProtos, proxy, settings.DisableCompression})
	return string(key)
}
