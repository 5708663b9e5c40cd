package template

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"gantry.deploy/moduleutil"
)

func resolved(t require.TestingT, text string) *Stack {
	stack, err := mustParse(t, text).Resolve(nil)
	require.NoError(t, err)
	return stack
}

func TestDiffSortsResourcesIntoActions(t *testing.T) {
	before := resolved(t, `Resources: {Edit: {Type: T, P: 1}, Gone: {Type: T}, Retyped: {Type: T},
  Same: {Type: T}, Vague: {Type: T}}`)
	after := resolved(t, `Resources: {Edit: {Type: T, P: 2}, New: {Type: T}, Retyped: {Type: U},
  Same: {Type: T}, Vague: {Type: T, Condition: C}}`)
	actions := map[string]moduleutil.Action{}
	for _, change := range Diff(before, after, false) {
		actions[change.Name] = change.Action
	}
	assert.Equal(t, map[string]moduleutil.Action{
		"Edit": moduleutil.Modify, "Gone": moduleutil.Remove, "New": moduleutil.Add,
		"Retyped": moduleutil.Replace, "Vague": moduleutil.Unknown,
	}, actions)
}

func headings(changes []moduleutil.Change) (lines []string) {
	for _, change := range changes {
		lines = append(lines, string(change.Action)+map[bool]string{true: "? ", false: " "}[change.Conditional]+change.Name)
	}
	return lines
}

func TestKnockOnChanges(t *testing.T) {
	const text = `Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: a, DelaySeconds: 1}, DependsOn: Alone}
  ByRef: {Type: AWS::X::Y, Properties: {QueueId: !Ref Queue}}
  ByArn: {Type: T, Properties: {P: !Sub "${Queue.Arn}/x"}}
  ByAttribute: {Type: T, Properties: {P: !GetAtt Queue.Delay}}
  AfterRef: {Type: T, Properties: {P: !Ref ByRef}}
  Alone: {Type: T, Properties: {P: !Sub "${!Queue}"}}`
	for name, c := range map[string]struct {
		old, new  string
		worstCase bool
		want      []string
	}{
		"in place": {"DelaySeconds: 1", "DelaySeconds: 2", false, []string{"modify ByAttribute", "modify Queue"}},
		"replaced": {"QueueName: a", "QueueName: b", false,
			[]string{"modify AfterRef", "modify ByArn", "modify ByAttribute", "replace? ByRef", "replace Queue"}},
		"at worst": {"DelaySeconds: 1", "DelaySeconds: 2", true,
			[]string{"unknown AfterRef", "unknown ByArn", "unknown ByAttribute", "unknown ByRef", "unknown Queue"}},
		"only the order": {", DependsOn: Alone", "", false, nil},
	} {
		changes := Diff(resolved(t, text), resolved(t, strings.Replace(text, c.old, c.new, 1)), c.worstCase)
		assert.Equal(t, c.want, headings(changes), name)
	}
}

func TestLoops(t *testing.T) {
	template := mustParse(t, `
Transform: AWS::LanguageExtensions
Parameters: {Names: {Type: CommaDelimitedList}}
Resources:
  Fn::ForEach::Outer: [Name, !Ref Names, {"Fn::ForEach::Inner": [N, [1, 2], {
    "T&{Name}${N}": {Type: T, Properties: {A: !Ref Name, B: !Sub "${Name}/${N}", C: "${Name}"}}}]}]`)
	stack, err := template.Resolve(map[string]any{"Names": "a-1,b"})
	require.NoError(t, err)
	assert.Equal(t, []string{"add Ta11", "add Ta12", "add Tb1", "add Tb2"}, headings(Diff(&Stack{}, stack, false)))
	assert.Equal(t, map[string]any{"A": "a-1", "B": "a-1/2", "C": "${Name}"}, stack.Resources["Ta12"].Property("Properties"))

	stack, err = template.Resolve(nil)
	require.NoError(t, err)
	assert.Empty(t, stack.Resources)
	assert.Contains(t, stack.Unexpanded, "Fn::ForEach::Outer")
}

func TestCompareGoesByTheTextThatCloudFormationPassesOn(t *testing.T) {
	assert.Empty(t, Compare("", []any{json.Number("30"), true, "caf?"}, []any{"30", "true", "café"}))
	assert.Len(t, Compare("", json.Number("1.10"), json.Number("1.1")), 1)
	assert.Len(t, Compare("", "café", "caf?"), 1)
}

// resources draws a template's Resources, from so few names that two draws overlap.
var resources = rapid.MapOf(rapid.SampledFrom([]string{"A", "B", "C"}), rapid.Custom(func(t *rapid.T) map[string]any {
	scalar := rapid.SampledFrom([]any{"007", "1.10", "2010-09-09", "no", "a: b", "two\nlines", "é", 5, true, []any{"x", 1}})
	return map[string]any{
		"Type":       rapid.SampledFrom([]string{"T", "U"}).Draw(t, "type"),
		"Properties": rapid.MapOf(rapid.SampledFrom([]string{"P", "Q", "R"}), scalar).Draw(t, "properties"),
	}
}))

func written(t *rapid.T, marshal func(any) ([]byte, error), section map[string]map[string]any) *Stack {
	text, err := marshal(map[string]any{"Resources": section})
	require.NoError(t, err)
	return resolved(t, string(text))
}

func TestJSONAndYAMLOfOneTemplateDoNotDiffer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		section := resources.Draw(t, "resources")
		assert.Equal(t, written(t, json.Marshal, section), written(t, yaml.Marshal, section))
	})
}

func TestApplyingADiffLeavesNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stack := written(t, json.Marshal, resources.Draw(t, "before"))
		wanted := written(t, yaml.Marshal, resources.Draw(t, "after"))
		for _, change := range Diff(stack, wanted, false) {
			properties := map[string]any{}
			maps.Copy(properties, mapping(stack.Resources[change.Name].Attributes["Properties"]))
			for _, field := range change.Fields {
				if name, isProperty := strings.CutPrefix(field.Path, "Properties."); isProperty {
					require.Equal(t, properties[name], field.Before)
					properties[name] = field.After
				}
			}
			maps.DeleteFunc(properties, func(_ string, value any) bool { return value == nil })
			stack.Resources[change.Name] = Entry{Type: change.Kind, Attributes: map[string]any{"Properties": properties}, References: map[string][]Reference{}}
			if change.Action == moduleutil.Remove {
				delete(stack.Resources, change.Name)
			}
		}
		assert.Equal(t, wanted.Resources, stack.Resources)
	})
}
