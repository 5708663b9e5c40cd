package kube

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"gantry.deploy/moduleutil"
)

func TestTasksShareAConnectionAndKeepTheirOwnLoginAndTrust(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.RemoteAddr+"|"+r.Header.Get("Authorization")+r.Header.Get("Impersonate-User"))
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.crt")
	trust := func(content []byte) {
		if err := os.WriteFile(authority, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	get := func(config rest.Config) (connection, login string, err error) {
		config.Host, config.CAFile = server.URL, authority
		roundTripper, _, err := transportFor(&moduleutil.Task{}, &config)
		if err != nil {
			return "", "", err
		}
		reply, err := (&http.Client{Transport: roundTripper}).Get(server.URL)
		if err != nil {
			return "", "", err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		connection, login, _ = strings.Cut(string(body), "|")
		return connection, login, err
	}

	trust(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	first, _, _ := get(rest.Config{BearerToken: "first"})
	for want, config := range map[string]rest.Config{
		"Bearer second": {BearerToken: "second"}, "": {}, "ann": {Impersonate: rest.ImpersonationConfig{UserName: "ann"}},
	} {
		if connection, login, err := get(config); connection != first || login != want || err != nil {
			t.Errorf("got the login %q on %s (%v), want %q on %s", login, connection, err, want, first)
		}
	}
	trust([]byte("no certificate any more"))
	if _, _, err := get(rest.Config{}); err == nil {
		t.Error("a task trusted what its file of authorities had held for an earlier one")
	}
}
