package kube

import (
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil"
)

const goodToken = "good-token"

// startCluster starts a server that admits goodToken, and returns its URL and the file of its certificate.
func startCluster(t *testing.T) (address, caFile string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+goodToken {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(Object{"path": r.URL.Path}.JSON())
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server.URL, save(t, filepath.Join(t.TempDir(), "my configs", "ca.crt"), string(certificate))
}

func save(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func kubeconfig(cluster, users string) string {
	return `current-context: test
contexts: [{name: test, context: {cluster: test, user: admin, namespace: not-this-one}}]
clusters: [` + cluster + `]
users: [` + users + "]\n"
}

func admin(token string) string { return "{name: admin, user: {token: " + token + "}}" }

// reach reads an object with a task's connection options and environment.
func reach(t *testing.T, args map[string]any, env map[string]string) error {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	for _, variable := range os.Environ() { // None of the developer's own may lead to a real cluster.
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "K8S_AUTH_") || strings.HasPrefix(name, "HELM_KUBE") || name == "KUBERNETES_SERVICE_HOST" {
			t.Setenv(name, "")
		}
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
	task := new(moduleutil.Task)
	options, err := moduleutil.Parse[Options](task, args)
	require.NoError(t, err)
	client, err := Connect(task, options, "test")
	if err != nil {
		return err
	}
	live, err := client.Reader.Get(t.Context(), New("v1", "Secret", "home", "a"))
	if err == nil {
		assert.Equal(t, "/api/v1/namespaces/home/secrets/a", live["path"])
	}
	return err
}

func TestConnectionOptions(t *testing.T) {
	type args = map[string]any
	type env = map[string]string
	address, caFile := startCluster(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	cluster := fmt.Sprintf("{name: test, cluster: {server: %q, certificate-authority: %q}}", address, caFile)
	first := save(t, filepath.Join(filepath.Dir(caFile), "first"), kubeconfig(strings.ReplaceAll(cluster, caFile, "ca.crt"), ""))
	second := save(t, filepath.Join(t.TempDir(), "second"), kubeconfig("{name: test, cluster: {server: '"+closed.URL+"'}}", admin(goodToken)))
	stale := kubeconfig(cluster, admin("stale"))
	for name, c := range map[string]struct {
		args    args
		env     env
		failure string
	}{
		"a list of files":           {args: args{"kubeconfig": []any{first, second}}},
		"files joined with colons":  {args: args{"kubeconfig": first + ":" + second}},
		"KUBECONFIG":                {env: env{"KUBECONFIG": first + ":" + second}},
		"K8S_AUTH_KUBECONFIG":       {env: env{"K8S_AUTH_KUBECONFIG": first + ":" + second}},
		"a file that is missing":    {args: args{"kubeconfig": []any{first, first + "-typo"}}, failure: "no such file"},
		"a context that is missing": {args: args{"kubeconfig": second, "context": "other"}, failure: "other"},
		"a server that is down":     {args: args{"kubeconfig": second}, failure: "connection refused"},
		"nothing":                   {failure: "no cluster is configured"},
		"a cluster that is missing": {
			args: args{"kubeconfig": kubeconfig("{name: other, cluster: {server: '"+address+"'}}", "")}, failure: `no server for the cluster "test"`,
		},
		"a cluster without a server": {args: args{"kubeconfig": kubeconfig("{name: test, cluster: {}}", "")}, failure: `no server for the cluster "test"`},

		"an unknown authority":    {args: args{"host": address, "api_key": goodToken}, failure: "certificate"},
		"ca_cert":                 {args: args{"host": address, "api_key": goodToken, "ca_cert": caFile}},
		"a stale token":           {args: args{"kubeconfig": stale}, failure: "does not accept the credentials"},
		"api_key over that token": {args: args{"kubeconfig": stale, "host": address, "api_key": goodToken, "validate_certs": false}},
		"variables":               {env: env{"K8S_AUTH_HOST": address, "K8S_AUTH_API_KEY": goodToken, "K8S_AUTH_VERIFY_SSL": "no"}},
	} {
		t.Run(name, func(t *testing.T) {
			err := reach(t, c.args, c.env)
			if c.failure == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.failure)
			}
		})
	}
}

func TestKubeconfigAsPeopleSaveIt(t *testing.T) {
	text := kubeconfig("{name: test, cluster: {server: 'https://cluster.example'}}", admin(goodToken))
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	for name, content := range map[string]string{
		"a byte order mark": "\ufeff" + text,
		"CRLF":              strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":            string(wide),
		"document markers":  "# Grüße\n---\n" + text + "...\n",
	} {
		config, _, err := Options{Kubeconfig: save(t, filepath.Join(t.TempDir(), "kube config"), content)}.restConfig(new(moduleutil.Task))
		require.NoError(t, err, name)
		assert.Equal(t, []string{"https://cluster.example", goodToken}, []string{config.Host, config.BearerToken}, name)
	}
}

func TestABadKubeconfigShowsNoToken(t *testing.T) {
	for users, cause := range map[string]string{
		admin("[MARK]"):                     "cannot read the kubeconfig",
		admin("MARK") + "," + admin("MARK"): `duplicate name "admin"`,
	} {
		err := reach(t, map[string]any{"kubeconfig": kubeconfig("", users)}, nil)
		assert.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "MARK")
	}
}

func TestARepeatedNameShowsNoEntryInAnyWords(t *testing.T) {
	const twice = "users: [{name: a, user: {token: MARK}}, {name: a}]"
	for _, c := range []struct{ kubeconfig, message, want string }{
		{twice, `duplicate name "a" in list: [MARK]`, `duplicate name "a"`},
		{twice, `"a" is twice among [MARK]`, "two of its clusters, users or contexts have the same name"},
		{"users: [{name: a}, {name: b}]", "no kind Pod", "no kind Pod"},
	} {
		assert.EqualError(t, withoutEntries([]byte(c.kubeconfig), errors.New(c.message)), c.want)
	}
}
