package api

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
)

func TestARefusalThatIsNotRecognizedStaysAFailure(t *testing.T) {
	type meaning struct{ isNotFound, isNoChange, isConflict bool }
	const invalid = "ValidationError"
	for _, c := range []struct {
		code, message string
		want          meaning
	}{
		{invalid, "Stack with id app does not exist", meaning{isNotFound: true}},
		{invalid, "Stack [app] does not exist", meaning{isNotFound: true}},
		{invalid, "Stack:arn:aws:cloudformation:eu-west-1:1:stack/app/1 does not exist", meaning{isNotFound: true}},
		{"ChangeSetNotFound", "in any words", meaning{isNotFound: true, isConflict: true}},
		{invalid, "No updates are to be performed.", meaning{isNoChange: true}},
		{invalid, NoChangesReason, meaning{isNoChange: true}},
		{invalid, "Stack:app is in UPDATE_IN_PROGRESS state and can not be updated.", meaning{isConflict: true}},
		{"AlreadyExistsException", "in any words", meaning{isConflict: true}},

		{invalid, "There is no stack app", meaning{}},
		{invalid, "The stack is unchanged", meaning{}},
		{invalid, "The stack is busy", meaning{}},
		{invalid, "Role arn:aws:iam::1:role/deploy does not exist", meaning{}},
		{invalid, "Value 'Stack app does not exist' at 'stackName' failed to satisfy constraint", meaning{}},
		{invalid, "Parameter 'Note' failed to satisfy constraint: No updates are to be performed.", meaning{}},
		{"AccessDenied", "Stack with id app does not exist", meaning{}},
		{"Throttling", "No updates are to be performed.", meaning{}},
	} {
		err := &smithy.GenericAPIError{Code: c.code, Message: c.message}
		assert.Equal(t, c.want, meaning{IsNotFound(err), IsNoChange(err), IsConflict(AsConflict(err))}, c.message)
	}
}

func TestAChangeSetWhoseReasonIsNotRecognizedHasFailed(t *testing.T) {
	for reason, isEmpty := range map[string]bool{
		NoChangesReason:                   true,
		"No updates are to be performed.": true,
		"Nothing differs":                 false,
		"":                                false,
		"Transform Expand failed with: No updates are to be performed.": false,
	} {
		set := &ChangeSet{Status: types.ChangeSetStatusFailed, StatusReason: &reason}
		assert.Equal(t, isEmpty, set.HasNoChanges(), reason)
	}
}
