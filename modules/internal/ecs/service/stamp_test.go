package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Services carry the stamp, and a later release must be able to read it.
func TestTheFormatOfTheStampIsStable(t *testing.T) {
	begun := stamp{entry: "0123456789abcdef-2", phase: writing, deployment: "ecs-svc/2", origin: "ecs-svc/1", next: hashOf(new("web:2")), since: 7}
	assert.Equal(t, map[string]string{"gantry.deploy/plan": "1 0123456789abcdef-2 writing - ecs-svc/2 ecs-svc/1 972269617bf9 7"}, begun.asTag().After)
}
