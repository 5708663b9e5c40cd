// Package others tells what a task of another collection removes or creates, by its module and its arguments. It imports
// no SDK, since the gate links it.
package others

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
	"gantry.deploy/moduleutil/gate"
)

// A task is a call with its module's own name, without the collection's.
type task struct {
	gate.Call
	module string
}

// EffectsOf returns what can be told of a task of another collection before it runs.
func EffectsOf(call gate.Call) gate.Effects {
	t := task{call, call.Module[strings.LastIndex(call.Module, ".")+1:]}
	effects := gate.Effects{IsForCluster: t.isForCluster()}
	if effects.IsForCluster {
		effects.Namespace = t.namespace()
	}
	if t.removes() {
		effects.Removes = t.removals()
	} else {
		effects.Creates = t.creations()
	}
	return effects
}

// text returns the first of the options that is given as a scalar.
func (t task) text(options ...string) string {
	for _, option := range options {
		switch value := t.Arguments[option].(type) {
		case nil, []any, map[string]any:
		default:
			return fmt.Sprint(value)
		}
	}
	return ""
}

func (t task) isSet(option string) bool {
	isSet, _ := moduleutil.ToBool(t.Arguments[option]) // What is no flag is not set.
	return isSet
}

// flag returns the value of the first of a command's flags, whether it follows a space or an equals sign.
func (t task) flag(names ...string) string {
	for i, word := range t.Words {
		name, value, hasValue := strings.Cut(word, "=")
		switch {
		case !slices.Contains(names, name):
		case hasValue:
			return value
		case i+1 < len(t.Words):
			return t.Words[i+1]
		}
	}
	return ""
}

// editors take a part out of a file with state: absent, which the plan shows as a diff.
var editors = []string{"lineinfile", "blockinfile"}

func (t task) removes() bool {
	state := t.text("state", "release_state")
	return (state == "absent" || state == "terminated" || state == "deleted") && !slices.Contains(editors, t.module) ||
		t.module == "s3_object" && (t.text("mode") == "delete" || t.text("mode") == "delobj")
}

// nameOptions are those by which modules name their resource, the most specific first.
var nameOptions = []string{
	"db_instance_identifier", "db_cluster_identifier", "db_snapshot_identifier", "cluster_id", "stack_name", "log_group_name", "release_name",
	"object", "name", "id", "identifier", "alias", "bucket", "zone", "db", "path", "dest",
}

// stores matches the modules whose resource holds data.
const stores danger.Pattern = `^(rds_(instance|cluster)|s3_(bucket|object)|dynamodb_table|efs|elasticache|redshift|opensearch|ecs_ecr|kms_key` +
	`|aws_kms|secretsmanager_secret|aws_secret|ssm_parameter|sqs_queue|kinesis_stream|msk_cluster|cloudwatchlogs_log_group|route53_zone` +
	`|backup_vault|postgresql_(schema|table)|rabbitmq_(queue|vhost)|lvol|lvg|zfs|filesystem|azure_rm_(resourcegroup|storageaccount|\w*sqlserver))$` +
	`|(_db|database|_vol|volume|disk|snapshot|bucket)$`

// removals returns at least one change.
func (t task) removals() []moduleutil.Change {
	if objects := t.objectRemovals(); objects != nil {
		return objects
	}
	change := moduleutil.Change{Action: moduleutil.Remove, Kind: t.module, Name: t.text(nameOptions...)}
	switch {
	case t.module == "rds_instance" || t.module == "rds_cluster":
		retention := moduleutil.Snapshotted
		if t.isSet("skip_final_snapshot") {
			retention = moduleutil.Deleted
		}
		change.Dangers = []moduleutil.Danger{danger.LossOfStore(retention)}
	case t.module == "cloudformation":
		change.Dangers = []moduleutil.Danger{{Risk: moduleutil.Data, Rank: danger.RankStack, Reason: "its resources go too"}}
	case stores.Matches(t.module):
		change.Dangers = []moduleutil.Danger{danger.LossOfStore(moduleutil.Deleted)}
	default:
		change.Dangers = []moduleutil.Danger{{Risk: moduleutil.Outage, Rank: danger.RankUnjudged, Reason: "its risk is not judged", IsGeneral: true}}
	}
	return []moduleutil.Change{change}
}

// A creator is the modules and the command of the AWS CLI that create one type of resource, each with how it takes the name.
type creator struct {
	kind          string
	modules       []string
	command, flag string
}

var creators = []creator{
	{"AWS::Logs::LogGroup", []string{"cloudwatchlogs_log_group"}, "create-log-group", "--log-group-name"},
	{"AWS::IAM::Role", []string{"iam_role"}, "create-role", "--role-name"},
	{"AWS::SecretsManager::Secret", []string{"secretsmanager_secret", "aws_secret"}, "create-secret", "--name"},
	{"AWS::SSM::Parameter", []string{"ssm_parameter", "aws_ssm_parameter_store"}, "put-parameter", "--name"},
}

func (t task) creations() (created []moduleutil.Change) {
	for _, c := range creators {
		if slices.Contains(c.modules, t.module) || slices.Contains(t.Words, c.command) {
			created = append(created, moduleutil.Change{Action: moduleutil.Add, Kind: c.kind, Name: cmp.Or(t.flag(c.flag), t.text("log_group_name", "name", "role_name"))})
		}
	}
	return created
}
