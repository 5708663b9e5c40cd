package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A chain is a credentials provider. It uses the credentials that the SDK finds, and assumes the role in
// assume_role with them if one is given.
type chain struct {
	base link
	role *link
	// login is the [loginKey].
	login string
}

// A link is one credentials provider of a [chain], with the source that messages name for it.
type link struct {
	provider aws.CredentialsProvider
	source   source
}

func newChain(config aws.Config, options Options, sessions *sessionCache) chain {
	found := config.Credentials
	c := chain{base: link{found, sourceOf(found, options)}, login: loginKey(config, options)}
	if isShareable(found) {
		c.base.provider = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			return sessions.retrieve(ctx, c.login, found)
		})
	}
	role := options.role()
	if role == nil {
		return c
	}
	config.Credentials, config.HTTPClient = c.base, plainBodies{config.HTTPClient}
	config.Retryer, config.RetryMaxAttempts = newRetryPolicy(options.AWSConfig.Retries).retryer, 0
	session := aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), role.ARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.ExternalID = cmp.Or(role.SessionName, "gantry.deploy"), optional.NonZero(role.ExternalID)
		o.Duration = cmp.Or(role.Duration, o.Duration)
	}))
	assume := aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		base, err := c.base.Retrieve(ctx)
		if err != nil {
			return base, err
		}
		return sessions.retrieve(ctx, keyWith(c.login, base, role), session)
	})
	c.role = &link{assume, source{
		name:     fmt.Sprintf("assume_role %s with %s", role.ARN, c.base.source.name),
		remedy:   "Check that those are valid and may call sts:AssumeRole, and the role's trust policy and external ID",
		callsAWS: true,
	}}
	return c
}

func (c chain) last() link { return *cmp.Or(c.role, &c.base) }

func (c chain) source() source { return c.last().source }

func (l link) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := l.provider.Retrieve(ctx)
	if isNotServed(err) && !lacksCredentials(err) {
		found, err = l.provider.Retrieve(context.WithValue(ctx, skipOptionKey{}, true))
	}
	if earlier, ok := errors.AsType[credentialsError](err); ok {
		return found, earlier
	}
	if err != nil {
		return found, credentialsError{cause: err, source: l.source}
	}
	return found, nil
}

// role returns the role to assume, or nil if there is none.
func (o Options) role() *Role {
	if o.AssumeRole == nil {
		return nil
	}
	return cmp.Or(o.AssumeRole.Value, &Role{ARN: o.AssumeRole.Text})
}

func (r Role) check() error {
	if parsed, err := arn.Parse(r.ARN); err != nil || !strings.HasPrefix(parsed.Resource, "role/") {
		return errors.New("assume_role needs a role's ARN, such as arn:aws:iam::123456789012:role/deploy")
	}
	if r.Duration != 0 && (r.Duration < 15*time.Minute || r.Duration > 12*time.Hour) {
		return fmt.Errorf("assume_role.duration must be from 15 minutes to 12 hours, not %s", r.Duration)
	}
	return nil
}

// A renewable is a credentials provider that masks the chain's credentials in the output, and loads new ones when
// AWS says that they have expired. The SDK renews only credentials whose expiry it knows, and by its own clock.
type renewable struct {
	loader *loader
	task   *moduleutil.Task

	mu    sync.Mutex
	chain chain
}

func (r *renewable) current() chain {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.chain
}

func (r *renewable) Retrieve(ctx context.Context) (found aws.Credentials, err error) {
	err = r.loader.sessions.retryIfStale(func() error {
		found, err = r.current().last().Retrieve(ctx)
		return err
	})
	r.task.Secret(found.AccessKeyID, found.SecretAccessKey, found.SessionToken)
	return found, err
}

// renew loads the credentials again, and reports whether they differ from the expired ones.
func (r *renewable) renew(ctx context.Context, expired aws.Credentials) (bool, error) {
	_, fresh, err := r.loader.load(ctx)
	if err != nil {
		return false, err
	}
	r.mu.Lock()
	r.chain = fresh
	r.mu.Unlock()
	found, err := r.Retrieve(ctx)
	return err == nil && (found.AccessKeyID != expired.AccessKeyID || found.SessionToken != expired.SessionToken), err
}

// renewOnExpiry adds a middleware that repeats an attempt which failed only because its credentials had expired, or
// were an earlier task's and no longer serve.
func (r *renewable) renewOnExpiry(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("RenewOnExpiry", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (out middleware.FinalizeOutput, metadata middleware.Metadata, err error) {
		var used aws.Credentials
		isRepeat := false
		err = r.loader.sessions.retryIfStale(func() (err error) {
			request := in.Request.(*smithyhttp.Request).Clone()
			if isRepeat {
				if err := request.RewindStream(); err != nil {
					return err
				}
			}
			isRepeat = true
			used, err = r.Retrieve(ctx)
			if err == nil {
				out, metadata, err = next.HandleFinalize(ctx, middleware.FinalizeInput{Request: request})
			}
			return err
		})
		if !hasExpired(err) || lacksCredentials(err) {
			return out, metadata, err
		}
		renewed, renewErr := r.renew(ctx, used)
		return out, metadata, cmp.Or[error](renewErr, expiryError{err, renewed})
	}), "Retry", middleware.After)
}

type expiryError struct {
	error
	renewed bool
}

func (e expiryError) Unwrap() error        { return e.error }
func (e expiryError) RetryableError() bool { return e.renewed }

// A credentialsError is a failure to get credentials. It is not retried, since the provider has made its own
// retries.
type credentialsError struct {
	cause  error
	source source
}

func (e credentialsError) Unwrap() error      { return e.cause }
func (credentialsError) RetryableError() bool { return false }

func (e credentialsError) Error() string {
	remedy := e.source.remedy
	switch {
	case !e.source.callsAWS:
	case isNotServed(e.cause):
		remedy = "The endpoint does not serve that call: name one that does in AWS_ENDPOINT_URL_STS, or _SSO and _SSO_OIDC"
	default:
		remedy = cmp.Or(networkAdvice(e.cause), remedy)
	}
	return fmt.Sprintf("no AWS credentials from %s: %s. %s", e.source.name, strings.TrimSuffix(rootCause(e.cause), "."), remedy)
}

func lacksCredentials(err error) bool {
	_, ok := errors.AsType[credentialsError](err)
	return ok
}
