// Package aws connects the AWS modules to an account: credentials, transport, retries and errors
// that say what to do next.
package aws

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"gantry.deploy/moduleutil"
)

// A Conn is one task's connection to AWS.
type Conn struct {
	// Config is the configuration from which to make the SDK's clients.
	Config aws.Config
	// Retry is the retry policy of those clients. It may be changed until the first client is made.
	Retry RetryPolicy

	task *moduleutil.Task
	keys *renewable
}

// Open returns a connection for the options. It makes no call to AWS.
func Open(ctx context.Context, task *moduleutil.Task, options Options) (*Conn, error) {
	loader, err := newLoader(task, options)
	if err != nil {
		return nil, err
	}
	config, chain, err := loader.load(ctx)
	if err != nil {
		return nil, err
	}
	keys := &renewable{chain: chain, loader: loader, task: task}
	conn := &Conn{Retry: newRetryPolicy(options.AWSConfig.Retries), task: task, keys: keys}
	if options.EndpointURL != "" {
		// The option must win over AWS_ENDPOINT_URL_<SERVICE>, which the clients look up on their own.
		config.BaseEndpoint = &options.EndpointURL
		config.ConfigSources = append([]any{fixedEndpoint(options.EndpointURL)}, config.ConfigSources...)
	}
	config.HTTPClient, config.Credentials = plainBodies{config.HTTPClient}, keys
	config.Retryer, config.RetryMaxAttempts = func() aws.Retryer { return conn.Retry.retryer() }, 0
	config.APIOptions = slices.Concat(config.APIOptions, []func(*middleware.Stack) error{
		guardWrites, explainErrors(chain.source()), keys.renewOnExpiry, leaveRetriesToWrite,
		awsmiddleware.AddUserAgentKey("gantry.deploy"),
	})
	if extra := options.AWSConfig.UserAgentExtra; extra != "" {
		config.APIOptions = append(config.APIOptions, awsmiddleware.AddUserAgentKey(extra))
	}
	if options.DebugBotocoreEndpointLogs {
		config.APIOptions = append(config.APIOptions, recordActions(task))
	}
	conn.Config = config
	return conn, nil
}

// Account returns the caller's account ID, or "" if the endpoint serves one service and no STS. It
// costs a call for the run's first task with those credentials, so prefer an ARN that is at hand.
func (c *Conn) Account(ctx context.Context) (string, error) {
	key, err := c.accountKey(ctx)
	if err != nil {
		return "", callError{cause: err}
	}
	if account := c.task.Cached(key); account != "" {
		return account, nil
	}
	identity, err := sts.NewFromConfig(c.Config).GetCallerIdentity(ctx, nil)
	switch {
	case err == nil:
		// Credentials that were renewed during the call may be another account's.
		if now, _ := c.accountKey(ctx); now == key {
			c.task.Cache(key, aws.ToString(identity.Account))
		}
		return aws.ToString(identity.Account), nil
	case c.Config.BaseEndpoint != nil && isNotServed(err) && !lacksCredentials(err):
		return "", nil
	}
	return "", err
}

func (c *Conn) accountKey(ctx context.Context) (string, error) {
	used, err := c.keys.Retrieve(ctx)
	return keyWith(c.keys.current().login, used, "account"), err
}
