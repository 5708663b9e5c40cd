package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/stack/request"
)

func TestContradictoryOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]changeSetOptions{
		"stack_name is required":           {State: "present"},
		"state must be executed or absent": {State: "present", ChangeSetID: "arn:x"},
		"cannot be combined":               {State: "executed", ChangeSetID: "arn:x", Inputs: request.Inputs{Tags: map[string]any{}}},
	} {
		assert.ErrorContains(t, options.check(), want)
	}
}
