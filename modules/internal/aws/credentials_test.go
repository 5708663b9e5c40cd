package aws

import (
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil"
)

const roleARN = "arn:aws:iam::012345678901:role/deploy"

const profiles = `
[profile keys]
aws_access_key_id=BASEKEY
aws_secret_access_key=base-secret
[profile role]
role_arn=` + roleARN + `
source_profile=keys
[profile sso]
sso_session=work
sso_account_id=012345678901
sso_role_name=deploy
[sso-session work]
sso_region=eu-west-1
sso_start_url=https://sso.invalid/start
[profile process]
credential_process=false
`

// A fakeIssuer is STS, SSO and SSO's OIDC service. It numbers the sessions that it hands out.
type fakeIssuer struct {
	mu sync.Mutex
	// lifetime is how long a session is said to last.
	lifetime time.Duration
	// refuse holds error codes by the key that a call is signed with.
	refuse map[string]string

	calls    []string
	sessions int
	assumed  url.Values
}

func (f *fakeIssuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = r.ParseForm()
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	key, _, _ := strings.Cut(scope, "/")
	action := r.Form.Get("Action")
	if action == "" {
		action = r.URL.Path
	}
	f.calls = append(f.calls, strings.TrimSpace(action+" "+key))
	if code := f.refuse[key]; code != "" {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>No.</Message></Error></ErrorResponse>", code)
		return
	}
	end := time.Now().Add(f.lifetime)
	switch action {
	case "GetCallerIdentity":
		fmt.Fprint(w, "<R><GetCallerIdentityResult><Account>012345678901</Account></GetCallerIdentityResult></R>")
	case "AssumeRole", "AssumeRoleWithWebIdentity":
		f.sessions, f.assumed = f.sessions+1, r.Form
		fmt.Fprintf(w, "<R><%[1]sResult><Credentials><AccessKeyId>SESSION%[2]d</AccessKeyId>"+
			"<SecretAccessKey>session-secret</SecretAccessKey><SessionToken>session-token</SessionToken>"+
			"<Expiration>%[3]s</Expiration></Credentials></%[1]sResult></R>", action, f.sessions, end.UTC().Format(time.RFC3339))
	case "/token":
		fmt.Fprint(w, `{"accessToken": "fresh", "expiresIn": 3600}`)
	case "/federation/credentials":
		fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "SESSION1", "secretAccessKey": "session-secret", "expiration": %d}}`,
			end.UnixMilli())
	}
}

func newIssuer(t *testing.T) (*fakeIssuer, string) {
	issuer := &fakeIssuer{lifetime: time.Hour}
	server := httptest.NewServer(issuer)
	t.Cleanup(server.Close)
	return issuer, server.URL
}

// withProfiles seals the test, and returns options that send every HTTPS call to a proxy on loopback.
// A client that ignored the endpoint would call AWS by HTTPS, and so fail the test there.
func withProfiles(t *testing.T, more map[string]any) map[string]any {
	require.NoError(t, os.WriteFile(seal(t), []byte(profiles), 0o600))
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a client tried to call %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(trap.Close)
	args := map[string]any{"region": "eu-west-1", "aws_config": map[string]any{"proxies": map[string]any{"https": trap.URL}}}
	maps.Copy(args, more)
	return args
}

func account(t *testing.T, args map[string]any) error {
	conn, err := open(t, args)
	require.NoError(t, err)
	_, err = conn.Account(t.Context())
	return err
}

func writeFile(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// chains holds each source that makes a client of its own, and the calls that it makes.
var chains = map[string]struct {
	arrange func(t *testing.T, args map[string]any)
	calls   []string
}{
	"a role profile": {func(_ *testing.T, args map[string]any) { args["profile"] = "role" }, []string{"AssumeRole BASEKEY"}},
	"assume_role": {
		func(_ *testing.T, args map[string]any) { args["profile"], args["assume_role"] = "keys", roleARN },
		[]string{"AssumeRole BASEKEY"},
	},
	"web identity": {func(t *testing.T, _ map[string]any) {
		t.Setenv("AWS_ROLE_ARN", roleARN)
		t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", writeFile(t, filepath.Join(t.TempDir(), "token"), "a-token"))
	}, []string{"AssumeRoleWithWebIdentity"}},
	"an SSO profile": {func(t *testing.T, args map[string]any) {
		args["profile"] = "sso"
		cache, err := ssocreds.StandardCachedTokenFilepath("work")
		require.NoError(t, err)
		writeFile(t, cache, `{"accessToken": "old", "expiresAt": "2020-01-01T00:00:00Z",
			"refreshToken": "r", "clientId": "c", "clientSecret": "s"}`)
	}, []string{"/token", "/federation/credentials"}},
}

func TestEveryClientOfTheChainHonoursTheEndpoint(t *testing.T) {
	settings := map[string]func(t *testing.T, args map[string]any, url string){
		"endpoint_url": func(_ *testing.T, args map[string]any, url string) { args["endpoint_url"] = url },
		"endpoint_url where others are ignored": func(t *testing.T, args map[string]any, url string) {
			args["endpoint_url"] = url
			t.Setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true")
		},
		"AWS_ENDPOINT_URL": func(t *testing.T, _ map[string]any, url string) {
			t.Setenv("AWS_ENDPOINT_URL", url)
			for _, service := range []string{"STS", "SSO", "SSO_OIDC"} {
				require.NoError(t, os.Unsetenv("AWS_ENDPOINT_URL_"+service))
			}
		},
	}
	for name, chain := range chains {
		for setting, apply := range settings {
			t.Run(name+" and "+setting, func(t *testing.T) {
				issuer, url := newIssuer(t)
				args := withProfiles(t, nil)
				chain.arrange(t, args)
				apply(t, args, url)
				require.NoError(t, account(t, args))
				assert.Equal(t, append(chain.calls, "GetCallerIdentity SESSION1"), issuer.calls)
			})
		}
	}
}

func TestEveryClientOfTheChainHonoursTheCAAndTheProxy(t *testing.T) {
	for name, chain := range chains {
		t.Run(name+" and aws_ca_bundle", func(t *testing.T) {
			server := httptest.NewTLSServer(&fakeIssuer{lifetime: time.Hour})
			defer server.Close()
			args := withProfiles(t, map[string]any{"endpoint_url": server.URL, "aws_config": nil})
			args["aws_ca_bundle"] = writeFile(t, filepath.Join(t.TempDir(), "ca.pem"),
				string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
			chain.arrange(t, args)
			assert.NoError(t, account(t, args))
		})
		t.Run(name+" and proxies", func(t *testing.T) {
			issuer, proxy := newIssuer(t)
			args := withProfiles(t, map[string]any{
				"endpoint_url": "http://127.0.0.1:9", "aws_config": map[string]any{"proxies": map[string]any{"http": proxy}},
			})
			chain.arrange(t, args)
			require.NoError(t, account(t, args))
			assert.Len(t, issuer.calls, len(chain.calls)+1)
		})
	}
}

func TestTheInstancesCredentialsAreAskedOfNoProxyOrEndpoint(t *testing.T) {
	serve := func(key string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
			if strings.HasSuffix(r.URL.Path, "/role") {
				fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "secret"}`, key)
			} else {
				fmt.Fprint(w, "role")
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	task := &moduleutil.Task{}
	options, err := moduleutil.Parse[Options](task, withProfiles(t, map[string]any{
		"aws_config": map[string]any{"proxies": map[string]any{"http": serve("PROXY")}}, "endpoint_url": serve("ENDPOINT"),
	}))
	require.NoError(t, err)
	loader, err := newLoader(task, options)
	require.NoError(t, err)
	loaded, _, err := loader.load(t.Context())
	require.NoError(t, err)

	// The SDK makes its client in the same way. Only this one is enabled, and it calls the mock.
	client := imds.NewFromConfig(loaded, func(o *imds.Options) { o.ClientEnableState, o.Endpoint = imds.ClientEnabled, serve("INSTANCE") })
	provider := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client })
	found, err := provider.Retrieve(middleware.WithServiceID(t.Context(), "STS"))
	require.NoError(t, err)
	assert.Equal(t, "INSTANCE", found.AccessKeyID)
}

func TestARoleIsAssumedElsewhereIfTheEndpointHasNoSTS(t *testing.T) {
	issuer, sts := newIssuer(t)
	oneService := httptest.NewServer(http.NotFoundHandler())
	defer oneService.Close()
	args := withProfiles(t, map[string]any{"profile": "role", "endpoint_url": oneService.URL})
	t.Setenv("AWS_ENDPOINT_URL_STS", "")
	assert.ErrorContains(t, account(t, args), "name one that does in AWS_ENDPOINT_URL_STS")
	t.Setenv("AWS_ENDPOINT_URL_STS", sts)
	require.NoError(t, account(t, args))
	assert.Equal(t, []string{"AssumeRole BASEKEY"}, issuer.calls)
}

func TestAnEndpointOfAWSIsForOneService(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://vpce-1.ecs.eu-west-1.vpce.amazonaws.com": "",
		"https://ecs.eu-west-1.api.aws:443":               "",
		"https://amazonaws.com.invalid":                   "https://amazonaws.com.invalid",
	} {
		assert.Equal(t, want, (&chainEndpoints{option: endpoint}).of(t.Context(), "STS"))
	}
}

func TestAssumeRoleSendsItsSettingsAndRenewsItsSession(t *testing.T) {
	issuer, url := newIssuer(t)
	issuer.lifetime = -time.Second
	conn, err := open(t, withProfiles(t, map[string]any{"endpoint_url": url, "profile": "keys", "assume_role": map[string]any{
		"arn": roleARN, "session_name": "ci", "external_id": "agreed-word", "duration": "1h",
	}}))
	require.NoError(t, err)
	_, err = conn.Account(t.Context())
	require.NoError(t, err)
	for name, want := range map[string]string{"RoleSessionName": "ci", "ExternalId": "agreed-word", "DurationSeconds": "3600"} {
		assert.Equal(t, want, issuer.assumed.Get(name))
	}
	assert.Equal(t, moduleutil.Masked, conn.task.Mask("session-secret"))

	issuer.lifetime = time.Hour
	want := fmt.Sprintf("GetCallerIdentity SESSION%d", issuer.sessions+1)
	_, err = conn.Account(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, issuer.calls[len(issuer.calls)-1])
}

func TestCredentialsThatExpireUnannouncedAreFoundAnew(t *testing.T) {
	issuer, url := newIssuer(t)
	issuer.refuse = map[string]string{"SESSION1": "ExpiredToken"}
	require.NoError(t, account(t, withProfiles(t, map[string]any{"endpoint_url": url, "profile": "role"})))
	assert.Equal(t, "GetCallerIdentity SESSION2", issuer.calls[3])

	issuer.refuse = map[string]string{"BASEKEY": "ExpiredToken"}
	conn, err := open(t, withProfiles(t, map[string]any{"endpoint_url": url, "profile": "keys"}))
	require.NoError(t, err)
	writeFile(t, os.Getenv("AWS_CONFIG_FILE"), strings.ReplaceAll(profiles, "BASEKEY", "ROTATED"))
	_, err = conn.Account(t.Context())
	assert.NoError(t, err)
}

func TestAFailureNamesTheSourceAndTheRemedy(t *testing.T) {
	keys := map[string]any{"access_key": "BASEKEY", "secret_key": "base-secret"}
	for name, c := range map[string]struct {
		args       map[string]any
		code, want string
	}{
		"none":             {nil, "", "the options, the environment or profile default: .* Give access_key and secret_key"},
		"expired keys":     {keys, "ExpiredToken", "from access_key and secret_key.* have expired. Give valid keys"},
		"refused keys":     {map[string]any{"profile": "keys"}, "InvalidClientTokenId", "refused .* profile keys. Put valid keys"},
		"no SSO session":   {map[string]any{"profile": "sso"}, "", "SSO session of profile sso: .* aws sso login --profile sso"},
		"a failed process": {map[string]any{"profile": "process"}, "", "credential_process of profile process: .* Run that"},
		"a refused role":   {map[string]any{"profile": "role"}, "AccessDenied", "role of profile role: AccessDenied: .* trusts them"},
		"a refused assume_role": {
			map[string]any{"profile": "keys", "assume_role": roleARN}, "AccessDenied",
			"assume_role " + roleARN + " with the keys of profile keys: AccessDenied: .* trust policy",
		},
		"assume_role without a session": {map[string]any{"profile": "sso", "assume_role": roleARN}, "", "^no AWS credentials from the SSO"},
	} {
		t.Run(name, func(t *testing.T) {
			issuer, url := newIssuer(t)
			issuer.refuse = map[string]string{"BASEKEY": c.code}
			args := withProfiles(t, c.args)
			args["endpoint_url"] = url
			err := account(t, args)
			require.Error(t, err)
			assert.Regexp(t, c.want, strings.TrimPrefix(err.Error(), "operation error STS: GetCallerIdentity, "))
			assert.LessOrEqual(t, len(issuer.calls), 1, "nothing is tried again in vain")
		})
	}
}
