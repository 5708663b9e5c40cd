// Package api holds what the ECS modules share: the client, and how ECS names, tags, defaults
// and orders things.
package api

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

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
}

// Open resolves the connection options. It makes no call to AWS.
func Open(ctx context.Context, task *moduleutil.Task, options aws.Options) (*Client, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return nil, err
	}
	return &Client{ECS: ecs.NewFromConfig(conn.Config), Conn: conn, Task: task}, nil
}

// Review adds the region and account to the plan's target, and hands the plan to the task's review.
// The account comes from an ARN that ECS answered with, and costs a call only where there is none.
func (c *Client) Review(ctx context.Context, plan moduleutil.Plan, knownARN string) (apply bool, err error) {
	known, _ := arn.Parse(knownARN)
	account := known.AccountID
	if account == "" && !plan.Empty() {
		if account, err = c.Conn.Account(ctx); err != nil {
			return false, fmt.Errorf("cannot tell which account the plan is for: %w", err)
		}
	}
	plan.Target = []any{account, c.Conn.Config.Region, plan.Target}
	return c.Task.Review(plan)
}

// IsClusterMissing reports whether a call failed because its cluster does not exist.
func IsClusterMissing(err error) bool { return aws.Code(err) == "ClusterNotFoundException" }

// UnlessMissing returns an error for the failures in a reply, other than for things not found.
func UnlessMissing(failures []types.Failure) error {
	for _, failure := range failures {
		if ptr.ToString(failure.Reason) != "MISSING" {
			return fmt.Errorf("ECS answered %s", DescribeFailure(failure))
		}
	}
	return nil
}

// DescribeFailure words one of the failures that ECS reports inside a successful reply.
func DescribeFailure(failure types.Failure) string {
	text := cmp.Or(ptr.ToString(failure.Reason), "no reason")
	if detail := ptr.ToString(failure.Detail); detail != "" {
		text += " (" + detail + ")"
	}
	if name := ShortName(ptr.ToString(failure.Arn)); name != "" {
		text += " for " + name
	}
	return text
}

// ShortName returns the name in an ARN, such as family:revision, and a name as it is.
func ShortName(nameOrARN string) string {
	return nameOrARN[strings.LastIndex(nameOrARN, "/")+1:]
}

// Names reports whether given, which may be a name or an ARN, stands for the ARN that ECS shows.
func Names(given, live string) bool {
	return given == live || !arn.IsARN(given) && ShortName(given) == ShortName(live)
}

// Result returns an API object as a result shows it: in the API's own spelling, and empty if nil.
func Result[T any](object *T) map[string]any {
	if object == nil {
		return map[string]any{}
	}
	return moduleutil.Encode(object, moduleutil.CamelCase).(map[string]any)
}

// Results is [Result] for a list.
func Results[T any](objects []T) []map[string]any {
	results := make([]map[string]any, len(objects))
	for i := range objects {
		results[i] = Result(&objects[i])
	}
	return results
}
