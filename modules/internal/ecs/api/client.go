// Package api wraps the ECS client of the SDK. It retries writes, reads services, and handles ECS's names and
// failures.
package api

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
)

// ConcurrentReads is how many batches are read at once. More would only be throttled.
const ConcurrentReads = 8

// A Client is the ECS client of one Ansible task, with the connection that it uses.
type Client struct {
	ECS  *ecs.Client
	Conn *aws.Conn
	Site *aws.Site
	Task *moduleutil.Task
	// Timeout limits each wait.
	Timeout time.Duration
}

// Open returns a client for the connection options. It makes no call to AWS.
func Open(ctx context.Context, task *moduleutil.Task, options aws.Options) (*Client, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return nil, err
	}
	return New(ctx, task, conn), nil
}

// New makes a client on a connection that is open already.
func New(ctx context.Context, task *moduleutil.Task, conn *aws.Conn) *Client {
	return &Client{
		ECS: ecs.NewFromConfig(conn.Config), Conn: conn, Site: conn.Site(ctx, ecs.ServiceID), Task: task, Timeout: propagationTimeout,
	}
}
