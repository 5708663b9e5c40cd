package template

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func problem(t *testing.T, text string, given map[string]string) string {
	if err := mustParse(t, text).Check(given, map[string]any{"AWS::Region": "eu-west-1"}); err != nil {
		return err.Error()
	}
	return ""
}

func TestParameterConstraints(t *testing.T) {
	for _, c := range []struct{ declaration, good, bad, want string }{
		{`Type: String, AllowedValues: [s, m]`, "s", "xl", "must be one of its AllowedValues"},
		{`Type: String, AllowedPattern: "[a-z]+|x1"`, "x1", "a1", "must match its AllowedPattern [a-z]+|x1"},
		{`Type: String, MinLength: 2`, "ab", "é", "is below its MinLength of 2"},
		{`Type: String, MaxLength: "1", NoEcho: true`, "é", "ab", "is above its MaxLength of 1"},
		{`Type: String, MinLength: 1, ConstraintDescription: Name it`, "a", "", "is below its MinLength of 1 (Name it)"},
		{`Type: Number`, "-1.5e3", "ten", "must be a number"},
		{`Type: Number, MaxValue: 5`, "5.0", "9", "is above its MaxValue of 5"},
		{`Type: Number, MinValue: 0.5`, "(known after apply: stack a, output B)", "0", "is below its MinValue of 0.5"},
		{`Type: Number, AllowedValues: [1, 2]`, "2", "3", "must be one of its AllowedValues"},
		{`Type: List<Number>`, "1, 2", "1,x", "must be a number"},
		{`Type: CommaDelimitedList, AllowedValues: [a, b]`, "b, a", "a,c", "must be one of its AllowedValues"},
		{`Type: CommaDelimitedList, AllowedPattern: "[a-z]"`, "a,b", "a,B", "must match its AllowedPattern [a-z]"},
		{`Type: String, AllowedPattern: "(?=.*[0-9]).{2,}"`, "a1", "ab", "must match its AllowedPattern (?=.*[0-9]).{2,}"},
		{`Type: String, AllowedPattern: "[a-z&&[^b]]++", MaxLength: 1`, "a", "ab", "is above its MaxLength of 1"},
	} {
		text := "{Parameters: {P: {" + c.declaration + "}}, Resources: {A: {Type: T}}}"
		assert.Empty(t, problem(t, text, map[string]string{"P": c.good}), c.declaration)
		assert.Equal(t, "parameter P "+c.want, problem(t, text, map[string]string{"P": c.bad}))
	}
}

func TestMistakesInATemplate(t *testing.T) {
	const parameter = "Resources: {A: {Type: T}}\nParameters: {P: {Type: String, Default: a}}\n"
	const regional = "Mappings: {M: {us-east-1: {Size: 1}}}\n" +
		"Conditions: {US: !Equals [!Ref AWS::Region, us-east-1], Open: !Equals [!Ref AWS::StackName, a]}\n"
	for text, want := range map[string]string{
		"resources: {A: 1}":                                  "the template has no Resources",
		"Resources: {A: {type: T}}":                          "resource A has no Type",
		"Resources: {A: {Type: T, Metadata: !Ref Bb}}":       "the template refers to Bb, which is neither a parameter nor a resource",
		"Resources: {A: {Type: T, DependsOn: [Bb]}}":         "the template refers to Bb, which is neither a parameter nor a resource",
		"Resources: {A: {Type: T, Size: 1}}":                 "resource A has the unknown attribute Size; a property belongs under Properties",
		"Resources: {a-b: {Type: T}}":                        "the name a-b in Resources is not made of letters and digits alone",
		"Resources: {A: {Type: T, Condition: C}}":            "A is under the condition C, which the template does not define",
		"Resources: {A: {Type: T, Metadata: !If [C, 1, 2]}}": "Fn::If uses the condition C, which the template does not define",
		"Resources: {A: {Type: T}}\nOutputs: {O: {Value: }}": "output O has no Value",
		"Resources: {A: {Type: T, Metadata: !Ref B}, B: {Type: T, DependsOn: A}, C: {Type: T}}": "these resources depend on each other " +
			"in a circle, or on those that do: A, B",
		regional + "Resources: {A: {Type: T, Metadata: !FindInMap [M, !Ref AWS::Region, Size]}}":              "Fn::FindInMap finds nothing at [M eu-west-1]",
		regional + "Resources: {A: {Type: T, Condition: US}, B: {Type: T, DependsOn: A}}":                     "B needs resource A, whose condition is false",
		regional + "Resources: {A: {Type: T, Condition: US}, B: {Type: T, Metadata: !If [US, !Ref A, none]}}": "",
		regional + "Resources: {A: {Type: T, Condition: Open, Metadata: !FindInMap [M, eu-west-1, Size]}}":    "",

		"Transform: M\nResources: {A: {Type: T, P: !Ref Made}}":                             "",
		"Resources: {A: {Type: T}}\nParameters: {P: {Type: Number, Default: x}}":            "parameter P must be a number",
		parameter + "Rules: {R: {Assertions: [{Assert: !Contains [[b], !Ref P]}]}}":         "the parameters break rule R",
		parameter + "Rules: {R: {Assertions: [{Assert: !EachMemberIn [[!Ref P], [a]]}]}}":   "",
		parameter + "Rules: {R: {RuleCondition: !Equals [1, 2], Assertions: [Assert: no]}}": "",
	} {
		assert.Equal(t, want, problem(t, text, nil), text)
	}
}
