package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/template"
)

func TestANestedTemplateIsHeldToItsParameters(t *testing.T) {
	for declaration, want := range map[string]string{
		"Type: Number": "has no default, so its parent must give it",
		"Type: Number, Default: x, ConstraintDescription: See template_parameters": "must be a number (See template_parameters)",
	} {
		state, child := stateWith(t, parent), stateWith(t, "{Parameters: {Size: {"+declaration+"}}, Resources: {News: {Type: T}}}")
		state.Nested = map[string]*template.Template{"Child": child.Template}
		assert.EqualError(t, state.CheckResources(app, nil), "in nested stack Child: parameter Size "+want)
	}
}
