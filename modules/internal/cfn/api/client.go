// Package api makes the calls to CloudFormation and S3. It reads each list to its last page, tells "not found"
// from other errors, and classifies stack statuses. It knows nothing of plans.
package api

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
)

// ConcurrentReads keeps a fan-out over stacks or change sets within CloudFormation's low rate limits.
const ConcurrentReads = 4

// A Client makes one task's calls to CloudFormation and S3.
type Client struct {
	Conn *aws.Conn
	Site *aws.Site
	// SDK is the SDK's client, for the calls whose replies need no interpreting.
	SDK *cloudformation.Client

	task *moduleutil.Task
}

// New returns a Client for the connection. It makes no call to AWS.
func New(ctx context.Context, task *moduleutil.Task, conn *aws.Conn) *Client {
	return &Client{Conn: conn, Site: conn.Site(ctx, cloudformation.ServiceID), SDK: cloudformation.NewFromConfig(conn.Config), task: task}
}

// WarnUnread warns that a read failed and that the plan goes on without it. The plan is then less exact, so deny may refuse it.
func (c *Client) WarnUnread(what string, err error) {
	c.task.Warnf("%s cannot be read, so the plan may show its changes as unknown: %v", what, err)
}

// Region returns the region that the client works in.
func (c *Client) Region() string { return c.Conn.Config.Region }

// A paginator is any of the SDK's paginators.
type paginator[Page any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*cloudformation.Options)) (Page, error)
}

// collect returns the items of all pages.
func collect[Page, Item any](ctx context.Context, pages paginator[Page], itemsOf func(Page) []Item) (all []Item, err error) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, itemsOf(page)...)
	}
	return all, nil
}
