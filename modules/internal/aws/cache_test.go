package aws

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil"
)

// A fakeRun stands for the tasks of one run. They share a Task, and so its cache, and each has a connection of its own.
type fakeRun struct {
	*testing.T
	issuer *fakeIssuer
	args   map[string]any
	task   moduleutil.Task
}

func newRun(t *testing.T, args map[string]any) *fakeRun {
	issuer, url := newIssuer(t)
	run := &fakeRun{T: t, issuer: issuer, args: withProfiles(t, args)}
	run.args["endpoint_url"] = url
	return run
}

func (r *fakeRun) open(more map[string]any) *Conn {
	args := maps.Clone(r.args)
	maps.Copy(args, more)
	options, err := moduleutil.Parse[Options](&r.task, args)
	require.NoError(r, err)
	conn, err := Open(r.Context(), &r.task, options)
	require.NoError(r, err)
	r.issuer.calls = nil
	return conn
}

// identify runs a task that needs its account, and returns its calls.
func (r *fakeRun) identify(more map[string]any) []string {
	account, err := r.open(more).Account(r.Context())
	require.NoError(r, err)
	assert.Equal(r, "012345678901", account)
	return r.issuer.calls
}

// call runs a task that makes one call of its own, and returns all its calls.
func (r *fakeRun) call(more map[string]any) ([]string, error) {
	_, err := sts.NewFromConfig(r.open(more).Config).GetCallerIdentity(r.Context(), nil)
	return r.issuer.calls, err
}

func TestEachSourceIsAskedOnceForARun(t *testing.T) {
	for name, chain := range chains {
		t.Run(name, func(t *testing.T) {
			run := newRun(t, nil)
			chain.arrange(t, run.args)
			assert.Equal(t, append(chain.calls, "GetCallerIdentity SESSION1"), run.identify(nil))
			if run.args["profile"] == "sso" { // The first task has renewed the token.
				run.identify(nil)
			}
			assert.Empty(t, run.identify(nil))
		})
	}
}

func TestTasksThatTakeTurnsKeepTheirOwnSessions(t *testing.T) {
	run := newRun(t, nil)
	for turn := range 2 {
		session := 0
		for _, key := range []string{"FIRST", "SECOND"} {
			for _, role := range []string{roleARN, roleARN + "-other"} {
				session++
				calls, err := run.call(map[string]any{"access_key": key, "secret_key": "base-secret", "assume_role": role})
				require.NoError(t, err)
				assert.Equal(t, []string{"AssumeRole " + key, fmt.Sprint("GetCallerIdentity SESSION", session)}[turn:], calls)
			}
		}
	}
}

func TestASessionIsFetchedAgainIfAnythingThatDecidesItDiffers(t *testing.T) {
	option := func(name string, value any) func(*fakeRun) { return func(r *fakeRun) { r.args[name] = value } }
	role := func(name, value string) func(*fakeRun) {
		return option("assume_role", map[string]any{"arn": roleARN, name: value})
	}
	profile := func(old, now string) func(*fakeRun) {
		return func(r *fakeRun) { writeFile(r.T, os.Getenv("AWS_CONFIG_FILE"), strings.ReplaceAll(profiles, old, now)) }
	}
	for name, c := range map[string]struct {
		chain  string
		change func(*fakeRun)
	}{
		"the external ID":    {"assume_role", role("external_id", "agreed-word")},
		"the session's name": {"assume_role", role("session_name", "ci")},
		"the duration":       {"assume_role", role("duration", "1h")},
		"the region":         {"assume_role", option("region", "us-east-1")},
		"the secret key":     {"assume_role", profile("base-secret", "rotated")},
		"the endpoint":       {"a role profile", func(r *fakeRun) { r.args["endpoint_url"] = fmt.Sprint(r.args["endpoint_url"], "/other") }},
		"the profile's role": {"a role profile", profile("role/deploy", "role/other")},
		"the source's keys":  {"a role profile", profile("BASEKEY", "ROTATED")},
		"the environment":    {"web identity", func(r *fakeRun) { r.Setenv("AWS_ROLE_ARN", roleARN+"-other") }},
		"the web identity":   {"web identity", func(r *fakeRun) { writeFile(r.T, os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), "another") }},
		"the SSO role":       {"an SSO profile", profile("sso_role_name=deploy", "sso_role_name=other")},
		"the user of SSO login": {"an SSO profile", func(r *fakeRun) {
			path, _ := ssocreds.StandardCachedTokenFilepath("work")
			writeFile(r.T, path, `{"accessToken": "another", "expiresAt": "2999-01-01T00:00:00Z"}`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run, chain := newRun(t, nil), chains[c.chain]
			chain.arrange(t, run.args)
			run.identify(nil)
			run.identify(nil)
			c.change(run)
			calls := run.identify(nil)
			require.Len(t, calls, 2)
			assert.Equal(t, strings.Fields(chain.calls[len(chain.calls)-1])[0], strings.Fields(calls[0])[0])
		})
	}
}

func TestASessionIsNotReusedInItsLastMinute(t *testing.T) {
	run := newRun(t, map[string]any{"profile": "role"})
	run.issuer.lifetime = leastLifetime / 2
	run.identify(nil)
	assert.Equal(t, []string{"AssumeRole BASEKEY", "GetCallerIdentity SESSION2"}, run.identify(nil))
}

func TestARefusedSessionIsDroppedAndFetchedAgain(t *testing.T) {
	for _, code := range []string{"ExpiredToken", "InvalidClientTokenId", "AccessDenied"} {
		t.Run(code, func(t *testing.T) {
			run := newRun(t, map[string]any{"profile": "role"})
			run.args["aws_config"].(map[string]any)["retries"] = map[string]any{"total_max_attempts": 1}
			run.identify(nil)
			run.issuer.refuse = map[string]string{"SESSION1": code}
			calls, err := run.call(nil)
			require.NoError(t, err)
			assert.Equal(t, []string{"GetCallerIdentity SESSION1", "AssumeRole BASEKEY", "GetCallerIdentity SESSION2"}, calls)

			// This session is refused when a role is assumed with it.
			run.issuer.refuse["SESSION2"] = code
			want := []string{"AssumeRole SESSION2", "AssumeRole BASEKEY", "AssumeRole SESSION3", "GetCallerIdentity SESSION4"}
			assert.Equal(t, want, run.identify(map[string]any{"assume_role": roleARN}))
		})
	}
}

func TestADenialOfFreshCredentialsStands(t *testing.T) {
	run := newRun(t, map[string]any{"profile": "role"})
	run.identify(nil)
	run.issuer.refuse = map[string]string{"SESSION1": "AccessDenied", "SESSION2": "AccessDenied"}
	calls, err := run.call(nil)
	assert.True(t, IsDenied(err))
	assert.Len(t, calls, 3)
}

func TestEachTaskRunsItsCredentialProcess(t *testing.T) {
	run, folder := newRun(t, map[string]any{"profile": "process"}), t.TempDir()
	lasting := `{"Version": 1, "AccessKeyId": "A", "SecretAccessKey": "secret", "Expiration": "2999-01-01T00:00:00Z"}`
	answer := writeFile(t, filepath.Join(folder, "answer"), lasting)
	command := fmt.Sprintf("echo ran >> %[1]s.log && cat %[1]s", answer)
	writeFile(t, os.Getenv("AWS_CONFIG_FILE"), strings.Replace(profiles, "=false", "="+command, 1))
	run.identify(nil)
	assert.Empty(t, run.identify(nil))
	log, err := os.ReadFile(answer + ".log")
	require.NoError(t, err)
	assert.Equal(t, "ran\nran\n", string(log))
}
