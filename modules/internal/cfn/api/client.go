// Package api is how the modules talk to CloudFormation and S3: it reads to the last page, tells
// "not found" from other errors, and says what a status means. It knows no plan.
package api

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
)

// ConcurrentReads keeps a fan-out over stacks or change sets within CloudFormation's low rate limits.
const ConcurrentReads = 4

// A Client is one task's access to CloudFormation.
type Client struct {
	Conn *aws.Conn
	Site *aws.Site
	// SDK is for the calls whose replies need no interpreting.
	SDK *cloudformation.Client

	task *moduleutil.Task
}

// New makes a client. It makes no call to AWS.
func New(ctx context.Context, task *moduleutil.Task, conn *aws.Conn) *Client {
	return &Client{Conn: conn, Site: conn.Site(ctx, cloudformation.ServiceID), SDK: cloudformation.NewFromConfig(conn.Config), task: task}
}

// WarnUnread is for a failed read that a plan can do without. It tells the user why the plan is
// vaguer, and so why deny may refuse it.
func (c *Client) WarnUnread(what string, err error) {
	c.task.Warnf("%s cannot be read, so the plan may show its changes as unknown: %v", what, err)
}

// Region returns the region that the client works in.
func (c *Client) Region() string { return c.Conn.Config.Region }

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

// refusedWith reports whether CloudFormation refused a call in any of these words. It gives most
// refusals the same code, so only the words tell them apart.
func refusedWith(err error, phrases ...string) bool {
	return IsInvalid(err) && containsAny(aws.Message(err), phrases...)
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// IsInvalid reports whether CloudFormation refused a call for what it held.
func IsInvalid(err error) bool { return aws.Code(err) == "ValidationError" }

// IsNotFound reports whether a call named a stack or change set that does not exist.
func IsNotFound(err error) bool {
	return aws.Code(err) == "ChangeSetNotFound" || refusedWith(err, "does not exist")
}

// NoChangesReason is how CloudFormation words an empty change set, which amazon.aws passes on in check mode.
const NoChangesReason = "The submitted information didn't contain changes. Submit different information to create a change set."

// noChanges holds both of the ways in which CloudFormation says that there is nothing to do.
var noChanges = []string{"didn't contain changes", "No updates are to be performed"}

// IsNoChange reports whether an update or a change set was refused because it would change nothing.
func IsNoChange(err error) bool { return refusedWith(err, noChanges...) }

// A Conflict is the error of work that another operation on the stack got ahead of. What was
// observed is then out of date, and the work can start over.
type Conflict struct{ Cause error }

func (e Conflict) Error() string { return e.Cause.Error() }
func (e Conflict) Unwrap() error { return e.Cause }

// IsConflict reports whether err holds a [Conflict].
func IsConflict(err error) bool {
	_, is := errors.AsType[Conflict](err)
	return is
}

// AsConflict marks the refusals that a write meets when another operation got ahead of it.
func AsConflict(err error) error {
	codes := []string{"AlreadyExistsException", "InvalidChangeSetStatus", "ChangeSetNotFound"}
	phrases := []string{"_IN_PROGRESS", "already exists and cannot be created", "cannot be called from current stack status"}
	if slices.Contains(codes, aws.Code(err)) || refusedWith(err, phrases...) {
		return Conflict{err}
	}
	return err
}
