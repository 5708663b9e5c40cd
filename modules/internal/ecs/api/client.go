// Package api holds what the ECS modules share: the client, and how ECS names, tags, defaults
// and orders things.
package api

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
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
	Task *moduleutil.Task
	// Timeout limits each wait.
	Timeout time.Duration

	mu sync.Mutex
	// account is nil until an ARN or STS has told it.
	account *string
}

// Open resolves the connection options. It makes no call to AWS.
func Open(ctx context.Context, task *moduleutil.Task, options aws.Options) (*Client, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return nil, err
	}
	return &Client{ECS: ecs.NewFromConfig(conn.Config), Conn: conn, Task: task, Timeout: propagationTimeout}, nil
}

// Apply is [moduleutil.Task.Apply] for a plan whose target lacks the account and the region.
func (c *Client) Apply(ctx context.Context, plan moduleutil.Plan, write func(context.Context) error) (applied bool, err error) {
	target := plan.Target.(moduleutil.Target)
	target.Region, target.Account = c.Conn.Config.Region, c.knownAccount()
	if !plan.Empty() {
		if target.Account, err = c.findAccount(ctx); err != nil {
			return false, err
		}
	}
	plan.Target = target
	return c.Task.Apply(ctx, plan, write)
}

// LearnAccount takes the account from an ARN that ECS answered with, which saves a call to STS.
func (c *Client) LearnAccount(resourceARN *string) {
	if resourceARN == nil {
		return
	}
	if parsed, err := arn.Parse(*resourceARN); err == nil && parsed.AccountID != "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.account = &parsed.AccountID
	}
}

func (c *Client) knownAccount() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.account == nil {
		return ""
	}
	return *c.account
}

// findAccount returns "" at an endpoint that has shown no ARN and serves no STS.
func (c *Client) findAccount(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.account == nil {
		account, err := c.Conn.Account(ctx)
		if err != nil {
			return "", fmt.Errorf("cannot tell which account the plan is for: %w", err)
		}
		c.account = &account
	}
	return *c.account, nil
}
