package service

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/ecs/model/ecstest"
)

func TestAReplyThatRunsSomethingElseIsAFailure(t *testing.T) {
	for _, test := range []struct{ options, sent, failure string }{
		{"", "task_definition: 'web:2'", `as it was sent: taskDefinition is "web:1" instead of "web:2"`},
		{"", "desired_count: 5", "as it was sent: desiredCount is 2 instead of 5"},
		{"launch_type: FARGATE", "capacity_provider_strategy: []", "went back to launch type EC2"},
	} {
		err := taskWith(t, test.options).verify(t.Context(), ecstest.FromYAML[settings](t, test.sent), steady(t, "").Service)
		assert.ErrorContains(t, err, test.failure)
	}
}

func TestWhatIsNoDifferenceInAReply(t *testing.T) {
	for name, test := range map[string]struct{ sent, reply string }{
		"a count that moved and was not sent": {"task_definition: 'web:1'", "desired_count: 3"},
		"the rollback of a breaker that is off": {
			"deployment_configuration: {deployment_circuit_breaker: {enable: false, rollback: true}}",
			"deployment_configuration: {deployment_circuit_breaker: {enable: false, rollback: false}}",
		},
	} {
		assert.Empty(t, compareReply(ecstest.FromYAML[settings](t, test.sent), steady(t, test.reply).Service).fields(), name)
	}
}
