// Package cfn plans, deploys and describes CloudFormation stacks.
//
// A [Client] reads. A [Run] changes one stack: it observes it, plans from the templates or from a
// change set, has the plan reviewed, and follows the operation that it starts to the end.
package cfn

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
)

// concurrentReads keeps a fan-out over stacks or change sets within CloudFormation's low rate limits.
const concurrentReads = 4

// A Client is one task's access to CloudFormation.
type Client struct {
	task *moduleutil.Task
	conn *aws.Conn
	api  *cloudformation.Client
}

// Open makes a client. It makes no call to AWS.
func Open(ctx context.Context, task *moduleutil.Task, options aws.Options) (*Client, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return nil, err
	}
	return newClient(task, conn), nil
}

func newClient(task *moduleutil.Task, conn *aws.Conn) *Client {
	return &Client{task: task, conn: conn, api: cloudformation.NewFromConfig(conn.Config)}
}

// allPages calls fetch with each page's token until it returns none.
func allPages[T any](fetch func(token *string) (items []T, next *string, err error)) ([]T, error) {
	var all []T
	var token *string
	for {
		items, next, err := fetch(token)
		if err != nil {
			return nil, err
		}
		if all, token = append(all, items...), next; token == nil || *token == "" {
			return all, nil
		}
	}
}

// refusedWith reports whether CloudFormation refused a call in any of these words. It gives most
// refusals the same code, so only the words tell them apart.
func refusedWith(err error, phrases ...string) bool {
	return aws.Code(err) == "ValidationError" && containsAny(aws.Message(err), phrases...)
}

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}

func isNotFound(err error) bool {
	return aws.Code(err) == "ChangeSetNotFound" || refusedWith(err, "does not exist")
}

// noChanges holds both of the ways in which CloudFormation says that there is nothing to do.
var noChanges = []string{"didn't contain changes", "No updates are to be performed"}
