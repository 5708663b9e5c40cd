package aws

import (
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
)

func TestOnlyRecognisedThrottlingOfCloudWatchIsRetried(t *testing.T) {
	retryer := RetryPolicy{Attempts: 2}.retryer()
	for refusal, isRetried := range map[smithy.GenericAPIError]bool{
		{Code: "FailedResourceAccessException", Message: "Unable to create alarms due to reason: Rate exceeded"}: true,
		{Code: "FailedResourceAccessException", Message: "A wording that is not recognised."}:                    false,
		{Code: "ValidationException", Message: "Rate exceeded"}:                                                  false,
	} {
		assert.Equal(t, isRetried, retryer.IsErrorRetryable(&refusal), refusal.Error())
	}
}
