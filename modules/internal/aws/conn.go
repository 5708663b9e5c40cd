// Package aws connects the AWS modules to an account: credentials, transport, retries and
// errors that say what to do next.
package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"gantry.deploy/moduleutil"
)

// A Conn is one task's connection to AWS.
type Conn struct {
	// Config is for making the SDK's clients.
	Config aws.Config
	// Retry may be changed until the first client is made.
	Retry RetryPolicy

	task *moduleutil.Task
}

// Open resolves the options. It makes no call to AWS.
func Open(ctx context.Context, task *moduleutil.Task, options Options) (*Conn, error) {
	settings, err := loadOptions(task, options)
	if err != nil {
		return nil, err
	}
	conn := &Conn{Retry: newRetryPolicy(options.AWSConfig.Retries), task: task}
	if conn.Config, err = config.LoadDefaultConfig(ctx, settings...); err != nil {
		return nil, fmt.Errorf("cannot load the AWS configuration: %w", err)
	}
	if conn.Config.Region == "" {
		return nil, errors.New("no AWS region is set: give the region option, AWS_REGION, or a profile that has one")
	}
	if options.EndpointURL != "" {
		// The option must win over AWS_ENDPOINT_URL_<SERVICE>, which the clients look up on their own.
		conn.Config.BaseEndpoint = &options.EndpointURL
		conn.Config.ConfigSources = append([]any{fixedEndpoint(options.EndpointURL)}, conn.Config.ConfigSources...)
	}
	conn.Config.HTTPClient = plainBodies{conn.Config.HTTPClient}
	conn.Config.Credentials = maskedCredentials{conn.Config.Credentials, task}
	conn.Config.Retryer, conn.Config.RetryMaxAttempts = func() aws.Retryer { return conn.Retry.retryer() }, 0
	conn.Config.APIOptions = append(conn.Config.APIOptions, explainErrors, leaveRetriesToWrite,
		awsmiddleware.AddUserAgentKey("gantry.deploy"))
	if extra := options.AWSConfig.UserAgentExtra; extra != "" {
		conn.Config.APIOptions = append(conn.Config.APIOptions, awsmiddleware.AddUserAgentKey(extra))
	}
	if options.DebugBotocoreEndpointLogs {
		conn.Config.APIOptions = append(conn.Config.APIOptions, recordActions(task))
	}
	return conn, nil
}

// Account returns the caller's account ID. It costs a call, so prefer an ARN that is at hand.
func (c *Conn) Account(ctx context.Context) (string, error) {
	identity, err := sts.NewFromConfig(c.Config).GetCallerIdentity(ctx, nil)
	if err != nil {
		return "", err
	}
	return aws.ToString(identity.Account), nil
}

type loadOption = func(*config.LoadOptions) error

func loadOptions(task *moduleutil.Task, options Options) ([]loadOption, error) {
	hasKeys := options.AccessKey != "" || options.SecretKey != "" || options.SessionToken != ""
	switch {
	case hasKeys && options.Profile != "":
		return nil, fmt.Errorf("both profile %s and access keys are set, by options or the environment: unset one of them",
			options.Profile)
	case hasKeys && (options.AccessKey == "" || options.SecretKey == ""):
		return nil, errors.New("the AWS credentials are incomplete: access_key and secret_key are both needed")
	}
	if options.EndpointURL != "" {
		if endpoint, err := url.Parse(options.EndpointURL); err != nil || endpoint.Host == "" {
			return nil, errors.New("endpoint_url must be a whole URL, such as https://host:443")
		}
	}
	client, err := newHTTPClient(task, options)
	if err != nil {
		return nil, err
	}

	// The SDK would read this again and let it win over the option.
	_ = os.Unsetenv("AWS_CA_BUNDLE")
	if options.AWSConfig.IgnoreConfiguredEndpointURLs {
		_ = os.Setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true")
	}
	settings := []loadOption{
		config.WithRegion(cmp.Or(options.Region, options.AWSConfig.RegionName)),
		config.WithSharedConfigProfile(options.Profile),
		config.WithHTTPClient(client),
	}
	if hasKeys {
		settings = append(settings, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(options.AccessKey, options.SecretKey, options.SessionToken)))
	}
	if options.AWSConfig.UseFIPSEndpoint {
		settings = append(settings, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if options.AWSConfig.UseDualstackEndpoint {
		settings = append(settings, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	return settings, nil
}

// fixedEndpoint is a configuration source that gives every service the same endpoint.
type fixedEndpoint string

func (e fixedEndpoint) GetServiceBaseEndpoint(context.Context, string) (string, bool, error) {
	return string(e), true, nil
}

// maskedCredentials keeps credentials that the chain found out of the output too.
type maskedCredentials struct {
	source aws.CredentialsProvider
	task   *moduleutil.Task
}

func (m maskedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := m.source.Retrieve(ctx)
	if err != nil {
		return found, credentialsError{err}
	}
	m.task.Secret(found.AccessKeyID, found.SecretAccessKey, found.SessionToken)
	return found, nil
}

// A credentialsError is final: the provider has done its own retries.
type credentialsError struct{ error }

func (e credentialsError) Unwrap() error      { return e.error }
func (credentialsError) RetryableError() bool { return false }
