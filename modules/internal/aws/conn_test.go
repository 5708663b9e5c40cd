package aws

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil"
)

// A fakeSTS answers its calls by the script, and with success once that has run out.
type fakeSTS struct {
	mu         sync.Mutex
	script     []string
	signatures []string
}

func (f *fakeSTS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	f.mu.Lock()
	f.signatures = append(f.signatures, r.Header.Get("Authorization"))
	step := "ok"
	if len(f.script) > 0 {
		step, f.script = f.script[0], f.script[1:]
	}
	f.mu.Unlock()
	switch step {
	case "ok":
		fmt.Fprint(w, "<R><GetCallerIdentityResult><Account>012345678901</Account></GetCallerIdentityResult></R>")
	case "drop":
		panic(http.ErrAbortHandler)
	case "drip", "flood":
		chunk := make([]byte, map[string]int{"drip": 1, "flood": 1 << 20}[step])
		for ; r.Context().Err() == nil; time.Sleep(time.Millisecond) {
			_, _ = w.Write(chunk)
			w.(http.Flusher).Flush()
		}
	case "404":
		http.NotFound(w, r)
	case "hang":
		<-r.Context().Done()
	default:
		w.WriteHeader(map[bool]int{true: 500, false: 400}[step == "InternalFailure"])
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>No.</Message></Error></ErrorResponse>", step)
	}
}

func (f *fakeSTS) calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.signatures)
}

func serve(t *testing.T, script ...string) (*fakeSTS, string) {
	fake := &fakeSTS{script: script}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	return fake, server.URL
}

// seal hides the machine's own AWS settings, and returns the shared config file.
func seal(t *testing.T) string {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	config := filepath.Join(t.TempDir(), "config")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_CONFIG_FILE", config)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", config+".none")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, service := range []string{"STS", "SSO", "SSO_OIDC"} {
		t.Setenv("AWS_ENDPOINT_URL_"+service, "http://127.0.0.1:9")
	}
	return config
}

func open(t *testing.T, args map[string]any) (*Conn, error) {
	task := &moduleutil.Task{}
	options, err := moduleutil.Parse[Options](task, args)
	require.NoError(t, err)
	conn, err := Open(t.Context(), task, options)
	if err == nil {
		conn.Retry.Backoff = func(int) time.Duration { return 0 }
	}
	return conn, err
}

func connect(t *testing.T, url string, more map[string]any) *Conn {
	seal(t)
	args := map[string]any{"endpoint_url": url, "region": "eu-west-1", "access_key": "KEY", "secret_key": "SECRET"}
	maps.Copy(args, more)
	conn, err := open(t, args)
	require.NoError(t, err)
	return conn
}

func TestAProfileGivesRegionAndMaskedKeys(t *testing.T) {
	fake, url := serve(t)
	profile := "[profile prod]\nregion=eu-north-1\naws_access_key_id=PRODKEYID\naws_secret_access_key=prod-secret\n"
	require.NoError(t, os.WriteFile(seal(t), []byte(profile), 0o600))
	t.Setenv("AWS_DEFAULT_PROFILE", "prod")
	t.Setenv("AWS_URL", url)

	conn, err := open(t, nil)
	require.NoError(t, err)
	account, err := conn.Account(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "012345678901", account)
	assert.Regexp(t, `Credential=PRODKEYID/\d+/eu-north-1/`, fake.signatures[0])
	assert.Equal(t, moduleutil.Masked, conn.task.Mask("prod-secret"))
}

func TestUnusableOptionsAreNamed(t *testing.T) {
	seal(t)
	for want, args := range map[string]map[string]any{
		"no AWS region":               {},
		"both profile p and access":   {"profile": "p", "aws_access_key": "k"},
		"are both needed":             {"access_key": "k"},
		"shared config profile, p":    {"profile": "p", "region": "r"},
		"needs a role's ARN":          {"assume_role": "deploy"},
		"assume_role needs":           {"assume_role": ""},
		"from 15 minutes to 12 hours": {"assume_role": map[string]any{"arn": roleARN, "duration": 60}},
		"endpoint_url must be":        {"endpoint_url": "localhost:4566"},
		"aws_ca_bundle: open /absent": {"aws_ca_bundle": "/absent"},
	} {
		_, err := open(t, args)
		assert.ErrorContains(t, err, want)
	}
}

func TestTLSIsVerifiedByDefault(t *testing.T) {
	server := httptest.NewUnstartedServer(&fakeSTS{})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	_, err := connect(t, server.URL, nil).Account(t.Context())
	assert.ErrorContains(t, err, "aws_ca_bundle")
	for _, trust := range []map[string]any{{"aws_ca_bundle": bundle}, {"validate_certs": "no"}} {
		_, err = connect(t, server.URL, trust).Account(t.Context())
		assert.NoError(t, err)
	}
}

func TestReadsGetTenAttempts(t *testing.T) {
	nine := strings.Fields("Throttling InternalFailure drop hang" + strings.Repeat(" Throttling", 5))
	_, url := serve(t, nine...)
	_, err := connect(t, url, map[string]any{"aws_config": "read_timeout=0.5"}).Account(t.Context())
	require.NoError(t, err)

	_, url = serve(t, strings.Fields(strings.Repeat("Throttling ", 10))...)
	_, err = connect(t, url, nil).Account(t.Context())
	assert.ErrorContains(t, err, "Throttling: No. That was attempt 10")
}

func TestAReplyWithoutEndIsCutOff(t *testing.T) {
	_, url := serve(t, "drip", "ok", "drip", "drip", "flood")
	conn := connect(t, url, map[string]any{"aws_config": map[string]any{"read_timeout": 0.2, "retries": "max_attempts=1"}})
	_, err := conn.Account(t.Context())
	require.NoError(t, err)
	_, err = sts.NewFromConfig(conn.Config).GetCallerIdentity(t.Context(), nil)
	assert.ErrorContains(t, err, "the reply did not end within 200ms")
	_, err = sts.NewFromConfig(connect(t, url, nil).Config).GetCallerIdentity(t.Context(), nil)
	assert.ErrorContains(t, err, "longer than the limit of 32 MiB")
}

func TestAWaitSitsOutAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		timeout time.Duration
		err     string
	}{
		"that ends":          {"drop InternalFailure Throttling", time.Minute, ""},
		"until its deadline": {"InternalFailure", 0, "timed out after 0s while AWS did not answer"},
		"but not a denial":   {"AccessDenied", time.Minute, "AccessDenied"},
	} {
		t.Run(name, func(t *testing.T) {
			_, url := serve(t, strings.Fields(c.script)...)
			conn := connect(t, url, map[string]any{"aws_config": map[string]any{"retries": "total_max_attempts=1"}})
			err := conn.Until(t.Context(), c.timeout, func(ctx context.Context) (bool, error) {
				_, err := conn.Account(ctx)
				return true, err
			})
			if c.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.err)
			}
		})
	}
}

func TestAnEndpointWithoutSTSGivesNoAccount(t *testing.T) {
	for _, answer := range []string{"404", "UnknownOperationException", "InvalidAction"} {
		_, url := serve(t, answer)
		account, err := connect(t, url, nil).Account(t.Context())
		assert.NoError(t, err)
		assert.Empty(t, account)
	}
}

func TestWrite(t *testing.T) {
	landed := func(answer bool, err error) func(context.Context) (bool, error) {
		return func(context.Context) (bool, error) { return answer, err }
	}
	for name, c := range map[string]struct {
		script  string
		landed  func(context.Context) (bool, error)
		calls   int
		changed bool
		err     string
	}{
		"a lost write that landed is not repeated": {"drop", landed(true, nil), 1, true, ""},
		"a lost write that did not land is":        {"InternalFailure", landed(false, nil), 2, true, ""},
		"throttling needs no read":                 {"Throttling", landed(false, assert.AnError), 2, true, ""},
		"a write with a token is just repeated":    {"drop drop", nil, 3, true, ""},
		"a denial changes nothing":                 {"AccessDenied", nil, 1, false, "Check that IAM allows sts:GetCallerIdentity"},
		"a quota is not retried":                   {"LimitExceededException", nil, 1, false, "LimitExceededException"},
		"an unknown outcome is admitted":           {"drop", landed(false, assert.AnError), 1, true, "may have carried the call out"},
		"ten failures that did not land":           {strings.Repeat("drop ", 10), landed(false, nil), 10, false, "EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			fake, url := serve(t, strings.Fields(c.script)...)
			conn := connect(t, url, nil)
			err := conn.Write(t.Context(), func(ctx context.Context) error {
				_, err := conn.Account(ctx)
				return err
			}, c.landed)
			if c.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.err)
			}
			assert.Equal(t, c.calls, fake.calls())
			assert.Equal(t, c.changed, conn.task.Changed())
		})
	}
}

func TestAWriteOutsideAPlanIsNotSent(t *testing.T) {
	fake, url := serve(t)
	conn := connect(t, url, nil)
	write := func(ctx context.Context) error {
		_, err := sts.NewFromConfig(conn.Config).DecodeAuthorizationMessage(ctx,
			&sts.DecodeAuthorizationMessageInput{EncodedMessage: new("text")})
		return err
	}
	require.ErrorContains(t, conn.Write(t.Context(), write, nil), "outside a reviewed plan")
	assert.Zero(t, fake.calls())
	assert.False(t, conn.task.Changed())

	_ = write(moduleutil.Scratch(t.Context(), "DecodeAuthorizationMessage"))
	assert.Equal(t, 1, fake.calls())
}
