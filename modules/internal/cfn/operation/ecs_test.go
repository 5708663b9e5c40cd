package operation

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
)

func TestAServiceIsNamedByItsEvents(t *testing.T) {
	const prefix = "arn:aws:ecs:eu-west-1:123456789012:service/"
	event := func(id, physical, properties string) types.StackEvent {
		return types.StackEvent{EventId: &id, PhysicalResourceId: &physical, ResourceProperties: &properties}
	}
	for want, history := range map[[2]string][]types.StackEvent{
		{"shop", "web"}:    {event("1", prefix+"shop/web", ""), event("failed", "", "")},
		{"shop", "new"}:    {event("1", prefix+"shop/old", ""), event("failed", prefix+"shop/new", ""), event("3", prefix+"shop/old", "")},
		{"legacy", "web"}:  {event("failed", prefix+"web", `{"Cluster": "legacy"}`)},
		{"default", "web"}: {event("failed", prefix+"web", "{}")},
		{"default", ""}:    {event("failed", "", "")},
	} {
		cluster, name := (&culprit{event: event("failed", "", ""), history: history}).service()
		assert.Equal(t, want, [2]string{cluster, name})
	}
}
