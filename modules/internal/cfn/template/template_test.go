package template

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func mustParse(t require.TestingT, text string) *Template {
	template, err := Parse("app.yml", text)
	require.NoError(t, err)
	return template
}

func TestShortTagsEqualTheirLongForms(t *testing.T) {
	short := mustParse(t, `
A: !Ref 30
B: !If [Big, !GetAtt Queue.Arn, !Ref "AWS::NoValue"]
C: !Not [!Condition Big]
D: !Transform {Name: M}
E: !!str 5`)
	long := mustParse(t, `{"A": {"Ref": "30"}, "C": {"Fn::Not": [{"Condition": "Big"}]}, "D": {"Fn::Transform": {"Name": "M"}},
		"B": {"Fn::If": ["Big", {"Fn::GetAtt": "Queue.Arn"}, {"Ref": "AWS::NoValue"}]}, "E": "5"}`)
	assert.Equal(t, long.sections, short.sections)
}

func TestScalarsKeepTheirSpelling(t *testing.T) {
	for text, want := range map[string]any{
		"2010-09-09": "2010-09-09", "012345678901": "012345678901", "1.10": "1.10", "1e3": "1e3", "0x1F": "0x1F",
		"18446744073709551617": json.Number("18446744073709551617"), "-1.5": json.Number("-1.5"),
		"yes": true, "Off": false, `"yes"`: "yes", "~": nil,
	} {
		assert.Equal(t, want, mustParse(t, "A: "+text).sections["A"], text)
	}
}

func TestJSONThatYAMLWouldRefuseIsRead(t *testing.T) {
	assert.Equal(t, "😀/", mustParse(t, "{\n\t\"A\": \"\\ud83d\\ude00\\/\"}").sections["A"])
}

func TestOnlyAliasesChangeTheBody(t *testing.T) {
	const plain = "# Kept\nA:   {b: 1}\n"
	assert.Equal(t, plain, mustParse(t, plain).Body)

	aliased := mustParse(t, "A: &a {x: 1, y: !Ref P}\nB: &b {x: 2, z: '007'}\nC: {<<: [*a, *b], y: 3}\n")
	assert.Equal(t, map[string]any{"x": json.Number("1"), "y": json.Number("3"), "z": "007"}, aliased.sections["C"])
	assert.NotContains(t, aliased.Body, "&")
	assert.Equal(t, aliased.sections, mustParse(t, aliased.Body).sections)
}

func TestAnOmittedValueIsStillNullOnceAliasesAreWrittenOut(t *testing.T) {
	sent := mustParse(t, "A: &a\n  x:\nB: [*a]\n").Body
	assert.Equal(t, []any{map[string]any{"x": nil}}, mustParse(t, sent).sections["B"])
}

func TestARepeatedKeyIsAWarning(t *testing.T) {
	assert.Equal(t, []string{"app.yml, line 2: the key A is given twice."}, mustParse(t, "A: 1\nA: 2").Warnings)
}

func TestLimitsAreEnforced(t *testing.T) {
	var aliases, merges strings.Builder
	aliases.WriteString("a0: &a0 [x]\n")
	merges.WriteString("a0: &a0 {x: 1}\n")
	for n := 1; n < 40; n++ {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", n, n-1)
		fmt.Fprintf(&merges, "a%d: &a%[1]d {<<: *a%d, l%[1]d: *a%[2]d}\n", n, n-1)
	}
	for text, cause := range map[string]string{
		aliases.String():                      "with its aliases written out",
		merges.String():                       "with its aliases written out",
		"a: &a [*a]":                          "nested more than",
		"a: &a {<<: *a}":                      "nested more than",
		"a: {<<: 1}":                          "<< takes a mapping",
		"a: " + strings.Repeat("x", MaxBytes): "larger than",
		strings.Repeat(`{"a":`, 102) + "1" + strings.Repeat("}", 102): "nested more than",
	} {
		_, err := Parse("app.yml", text)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOpen(t *testing.T) {
	for text, want := range map[string]bool{
		"Resources: {A: {Type: T, Properties: {P: !ImportValue x}}}":           false,
		"Parameters: {P: {Type: 'AWS::SSM::Parameter::Name'}}":                 false,
		"Parameters: {P: {Type: 'AWS::SSM::Parameter::Value<String>'}}":        true,
		"Transform: AWS::Serverless-2016-10-31":                                true,
		"Mappings: {M: !Transform {Name: 'AWS::Include'}}":                     true,
		"Resources: {A: {Type: 'My::Own::Thing::MODULE'}}":                     true,
		"Resources: {A: {Type: 'AWS::CloudFormation::Stack'}}":                 true,
		"Resources: {A: {Type: T, Properties: {P: 'x{{resolve:ssm:/name}}'}}}": true,
	} {
		assert.Equal(t, want, mustParse(t, text).Open(), text)
	}
}

func TestOnlyAFaultOfSyntaxIsLeftToCloudFormation(t *testing.T) {
	for text, want := range map[string]bool{
		`{"Description": "in\/out", "Resources": {"A": {"Type": "T"},}}`: true,
		"a:\n\tb: 1": true, "a: 1\n---\nb: 1": false, "a: &a [*a]": false, "words": false,
	} {
		_, err := Parse("app.yml", text)
		require.Error(t, err)
		assert.Equal(t, want, IsSyntaxError(err), text)
	}
}

func TestAPlaceholderIsTextWhereverItStands(t *testing.T) {
	const unknown = "(known after apply: stack net, output Vpc)"
	template := mustParse(t, "A: "+unknown+"\nB: &b [x-"+unknown+"]\nC: *b")
	want := map[string]any{"A": unknown, "B": []any{"x-" + unknown}, "C": []any{"x-" + unknown}}
	assert.Equal(t, want, template.sections)
	assert.Equal(t, want, mustParse(t, template.Body).sections)
}

func TestAnEditChangesOneValueAndKeepsTheFormat(t *testing.T) {
	edits := []Edit{{Path{"A", "0", "Fn::Transform", "At"}, map[string]any{"Key": "a: b"}}}
	for text, want := range map[string]string{
		"A: [!Transform {At: ./x}]\nB: [1.10, yes, !Ref P]\n":   "A: [!Transform {At: {Key: 'a: b'}}]\nB: [1.10, yes, !Ref P]\n",
		`{"A": [{"Fn::Transform": {"At": ".\/x"}}], "B": 1.10}`: `{"A":[{"Fn::Transform":{"At":{"Key":"a: b"}}}],"B":1.10}` + "\n",
	} {
		edited, err := mustParse(t, text).Edit("app.yml", edits)
		require.NoError(t, err)
		assert.Equal(t, want, edited.Body)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(functionsTemplate)
	f.Add(`{"Resources": {"A": {"Type": "T", "Condition": "C"}}, "Conditions": {"C": {"Fn::Not": [{"Condition": "C"}]}}}`)
	f.Add("Resources: {A: &a {Type: T, Properties: {P: !Sub ['${x}', {x: !Select [0, !Split [a, b]]}]}}, B: {<<: *a}}")
	f.Add("A: &a !Sub >\n  a\n   b\nB: [*a, 'c', \"d\", ~]\n")
	f.Fuzz(func(t *testing.T, text string) {
		template, err := Parse("app.yml", text)
		if err != nil {
			require.ErrorContains(t, err, "app.yml")
			return
		}
		require.Equal(t, template.sections, mustParse(t, template.Body).sections, "what is sent is not what was planned")
		if stack, err := template.Resolve(map[string]any{"Env": "prod"}); err == nil {
			require.Empty(t, Diff(stack, stack, false))
			require.Len(t, Diff(&Stack{}, stack, false), len(stack.Resources))
		}
	})
}

func TestTextSurvivesWritingOutAliases(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := rapid.SampledFrom([]string{"|", "|+", "|-", "|2", ">", ">+", ">-", ">2", "!Sub |", "!Sub >", ""}).Draw(t, "header")
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a b", "  indented", "\ttabbed", "# c ", "é😀"}), 0, 5).Draw(t, "lines")
		template, err := Parse("app.yml", "A: &a "+header+"\n  "+strings.Join(lines, "\n  ")+"\nB: [*a]\nC:\n- *a\n- D: *a\n")
		if err != nil {
			t.Skip("not YAML")
		}
		require.Equal(t, template.sections, mustParse(t, template.Body).sections)
	})
}
