package taskdef

import (
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
)

func TestOnlyARecognisedRefusalMeansAbsent(t *testing.T) {
	for refusal, isAbsent := range map[smithy.GenericAPIError]bool{
		{Code: "ClientException", Message: "Unable to describe task definition."}:       true,
		{Code: "ClientException", Message: "User is not authorized"}:                    false,
		{Code: "ClientException", Message: "A wording that is not recognised."}:         false,
		{Code: "AccessDeniedException", Message: "Unable to describe task definition."}: false,
	} {
		assert.Equal(t, isAbsent, isNotFound(&refusal), refusal.Error())
	}
}
