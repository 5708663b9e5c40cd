package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/smithy-go/middleware"

	"gantry.deploy/moduleutil"
)

var errNoRegion = errors.New("no AWS region is set: give the region option, AWS_REGION, or a profile that has one")

// A loader reads the SDK's configuration from the environment and the shared files, with the task's options on
// top. It reads them again when credentials expire, since another program may have renewed them.
type loader struct {
	options  Options
	settings []func(*config.LoadOptions) error
	sessions *sessionCache
}

func newLoader(task *moduleutil.Task, options Options) (*loader, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	direct, err := newHTTPClient(options)
	if err != nil {
		return nil, err
	}
	proxies, err := parseProxies(task, options.AWSConfig.Proxies)
	if err != nil {
		return nil, err
	}

	// The SDK would read this again and let it win over the option.
	_ = os.Unsetenv("AWS_CA_BUNDLE")
	if options.AWSConfig.IgnoreConfiguredEndpointURLs {
		_ = os.Setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true")
	}
	settings := []func(*config.LoadOptions) error{
		config.WithRegion(cmp.Or(options.Region, options.AWSConfig.RegionName)),
		config.WithSharedConfigProfile(options.Profile),
		config.WithHTTPClient(withProxies(direct, proxies)),
		// A container's credentials are served beside it, where a proxy cannot reach them.
		config.WithEndpointCredentialOptions(func(container *endpointcreds.Options) { container.HTTPClient = direct }),
	}
	if options.hasKeys() {
		settings = append(settings, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(options.AccessKey, options.SecretKey, options.SessionToken)))
	}
	if options.AWSConfig.UseFIPSEndpoint {
		settings = append(settings, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if options.AWSConfig.UseDualstackEndpoint {
		settings = append(settings, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	return &loader{options: options, settings: settings, sessions: newSessionCache(task)}, nil
}

func (l *loader) load(ctx context.Context) (aws.Config, chain, error) {
	// The SDK makes the chain's clients while it loads, so only middleware given now reaches them.
	endpoints := &chainEndpoints{option: l.options.EndpointURL}
	loaded, err := config.LoadDefaultConfig(ctx, append(slices.Clip(l.settings), config.WithAPIOptions([]func(*middleware.Stack) error{
		endpoints.redirect, markLocalCalls, boundReplies(l.options.readTimeout()),
	}))...)
	if err != nil {
		return loaded, chain{}, fmt.Errorf("cannot load the AWS configuration: %w", err)
	}
	if loaded.Region == "" {
		return loaded, chain{}, errNoRegion
	}
	endpoints.general, endpoints.sources = aws.ToString(loaded.BaseEndpoint), loaded.ConfigSources
	return loaded, newChain(loaded, l.options, l.sessions), nil
}

func (o Options) hasKeys() bool {
	return o.AccessKey != "" || o.SecretKey != "" || o.SessionToken != ""
}

func (o Options) check() error {
	unknown := cmp.Or(
		moduleutil.RequireKnown("access_key", o.AccessKey), moduleutil.RequireKnown("secret_key", o.SecretKey),
		moduleutil.RequireKnown("session_token", o.SessionToken), moduleutil.RequireKnown("profile", o.Profile),
		moduleutil.RequireKnown("assume_role", o.AssumeRole), moduleutil.RequireKnown("region", o.Region),
		moduleutil.RequireKnown("endpoint_url", o.EndpointURL), moduleutil.RequireKnownPath("aws_ca_bundle", o.AWSCABundle),
	)
	switch {
	case unknown != nil:
		return unknown
	case o.hasKeys() && o.Profile != "":
		return fmt.Errorf("both profile %s and access keys are set, by options or the environment: unset one of them", o.Profile)
	case o.hasKeys() && (o.AccessKey == "" || o.SecretKey == ""):
		return errors.New("the AWS credentials are incomplete: access_key and secret_key are both needed")
	}
	if o.EndpointURL != "" {
		if endpoint, err := url.Parse(o.EndpointURL); err != nil || endpoint.Host == "" {
			return errors.New("endpoint_url must be a whole URL, such as https://host:443")
		}
	}
	if role := o.role(); role != nil {
		return role.check()
	}
	return nil
}
