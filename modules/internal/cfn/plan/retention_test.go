package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

func TestThePolicyThatDecidesARetention(t *testing.T) {
	const bucket, database = "AWS::S3::Bucket", "AWS::RDS::DBInstance"
	type attributes = map[string]any
	entry := func(kind string, given attributes) template.Entry {
		return template.Entry{Type: kind, Attributes: given}
	}
	plain, kept := entry(bucket, nil), entry(bucket, attributes{"DeletionPolicy": "Retain"})
	for name, c := range map[string]struct {
		action        moduleutil.Action
		before, after template.Entry
		listed, want  moduleutil.Retention
	}{
		"no policy":                   {action: moduleutil.Remove, before: plain, want: moduleutil.Deleted},
		"the deployed policy":         {action: moduleutil.Remove, before: kept, want: moduleutil.Retained},
		"no template":                 {action: moduleutil.Remove},
		"a policy that is unknown":    {action: moduleutil.Remove, before: entry(bucket, attributes{"DeletionPolicy": moduleutil.UnknownText})},
		"the change set's word":       {action: moduleutil.Remove, before: kept, listed: moduleutil.Deleted, want: moduleutil.Deleted},
		"a database":                  {action: moduleutil.Remove, before: entry(database, nil), want: moduleutil.Snapshotted},
		"a database that is replaced": {action: moduleutil.Replace, after: entry(database, nil), want: moduleutil.Deleted},
		"an instance of a cluster": {
			action: moduleutil.Remove, before: entry(database, attributes{"Properties": attributes{"DBClusterIdentifier": "a"}}), want: moduleutil.Deleted,
		},
		"a DeletionPolicy does not cover a replacement": {action: moduleutil.Replace, before: kept, after: kept, want: moduleutil.Deleted},
		"the new UpdateReplacePolicy does": {
			action: moduleutil.Replace, before: plain, after: entry(bucket, attributes{"UpdateReplacePolicy": "Retain"}), want: moduleutil.Retained,
		},
	} {
		changes := []moduleutil.Change{{Action: c.action, Name: "A", Retention: c.listed}}
		setRetentions(changes, map[string]template.Entry{"A": c.before}, map[string]template.Entry{"A": c.after})
		assert.Equal(t, c.want, changes[0].Retention, name)
	}
}

func TestAllInARetainedStackIsRetained(t *testing.T) {
	changes := []moduleutil.Change{
		{Action: moduleutil.Remove, Kind: template.NestedStack, Name: "Data", Retention: moduleutil.Retained},
		{Action: moduleutil.Remove, Name: "Data/Files", Retention: moduleutil.Deleted},
		{Action: moduleutil.Remove, Name: "Database", Retention: moduleutil.Deleted},
	}
	setRetentions(changes, nil, nil)
	assert.Equal(t, []moduleutil.Retention{moduleutil.Retained, moduleutil.Deleted}, []moduleutil.Retention{changes[1].Retention, changes[2].Retention})
}
