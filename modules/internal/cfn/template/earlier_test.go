package template

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeepingAddsAResourceWithAllThatItRefersTo(t *testing.T) {
	later, err := Parse("later", `
Parameters: {Size: {Type: Number}, Stage: {Type: String}, Unused: {Type: String}}
Conditions: {IsLive: !Equals [!Ref Stage, live]}
Resources:
  News: {Type: AWS::SNS::Topic, Properties: {DisplayName: new}}
  Topic: {Type: AWS::SNS::Topic}
  Key: {Type: AWS::KMS::Key}
  Files:
    Type: AWS::S3::Bucket
    Condition: IsLive
    Properties: {Key: !Sub "${Key.Arn}", Size: !Ref Size, Days: 30, Flag: "no", Notify: !GetAtt News.TopicArn, Kind: AWS::SNS::Topic}
`)
	require.NoError(t, err)
	for _, text := range []string{"Resources:\n  News: {Type: AWS::SNS::Topic}\n", `{"Resources": {"News": {"Type": "AWS::SNS::Topic"}}}`} {
		earlier, err := Parse("earlier", text)
		require.NoError(t, err)
		merged, kept, err := earlier.Keeping(later, []string{"Files", "News"})
		require.NoError(t, err)
		assert.Equal(t, []string{"Files", "Key"}, kept)
		assert.Equal(t, []string{"Size", "Stage"}, keysOf(merged.Parameters, nil))
		assert.Equal(t, later.section("Conditions"), merged.section("Conditions"))
		assert.Equal(t, earlier.section("Resources")["News"], merged.section("Resources")["News"])
		assert.Empty(t, Compare("", later.section("Resources")["Files"], merged.section("Resources")["Files"]))

		again, _, err := earlier.Keeping(merged, []string{"Files"})
		require.NoError(t, err)
		assert.Equal(t, merged.Body, again.Body, "a rerun finds nothing to change")
	}
}

func TestRespelledRestoresTheLinesThatTheGivenTemplateHas(t *testing.T) {
	stored := &Template{Body: "a: caf?\nb: why?\nc: old\n"}
	assert.Equal(t, "a: café\nb: why?\nc: old\n", stored.Respelled(&Template{Body: "c: new\na: café\n"}))
	assert.Equal(t, stored.Body, stored.Respelled(nil))
}
