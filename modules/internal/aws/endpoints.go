package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// An endpointSource is a part of the SDK's configuration that may name a service's endpoint.
type endpointSource interface {
	GetServiceBaseEndpoint(ctx context.Context, service string) (url string, found bool, err error)
}

// fixedEndpoint is an [endpointSource] that gives every service the same endpoint.
type fixedEndpoint string

func (e fixedEndpoint) GetServiceBaseEndpoint(context.Context, string) (string, bool, error) {
	return string(e), true, nil
}

// credentialServices lists the services from which the SDK's chain gets credentials.
var credentialServices = []string{"STS", "SSO", "SSO OIDC", "Signin"}

// chainEndpoints chooses the endpoints for the clients of the credential chain. The SDK makes those clients before
// it has read the general endpoint, so they would otherwise ignore it and call AWS.
type chainEndpoints struct {
	// option is endpoint_url, and general is AWS_ENDPOINT_URL or the profile's endpoint_url.
	option, general string
	sources         []any
}

// skipOptionKey is the context key of a second attempt, which is made without endpoint_url because that did not
// serve the call.
type skipOptionKey struct{}

// of returns the endpoint for a call to the service, or "" to leave the choice to the SDK.
func (e *chainEndpoints) of(ctx context.Context, service string) string {
	if !slices.Contains(credentialServices, service) {
		return ""
	}
	option, specific := unlessAtAWS(e.option), e.specific(ctx, service)
	if ctx.Value(skipOptionKey{}) != nil {
		return cmp.Or(specific, option, unlessAtAWS(e.general))
	}
	return cmp.Or(option, specific, unlessAtAWS(e.general))
}

// specific returns the endpoint that a setting such as AWS_ENDPOINT_URL_STS gives this one service.
func (e *chainEndpoints) specific(ctx context.Context, service string) string {
	if ignored, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, e.sources); ignored {
		return ""
	}
	for _, source := range e.sources {
		if source, ok := source.(endpointSource); ok {
			if endpoint, found, _ := source.GetServiceBaseEndpoint(ctx, service); found {
				return endpoint
			}
		}
	}
	return ""
}

// unlessAtAWS returns the endpoint, or "" if it is one of AWS's own, such as a VPC endpoint. Each of those serves
// only one service, so the chain's clients cannot use it.
func unlessAtAWS(endpoint string) string {
	parsed, err := url.Parse(endpoint)
	if err == nil && slices.ContainsFunc([]string{".amazonaws.com", ".amazonaws.com.cn", ".api.aws"}, func(domain string) bool {
		return strings.HasSuffix(parsed.Hostname(), domain)
	}) {
		return ""
	}
	return endpoint
}

// isForInstanceMetadata reports whether a call is to the instance metadata service, judging by its operation's
// name. The service in the context does not tell, since the call inherits it from the call that needs the
// credentials.
func isForInstanceMetadata(stack *middleware.Stack) bool {
	return stack.ID() == "getToken" || stack.ID() == "GetMetadata"
}

func (e *chainEndpoints) redirect(stack *middleware.Stack) error {
	const id = "ResolveEndpointV2"
	usual, ok := stack.Finalize.Get(id)
	if !ok || isForInstanceMetadata(stack) {
		return nil // The clients of instance and container metadata have an address of their own.
	}
	_, err := stack.Finalize.Swap(id, middleware.FinalizeMiddlewareFunc(id, func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (out middleware.FinalizeOutput, metadata middleware.Metadata, err error) {
		endpoint := e.of(ctx, middleware.GetServiceID(ctx))
		if endpoint == "" {
			return usual.HandleFinalize(ctx, in, next)
		}
		base, err := url.Parse(endpoint)
		if err != nil {
			return out, metadata, fmt.Errorf("the endpoint for %s is no URL", middleware.GetServiceID(ctx))
		}
		to := in.Request.(*smithyhttp.Request).URL
		to.Scheme, to.Host, to.Path, to.RawPath = base.Scheme, base.Host, smithyhttp.JoinPath(base.Path, to.Path), ""
		return next.HandleFinalize(ctx, in)
	}))
	return err
}

// isNotServed reports whether a server answered a call as one that it has never heard of.
func isNotServed(err error) bool {
	status := httpStatus(err)
	if status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented {
		return true
	}
	unknown := []string{"", "UnknownError", "UnknownOperation", "UnknownOperationException", "InvalidAction", "MissingAction"}
	return status != 0 && !IsOutage(err) && slices.Contains(unknown, Code(err))
}
