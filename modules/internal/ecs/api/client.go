// Package api is the way to ECS: the client, its writes and retries, and how ECS names things and words failures.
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

// A Client is one task's way to ECS.
type Client struct {
	ECS  *ecs.Client
	Conn *aws.Conn
	Site *aws.Site
	Task *moduleutil.Task
	// Timeout limits each wait.
	Timeout time.Duration
}

// Open resolves the connection options. It makes no call to AWS.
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
