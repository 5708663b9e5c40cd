package template

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const functionsTemplate = `
Parameters:
  Env: {Type: String}
  Count: {Type: Number}
  Zones: {Type: CommaDelimitedList}
  Later: {Type: String}
  Laters: {Type: CommaDelimitedList}
  Password: {Type: String, NoEcho: true}
Mappings:
  Sizes: {prod: {Disk: 100}}
Conditions:
  IsProd: !Equals [!Ref Env, prod]
  IsLater: !Equals [!Ref Later, x]
  IsDev: !Not [!Condition IsProd]
  HasPassword: !Not [!Equals [!Ref Password, ""]]
  Either: !Or [!Condition HasPassword, !Condition IsProd]
  Both: !And [!Condition HasPassword, !Condition IsDev]
Resources:
  DevOnly: {Type: T, Condition: IsDev}
  Probe:
    Type: T
    Condition: IsProd
    Value: `

var functionsValues = map[string]any{
	"Env": "prod", "Count": "3", "Zones": "a, b", "Password": "hunter2", "AWS::Region": "eu-west-1",
	"Later": "(known after apply: stack a, output B)", "Laters": "(known after apply: stack a, output C)",
}

func TestFunctions(t *testing.T) {
	for expression, want := range map[string]string{
		"!Ref Count":                           `3`,
		"!Ref Zones":                           `["a","b"]`,
		"!Ref Queue":                           `"${Queue}"`,
		"!GetAtt [Queue, Arn]":                 `"${Queue.Arn}"`,
		"!GetAtt Queue.Arn":                    `"${Queue.Arn}"`,
		"!ImportValue {'Fn::Sub': '${Env}-x'}": `"${import prod-x}"`,
		"!Sub '${AWS::Region}/${Queue.Arn}/${!Env}/${'":    `"eu-west-1/${Queue.Arn}/${Env}/${"`,
		"!Sub ['${a}-${Env}', {a: !Ref Count}]":            `"3-prod"`,
		"!Join ['+', !Ref Zones]":                          `"a+b"`,
		"!Select [1, !Split ['-', x-y]]":                   `"y"`,
		"!Select [2, !Ref Zones]":                          `{"Fn::Select":[2,["a","b"]]}`,
		"!FindInMap [Sizes, !Ref Env, Disk]":               `100`,
		"!FindInMap [Sizes, prod, !Ref Q]":                 `{"Fn::FindInMap":{"Among":{"Disk":100},"Keys":["Sizes","prod","${Q}"]}}`,
		"[!If [IsDev, 1, !Ref 'AWS::NoValue'], 2]":         `[2]`,
		"[!If [Either, 1, 2], !If [Both, 1, 2]]":           `[1,2]`,
		"!If [HasPassword, 1, 2]":                          `{"Fn::If":[{"Fn::Not":[{"Fn::Equals":["********",""]}]},1,2]}`,
		"!Sub 'admin:${Password}'":                         `"admin:********"`,
		"!Sub 'x/${Later}'":                                `"x/(known after apply: stack a, output B)"`,
		"!Split [',', !Ref Later]":                         `"(known after apply)"`,
		"!Join ['+', !Ref Laters]":                         `"(known after apply)"`,
		"!Sub ['x${a}', {a: !If [IsLater, 1, 2]}]":         `"(known after apply)"`,
		"!FindInMap [Sizes, !Ref Later, Disk]":             `"(known after apply)"`,
		"!FindInMap [Sizes, dev, Disk, {DefaultValue: 8}]": `8`,
		"!Split [t, !Ref Password]":                        `{"Fn::Split":["t","********"]}`,
	} {
		stack, err := mustParse(t, functionsTemplate+expression).Resolve(functionsValues)
		require.NoError(t, err)
		require.Len(t, stack.Resources, 1)
		got, err := json.Marshal(stack.Resources["Probe"].Attributes)
		require.NoError(t, err)
		assert.JSONEq(t, `{"Value":`+want+`}`, string(got), expression)
	}
}

func TestReferencesThatMultiplyAreRefused(t *testing.T) {
	expression := "x"
	for range 30 {
		expression = "!Sub ['" + strings.Repeat("${a}", 10) + "', {a: " + expression + "}]"
	}
	_, err := mustParse(t, functionsTemplate+expression).Resolve(functionsValues)
	assert.ErrorContains(t, err, "with its references filled in")
}
