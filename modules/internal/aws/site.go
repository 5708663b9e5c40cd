package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"gantry.deploy/moduleutil"
)

// A Site is the account, region and endpoint at which a connection reaches one service. It implements
// [moduleutil.Site].
type Site struct {
	conn *Conn

	mu    sync.Mutex
	place moduleutil.Target
	// isIdentified is true once the account was taken from an ARN or asked of STS. It may still be empty.
	isIdentified bool
}

// Site returns the site of a service, given by its ID in the SDK.
func (c *Conn) Site(ctx context.Context, service string) *Site {
	endpoints := chainEndpoints{sources: c.Config.ConfigSources}
	site := &Site{conn: c, place: moduleutil.Target{Region: c.Config.Region}}
	if endpoint, err := url.Parse(cmp.Or(endpoints.specific(ctx, service), aws.ToString(c.Config.BaseEndpoint))); err == nil {
		endpoint.User, endpoint.RawQuery = nil, ""
		site.place.Endpoint = endpoint.String()
	}
	return site
}

// LearnAccount takes the account from an ARN that the service answered with, which saves a call to STS.
func (s *Site) LearnAccount(resourceARN *string) {
	if parsed, err := arn.Parse(aws.ToString(resourceARN)); err == nil && parsed.AccountID != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.place.Account, s.isIdentified = parsed.AccountID, true
	}
}

// Place returns the region and the endpoint, and the account if it is known already. It makes no call.
func (s *Site) Place() moduleutil.Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.place
}

// Identify is like Place, but asks STS for the account if that is not known yet. The account stays empty only at
// an endpoint that has returned no ARN and does not serve STS.
func (s *Site) Identify(ctx context.Context) (moduleutil.Target, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isIdentified {
		account, err := s.conn.Account(ctx)
		if err != nil {
			return s.place, fmt.Errorf("cannot tell which account the plan is for: %w", err)
		}
		s.place.Account, s.isIdentified = account, true
	}
	return s.place, nil
}
