package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersion1MarksAreRead(t *testing.T) {
	for description, want := range map[string]Mark{
		"gantry.deploy/1 inputs=ab12":                         {Inputs: "ab12"},
		"gantry.deploy/1 inputs=ab12 no-tags no-topics":       {Inputs: "ab12", NoTags: true, NoTopics: true},
		"gantry.deploy/1 inputs=ab12 files=cd34 replaces=e-f": {Inputs: "ab12", Files: "cd34", Replaces: "e-f"},
		"gantry.deploy/1 inputs=ab12 plan=0f":                 {Inputs: "ab12", Plan: "0f"},
		"gantry.deploy/1 inputs=ab12 open role=arn:role/a=b":  {Inputs: "ab12", Open: true, Role: "arn:role/a=b"},
	} {
		assert.Equal(t, want, ParseMark(description))
		assert.Equal(t, description, want.String())
	}
}

func TestOtherDescriptionsAreNoMarks(t *testing.T) {
	for _, description := range []string{"", "Release 42", "gantry.deploy/1", "gantry.deploy/2 inputs=ab12"} {
		assert.Zero(t, ParseMark(description), description)
	}
}
