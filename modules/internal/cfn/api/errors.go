package api

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/aws"
)

// CloudFormation gives most refusals the one code ValidationError, and a failed change set no code at all, so
// only their text tells them apart. In each case below, a text that is not recognized leaves an ordinary
// failure. The patterns that turn a failure into a success must match from the start of the message, since a
// message can quote a template or a parameter.

// NoChangesReason is CloudFormation's reason for an empty change set, which amazon.aws passes on in check mode.
const NoChangesReason = "The submitted information didn't contain changes. Submit different information to create a change set."

var (
	notFoundText  = regexp.MustCompile(`^(Stack|ChangeSet)\b.* does not exist`)
	noChangesText = regexp.MustCompile(`^(The submitted information didn't contain changes|No updates are to be performed)`)
)

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// IsInvalid reports whether CloudFormation refused a call with a ValidationError.
func IsInvalid(err error) bool { return aws.Code(err) == "ValidationError" }

// IsNotFound reports whether a call named a stack or change set that does not exist. If the text is not
// recognized, the read fails, and nothing is taken to be absent.
func IsNotFound(err error) bool {
	return aws.Code(err) == "ChangeSetNotFound" || IsInvalid(err) && notFoundText.MatchString(aws.Message(err))
}

// IsNoChange reports whether an update or a change set was refused because it would change nothing. If the
// text is not recognized, the task fails, and does not report the stack as up to date.
func IsNoChange(err error) bool { return IsInvalid(err) && noChangesText.MatchString(aws.Message(err)) }

// FailedValidation reports whether a status reason says that CloudFormation's early validation failed, whose details
// only DescribeEvents has. It looks for two phrases: a change set uses the first, and a direct create or update the
// second. The answer only decides whether a failure's message gets those details.
func FailedValidation(reason string) bool {
	return containsAny(reason, "AWS::EarlyValidation", "Call DescribeEvents")
}

// A Conflict is the error returned when another operation on the stack got there first. What the task
// observed is then out of date, and it can start over.
type Conflict struct{ Cause error }

func (e Conflict) Error() string { return e.Cause.Error() }
func (e Conflict) Unwrap() error { return e.Cause }

// IsConflict reports whether err holds a [Conflict].
func IsConflict(err error) bool {
	_, is := errors.AsType[Conflict](err)
	return is
}

// AsConflict wraps err in a [Conflict] if a write was refused because of another operation. If the text is not
// recognized, the task fails. If it is recognized wrongly, the task is only read and reviewed again.
func AsConflict(err error) error {
	codes := []string{"AlreadyExistsException", "InvalidChangeSetStatus", "ChangeSetNotFound"}
	phrases := []string{"_IN_PROGRESS", "already exists and cannot be created", "cannot be called from current stack status"}
	if slices.Contains(codes, aws.Code(err)) || IsInvalid(err) && containsAny(aws.Message(err), phrases...) {
		return Conflict{err}
	}
	return err
}
