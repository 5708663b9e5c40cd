package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

func TestAnyTypeMayHoldDataUnlessItIsKnownNotTo(t *testing.T) {
	for kind, expected := range map[string]bool{
		"AWS::S3::Bucket": true, "AWS::EC2::Volume": true, "AWS::EC2::Instance": true, "AWS::Route53::HostedZone": true,
		"AWS::Serverless::SimpleTable": true, "AWS::Glue::Database": true, "Custom::Policy": true, "MongoDB::Atlas::Cluster": true,
		"AWS::S3::BucketPolicy": false, "AWS::RDS::DBSubnetGroup": false, "AWS::EC2::SecurityGroup": false, "AWS::ECS::Service": false,
		"AWS::IAM::Role": false, "AWS::Lambda::Function": false,
	} {
		assert.Equal(t, expected, mayHoldData(kind), kind)
	}
}

func TestLosses(t *testing.T) {
	const bucket, topic = "AWS::S3::Bucket", "AWS::SNS::Topic"
	policy := func(name string) template.Entry {
		return template.Entry{Attributes: map[string]any{"DeletionPolicy": name}}
	}
	holdings := Holdings{
		Declared: map[string]template.Entry{"Retained": policy("Retain"), "Saved": policy("Snapshot")}, Imported: []string{"Theirs"},
	}
	change := func(action moduleutil.Action, kind, name string) moduleutil.Change {
		return moduleutil.Change{Action: action, Kind: kind, Name: name}
	}
	remove := func(kind, name string) moduleutil.Change { return change(moduleutil.Remove, kind, name) }
	for name, c := range map[string]struct {
		changes        []moduleutil.Change
		lost, retained int
	}{
		"a topic":                  {changes: []moduleutil.Change{remove(topic, "News")}},
		"an imported topic":        {changes: []moduleutil.Change{remove(topic, "Theirs")}, lost: 1},
		"a modified bucket":        {changes: []moduleutil.Change{change(moduleutil.Modify, bucket, "Files")}},
		"an unknown change":        {changes: []moduleutil.Change{change(moduleutil.Unknown, bucket, "Files")}, lost: 1},
		"a snapshot":               {changes: []moduleutil.Change{remove(bucket, "Saved")}, lost: 1},
		"retained":                 {changes: []moduleutil.Change{remove(bucket, "Retained")}, retained: 1},
		"retained and replaced":    {changes: []moduleutil.Change{change(moduleutil.Replace, bucket, "Retained")}, lost: 1},
		"a stack that is not seen": {changes: []moduleutil.Change{remove(template.NestedStack, "Child")}, lost: 1},
		"a stack of topics":        {changes: []moduleutil.Change{remove(template.NestedStack, "Child"), remove(topic, "Child/News")}},
		"in a retained stack": {
			changes: []moduleutil.Change{remove(template.NestedStack, "Retained"), remove(bucket, "Retained/Files")}, retained: 1,
		},
		"in a retained stack that stays": {
			changes: []moduleutil.Change{change(moduleutil.Modify, template.NestedStack, "Retained"), remove(bucket, "Retained/Files")}, lost: 1,
		},
	} {
		lost, retained := holdings.Losses(c.changes)
		assert.Equal(t, []int{c.lost, c.retained}, []int{len(lost), len(retained)}, name)
	}
}
