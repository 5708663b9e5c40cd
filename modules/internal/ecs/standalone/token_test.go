package standalone

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
)

// Tasks carry the fingerprint, and a later release must recognise them by it.
func TestTheFingerprintIsStable(t *testing.T) {
	l := launch{request: ecs.RunTaskInput{TaskDefinition: ptr.String("web:1"), Count: ptr.Int32(2)}}
	assert.Equal(t, "4d8a72f18cd0f531cee9a632f51b7979", fingerprint(l.content("release-7")))
}
