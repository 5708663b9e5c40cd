package aws

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"

	"gantry.deploy/modules/internal/util/program"
	"gantry.deploy/moduleutil"
)

// leastLifetime is how long an earlier task's session must still last to be used.
const leastLifetime = time.Minute

func cacheKey(inputs ...any) string {
	data, _ := json.Marshal(inputs) // They are plain data.
	return fmt.Sprintf("aws %x", sha256.Sum256(data))
}

// loginKey returns a hash of all that decides whose credentials the SDK finds, and where it asks for them: the options,
// the environment, the profile with those that it names as its source, and the tokens that any of them points to.
func loginKey(loaded aws.Config, options Options) string {
	options.AssumeRole = nil // Its session has a key of its own, so that several roles can start from one login.
	folder, _ := os.Getwd()
	inputs := []any{options, program.StableEnvironment(), folder, os.Getuid()}
	for _, source := range loaded.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			inputs = append(inputs, tokenIn(source.WebIdentityTokenFilePath))
		case config.SharedConfig:
			inputs = append(inputs, source)
			for profile := &source; profile != nil; profile = profile.Source {
				ssoToken, _ := ssocreds.StandardCachedTokenFilepath(cmp.Or(profile.SSOSessionName, profile.SSOStartURL))
				inputs = append(inputs, tokenIn(profile.WebIdentityTokenFile), tokenIn(ssoToken))
			}
		}
	}
	return cacheKey(inputs...)
}

// tokenIn returns nil for a file that cannot be read. The SDK reports that, if it needs the file.
func tokenIn(path string) []byte {
	token, _ := os.ReadFile(path)
	return token
}

// keyWith returns the key for something that is got with the credentials, under the login with that key.
func keyWith(login string, used aws.Credentials, subject any) string {
	return cacheKey(login, used.AccessKeyID, used.SecretAccessKey, used.SessionToken, subject)
}

// A sessionCache shares temporary credentials with the run's other tasks. It is safe for concurrent use.
type sessionCache struct {
	task *moduleutil.Task

	mu sync.Mutex
	// own holds the keys whose credentials this task has fetched, and reused those that it has taken from an earlier task.
	own, reused map[string]bool
	// isRefused tells that AWS has refused a call with reused credentials. The task then fetches all of its own.
	isRefused bool
}

func newSessionCache(task *moduleutil.Task) *sessionCache {
	return &sessionCache{task: task, own: map[string]bool{}, reused: map[string]bool{}}
}

// retrieve returns the credentials that an earlier task has cached under the key, or else the provider's.
func (c *sessionCache) retrieve(ctx context.Context, key string, provider aws.CredentialsProvider) (aws.Credentials, error) {
	if found, ok := c.reuse(key); ok {
		return found, nil
	}
	found, err := provider.Retrieve(ctx)
	if err == nil && found.CanExpire {
		c.mu.Lock()
		defer c.mu.Unlock()
		data, _ := json.Marshal(found)
		c.own[key] = true
		c.task.Cache(key, string(data))
	}
	return found, err
}

func (c *sessionCache) reuse(key string) (found aws.Credentials, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isRefused || c.own[key] || json.Unmarshal([]byte(c.task.Cached(key)), &found) != nil || time.Until(found.Expires) < leastLifetime {
		return found, false
	}
	c.reused[key] = true
	return found, true
}

// retryIfStale makes a call. If AWS refuses it and the credentials were an earlier task's, it drops those and makes the
// call once more. A denial counts too, since that is how AWS answers a session that has been revoked.
func (c *sessionCache) retryIfStale(call func() error) error {
	c.mu.Lock()
	mayReuse := !c.isRefused
	c.mu.Unlock()
	err := call()
	if mayReuse && (hasExpired(err) || isBadKey(err) || IsDenied(err)) && c.dropReused() {
		return call()
	}
	return err
}

// dropReused reports whether the task has reused any credentials.
func (c *sessionCache) dropReused() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.reused {
		c.isRefused = true
		if !c.own[key] {
			c.task.Cache(key, "")
		}
	}
	return c.isRefused
}
