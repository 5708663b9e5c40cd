package verify

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// lookupTimeout limits each look-up, since a private network may have no way to the service that it asks.
const lookupTimeout = 10 * time.Second

// A need is a resource that must exist for a task to start.
type need struct {
	kind *kind
	// name is a name, an ID or an ARN.
	name string
	// region is the resource's region. It is empty for that of the connection.
	region string
}

// WarnOfMissing looks up every resource that the launch refers to, except for images. It says nothing of one
// that an earlier task would create. Any other that is missing is only a warning, since a task may create it unseen.
func (l Launch) WarnOfMissing(ctx context.Context, client *api.Client) {
	if l.Revision != nil && l.Revision.NetworkMode == types.NetworkModeAwsvpc && l.Settings.NetworkConfiguration == nil {
		client.Task.Warnf("Task definition %s has the network mode awsvpc. No task can start without a network_configuration.", *l.Revision.Family)
	}
	needs := l.needs(client.Site.Place().Account)
	errs, _ := parallel.Map(ctx, api.ConcurrentReads, needs, func(ctx context.Context, n need) (error, error) {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		return n.kind.find(ctx, inRegion(client, n.region), n.name), nil
	})
	for i, err := range errs {
		switch n := needs[i]; {
		case err == nil || n.wouldBeCreated(ctx, client):
		case isNotFound(err):
			warnOfMissing(client, n.kind.noun, n.name)
		default:
			warnOfUnread(client, n.kind.noun+"s", n.kind.action, err)
		}
	}
}

func (n need) wouldBeCreated(ctx context.Context, client *api.Client) bool {
	name := n.name
	if parsed, err := arn.Parse(name); err == nil {
		name = parsed.Resource[strings.IndexAny(parsed.Resource, ":/")+1:]
	}
	// A role's ARN has its path, and a parameter's does not tell whether the name begins with a slash.
	names := []string{name, "/" + name}
	if n.kind == role {
		names = []string{api.ShortName(name)}
	}
	return (n.region == "" || n.region == client.Conn.Config.Region) && slices.ContainsFunc(names, func(name string) bool {
		return moduleutil.WouldBeCreated(ctx, client.Task, client.Site, n.kind.typeName, name)
	})
}

// needs returns the resources that the launch refers to. It leaves out those whose names are known only after
// apply, and those of other accounts, which cannot be looked up.
func (l Launch) needs(account string) (needs []need) {
	addIn := func(region string, kind *kind, name string) {
		parsed, _ := arn.Parse(name)
		n := need{kind, name, cmp.Or(parsed.Region, region)}
		isForeign := parsed.AccountID != "" && account != "" && parsed.AccountID != account
		if name != "" && !isForeign && !moduleutil.HasPlaceholder(name+region) && !slices.Contains(needs, n) {
			needs = append(needs, n)
		}
	}
	add := func(kind *kind, names ...*string) {
		for _, name := range names {
			addIn("", kind, ptr.ToString(name))
		}
	}
	revision, overrides := cmp.Or(l.Revision, &taskdef.Revision{}), cmp.Or(l.Overrides, &types.TaskOverride{})
	add(role, cmp.Or(overrides.TaskRoleArn, revision.TaskRoleArn), cmp.Or(overrides.ExecutionRoleArn, revision.ExecutionRoleArn), l.Role)
	for _, container := range l.containers() {
		logging := cmp.Or(container.LogConfiguration, &types.LogConfiguration{})
		if logging.LogDriver == types.LogDriverAwslogs && !strings.EqualFold(logging.Options["awslogs-create-group"], "true") {
			addIn(logging.Options["awslogs-region"], logGroup, logging.Options["awslogs-group"])
		}
		for _, source := range slices.Concat(container.Secrets, logging.SecretOptions) {
			add(sourceOf(source.ValueFrom))
		}
		if container.RepositoryCredentials != nil {
			add(secret, container.RepositoryCredentials.CredentialsParameter)
		}
	}
	if network := l.Settings.NetworkConfiguration; network != nil && network.AwsvpcConfiguration != nil {
		add(subnet, ptr.StringSlice(network.AwsvpcConfiguration.Subnets)...)
		for _, group := range network.AwsvpcConfiguration.SecurityGroups {
			if strings.HasPrefix(group, "sg-") { // A name is left only while its subnet is unknown.
				add(securityGroup, &group)
			}
		}
	}
	for _, balancer := range l.Settings.LoadBalancers {
		advanced := cmp.Or(balancer.AdvancedConfiguration, &types.AdvancedConfiguration{})
		add(targetGroup, balancer.TargetGroupArn, advanced.AlternateTargetGroupArn)
		add(role, advanced.RoleArn)
	}
	return needs
}

// sourceOf returns the kind and the name of the secret or parameter in a valueFrom. ECS lets a JSON key, a stage
// and a version follow a secret's ARN.
func sourceOf(valueFrom *string) (*kind, *string) {
	const partsOfARN = 7
	if parts := moduleutil.Split(ptr.ToString(valueFrom), ":"); len(parts) >= partsOfARN && parts[2] == "secretsmanager" {
		return secret, new(strings.Join(parts[:partsOfARN], ":"))
	}
	return parameter, valueFrom
}

// warnOfMissing warns that a resource does not exist. It masks the name under no_log, since Ansible shows warnings
// all the same.
func warnOfMissing(client *api.Client, noun, name string) {
	if client.Task.NoLog {
		name = moduleutil.Masked
	}
	if !moduleutil.HasPlaceholder(name) {
		client.Task.Warnf("%s %s does not exist. No task can start until it does.", noun, name)
	}
}

// warnOfUnread warns that a lookup failed. It names no resource, so that all denials of one kind give a single
// warning.
func warnOfUnread(client *api.Client, nouns, action string, err error) {
	if aws.IsDenied(err) {
		client.Task.Warnf("%s were not checked, since IAM does not allow %s.", nouns, action)
	} else {
		client.Task.Warnf("%s were not checked, since %s failed: %s.", nouns, action, cmp.Or(aws.Code(err), "no answer"))
	}
}
