package cfn

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersion1MarksAreRead(t *testing.T) {
	for description, want := range map[string]mark{
		"gantry.deploy/1 inputs=ab12":                        {inputs: "ab12"},
		"gantry.deploy/1 inputs=ab12 no-tags no-topics":      {inputs: "ab12", noTags: true, noTopics: true},
		"gantry.deploy/1 inputs=ab12 open role=arn:role/a=b": {inputs: "ab12", open: true, role: "arn:role/a=b"},
	} {
		got, isOurs := parseMark(description)
		assert.True(t, isOurs)
		assert.Equal(t, want, got)
		assert.Equal(t, description, want.String())
	}
}

func TestOtherDescriptionsAreNoMarks(t *testing.T) {
	for _, description := range []string{"", "Release 42", "gantry.deploy/1", "gantry.deploy/2 inputs=ab12"} {
		_, isOurs := parseMark(description)
		assert.False(t, isOurs, description)
	}
}

// A set that a user has kept is found again only while its inputs hash as they did.
func TestVersion1HashesStay(t *testing.T) {
	for password, want := range map[string]string{
		"":        "830bd2c8c300a153d3d2b44e112ba658bd43161c88ee44fe4bc6e1c211c2855e",
		"hunter2": "19a0bde6b083e05499a8d43b6ba179621a20aab8c879180cd599498252452ab6",
	} {
		d := &deployment{Run: &Run{}, request: &request{tags: map[string]string{"Team": "payments"}}}
		d.target = target{Account: "123456789012", Region: "eu-west-1", Stack: "app"}
		d.source.url = "ssm-doc://app"
		if password != "" {
			d.arguments = map[string]argument{"Password": {value: &password}}
		}
		d.setAfter()
		assert.Equal(t, want, d.newMark().inputs)
	}
}
