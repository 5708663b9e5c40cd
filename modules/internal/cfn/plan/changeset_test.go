package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// stateWith returns the state of a healthy stack whose parameters have their defaults.
func stateWith(t *testing.T, text string) State {
	parsed, err := template.Parse("test", text)
	require.NoError(t, err)
	return StateOf(&types.Stack{StackStatus: types.StackStatusCreateComplete}, parsed)
}

func queueWith(t *testing.T, properties string) State {
	return stateWith(t, "Resources: {Jobs: {Type: 'AWS::SQS::Queue', Properties: {"+properties+"}}}")
}

// modified returns CloudFormation's entry for a resource, with a detail for each property that it names.
func modified(name, kind string, properties ...string) types.ResourceChange {
	change := types.ResourceChange{Action: types.ChangeActionModify, LogicalResourceId: &name, ResourceType: &kind}
	for _, property := range properties {
		target := &types.ResourceTargetDefinition{Attribute: types.ResourceAttributeProperties, Name: &property}
		change.Details = append(change.Details, types.ResourceChangeDetail{ChangeSource: types.ChangeSourceDirectModification, Target: target})
	}
	return change
}

// untouchedChild is the entry that CloudFormation lists for every nested stack.
func untouchedChild() types.ResourceChange {
	change := modified("Child", template.NestedStack)
	change.Details = []types.ResourceChangeDetail{{ChangeSource: types.ChangeSourceAutomatic}}
	return change
}

const parent = "Resources: {Child: {Type: 'AWS::CloudFormation::Stack', Properties: {TemplateURL: 'https://child'}}}"

func diffOf(t *testing.T, set *ChangeSet) Diff {
	diff, err := FromChangeSet(set, false)
	require.NoError(t, err)
	return diff
}

// fieldsOf returns a line for each field of the named resource.
func fieldsOf(diff Diff, name string) (lines []string) {
	for _, field := range byName(diff.Changes)[name].Fields {
		lines = append(lines, fmt.Sprintf("%s: %v -> %v", field.Path, field.Before, field.After))
	}
	return lines
}

func TestEveryActionIsToldApart(t *testing.T) {
	for _, c := range []struct {
		listed      types.ChangeAction
		replacement types.Replacement
		want        moduleutil.Action
	}{
		{"Add", "", "add"}, {"Remove", "", "remove"}, {"Import", "", "import"}, {"Modify", "False", "modify"},
		{"Modify", "True", "replace"}, {"Modify", "Conditional", "replace"}, {"SyncWithActual", "", "modify"},
		{"Dynamic", "", "unknown"}, {"OfALaterAPI", "", "unknown"},
	} {
		listed := modified("Jobs", "AWS::SQS::Queue")
		listed.Action, listed.Replacement = c.listed, c.replacement
		diff := diffOf(t, &ChangeSet{Before: queueWith(t, "QueueName: a"), After: queueWith(t, "QueueName: b"), Changes: []types.ResourceChange{listed}})
		require.Len(t, diff.Changes, 1)
		assert.Equal(t, c.want, diff.Changes[0].Action, "%+v", c)
		assert.Equal(t, c.replacement == "Conditional", diff.Changes[0].Conditional, "%+v", c)
		assert.Contains(t, fieldsOf(diff, "Jobs"), "Properties.QueueName: a -> b")
	}
}

func TestValuesAreFoundHoweverLittleAWSGives(t *testing.T) {
	const oldPolicy, newPolicy = `{"maxReceiveCount": "3", "same": "x"}`, `{"maxReceiveCount": "5", "same": "x"}`
	const before, after = `"RedrivePolicy": ` + oldPolicy + `, "VisibilityTimeout": "30"`, `"RedrivePolicy": ` + newPolicy + `, "VisibilityTimeout": "60"`
	names := func() types.ResourceChange {
		return modified("Jobs", "AWS::SQS::Queue", "RedrivePolicy", "VisibilityTimeout")
	}
	contexts, values := names(), names()
	contexts.BeforeContext, contexts.AfterContext = new(`{"Properties": {`+before+`}}`), new(`{"Properties": {`+after+`}}`)
	for i, pair := range [][2]string{{oldPolicy, newPolicy}, {"30", "60"}} {
		target := values.Details[i].Target
		target.Path, target.BeforeValue, target.AfterValue = new("/Properties/"+*target.Name), &pair[0], &pair[1]
	}
	for name, c := range map[string]struct {
		listed       types.ResourceChange
		hasTemplates bool
	}{
		"contexts": {contexts, true}, "contexts alone": {contexts, false}, "values": {values, true}, "values alone": {values, false},
		"names": {names(), true}, "nothing": {modified("Jobs", "AWS::SQS::Queue"), true},
	} {
		set := &ChangeSet{Changes: []types.ResourceChange{c.listed}}
		if c.hasTemplates {
			set.Before, set.After = queueWith(t, before), queueWith(t, after)
		}
		want := []string{"Properties.RedrivePolicy.maxReceiveCount: 3 -> 5", "Properties.VisibilityTimeout: 30 -> 60"}
		assert.Equal(t, want, fieldsOf(diffOf(t, set), "Jobs"), name)
	}
}

func TestPlaceholdersInValuesArePutIntoWords(t *testing.T) {
	for reported, shown := range map[string]string{"(Truncated-Signature):0abc": "b", "{{changeSet:KNOWN_AFTER_APPLY}}": "(known after apply)"} {
		listed := modified("Jobs", "AWS::SQS::Queue", "QueueName")
		listed.BeforeContext, listed.AfterContext = new(`{"Properties": {"QueueName": "a"}}`), new(`{"Properties": {"QueueName": "`+reported+`"}}`)
		diff := diffOf(t, &ChangeSet{Before: queueWith(t, "QueueName: a"), After: queueWith(t, "QueueName: b"), Changes: []types.ResourceChange{listed}})
		assert.Equal(t, []string{"Properties.QueueName: a -> " + shown}, fieldsOf(diff, "Jobs"))
	}
}

func TestOtherValuesBesideASecretStillShow(t *testing.T) {
	const body = "Parameters: {Password: {Type: String, NoEcho: true, Default: hunter2}}\n" +
		"Resources: {Jobs: {Type: 'AWS::SQS::Queue', Properties: {Login: !Sub 'admin:${Password}', Colour: red}}}"
	const definition = `{"Properties": {"Login": "admin:hunter2", "Colour": "red"}}`
	listed := modified("Jobs", "AWS::SQS::Queue", "Colour")
	listed.BeforeContext, listed.AfterContext = new(definition), new(strings.Replace(definition, "red", "blue", 1))
	set := &ChangeSet{Before: stateWith(t, body), After: stateWith(t, strings.Replace(body, "red", "blue", 1)), Changes: []types.ResourceChange{listed}}
	assert.Equal(t, []string{"Properties.Colour: red -> blue"}, fieldsOf(diffOf(t, set), "Jobs"))
}

func TestANestedStackThatIsNotLookedIntoIsUnknown(t *testing.T) {
	set := &ChangeSet{Before: stateWith(t, parent), After: stateWith(t, parent), Changes: []types.ResourceChange{untouchedChild()}}
	assert.Equal(t, map[string]moduleutil.Action{"Child": "unknown"}, actions(diffOf(t, set)))

	set.Nested = map[string]*ChangeSet{"Child": {Before: queueWith(t, ""), After: queueWith(t, "")}}
	assert.True(t, diffOf(t, set).IsEmpty())
}

func TestAnEditThatTheChangeSetOmitsIsInThePlan(t *testing.T) {
	firewall := func(action, priority, more string) State {
		rules := "Rules: [{Name: admin, Action: {" + action + ": {}}, Priority: '" + priority + "'}]"
		return stateWith(t, "Resources: {Acl: {Type: 'AWS::WAFv2::WebACL', Properties: {"+rules+more+"}}}")
	}
	listing := func(property, before, after string) []types.ResourceChange {
		listed := modified("Acl", "AWS::WAFv2::WebACL", property)
		listed.BeforeContext, listed.AfterContext = new(`{"Properties": `+before+`}`), new(`{"Properties": `+after+`}`)
		return []types.ResourceChange{listed}
	}
	omitted := []string{"Properties.Rules[0].Action.Allow: map[] -> <nil>", "Properties.Rules[0].Action.Block: <nil> -> map[]"}
	for name, c := range map[string]struct {
		after  State
		listed []types.ResourceChange
		beside []string
	}{
		"alone": {after: firewall("Block", "1", "")},
		"beside another property": {
			firewall("Block", "1", ", Description: new"), listing("Description", `{}`, `{"Description": "new"}`),
			[]string{"Properties.Description: <nil> -> new"},
		},
		"within a listed property": {
			firewall("Block", "2", ""), listing("Rules", `{"Rules": [{"Priority": "1"}]}`, `{"Rules": [{"Priority": "2"}]}`),
			[]string{"Properties.Rules[0].Priority: 1 -> 2"},
		},
	} {
		own := &ChangeSet{Before: firewall("Allow", "1", ""), After: c.after, Changes: c.listed}
		root := &ChangeSet{
			Before: stateWith(t, parent), After: stateWith(t, parent),
			Changes: []types.ResourceChange{untouchedChild()}, Nested: map[string]*ChangeSet{"Child": own},
		}
		for path, set := range map[string]*ChangeSet{"Acl": own, "Child/Acl": root} {
			diff := diffOf(t, set)
			assert.Equal(t, moduleutil.Modify, actions(diff)[path], name)
			assert.Equal(t, append(c.beside, omitted...), fieldsOf(diff, path), name)
		}
	}
}
