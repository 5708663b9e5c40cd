package service

import (
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
)

func TestOnlyARecognisedRefusalMeansThatTheNameIsTaken(t *testing.T) {
	for message, isTaken := range map[string]bool{"Creation of service was not idempotent.": true, "A wording that is not recognised.": false} {
		assert.Equal(t, isTaken, isNameTaken(&smithy.GenericAPIError{Code: "InvalidParameterException", Message: message}), message)
	}
}
