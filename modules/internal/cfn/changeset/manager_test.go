package changeset

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/api"
)

func TestAFailureThatNamesNoOtherChangeSetIsNotANestedOne(t *testing.T) {
	const own = "arn:aws:cloudformation:eu-west-1:123456789012:changeSet/rel/1"
	for _, reason := range []string{"", "Nested change set was not successfully created", own + " is invalid"} {
		set := &api.ChangeSet{ChangeSetId: new(own), ChangeSetName: new("rel"), Status: types.ChangeSetStatusFailed, StatusReason: &reason}
		err := (&Manager{}).Failure(t.Context(), set)
		assert.EqualError(t, err, "change set rel failed: "+reason)
		assert.False(t, IsNestedFailure(err), reason)
	}
}
