package api

import (
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
)

func TestWhichRefusalsPass(t *testing.T) {
	for refusal, passes := range map[smithy.GenericAPIError]bool{
		{Code: "InvalidParameterException", Message: "The target group arn:tg does not have an associated load balancer."}: true,
		{Code: "InvalidParameterException", Message: "Unable to assume role and validate the specified targetGroupArn."}:   true,
		{Code: "ClientException", Message: "ECS was unable to assume the role 'new' that was provided for this task."}:     true,
		{Code: "InvalidParameterException", Message: "A wording that is not recognised."}:                                  false,
		{Code: "UpdateInProgressException"}:                                             true,
		{Code: "InvalidParameterException", Message: "TaskDefinition is inactive"}:      false,
		{Code: "AccessDeniedException", Message: "You are unable to assume this role."}: false,
	} {
		assert.Equal(t, passes, retryWindow(&refusal) > 0, refusal.Message)
	}
}
