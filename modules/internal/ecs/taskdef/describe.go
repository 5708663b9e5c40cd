// Package taskdef registers and deregisters the revisions of ECS task definitions.
package taskdef

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// Kind is the kind of a task definition in a plan.
const Kind = "AWS::ECS::TaskDefinition"

// store holds the revisions that earlier tasks of a check run planned. A new revision is stored under its family,
// its name and its ARN, and a registered one under its name.
var store = moduleutil.Store[Revision]{Kind: "task definition", HasUnions: true}

// Describe reads a revision, or for a bare family its latest active one. It returns nil if there is
// none. In a check run, it is as the earlier tasks would have left it.
func Describe(ctx context.Context, client *api.Client, name string) (*Revision, error) {
	if isUnnumbered(client, name) {
		name = Family(name)
	}
	return store.Find(ctx, client.Task, client.Site, api.ShortName(name), func(ctx context.Context) (*Revision, error) {
		live, err := read(ctx, client, name)
		if live == nil || HasRevision(name) {
			return live, err
		}
		planned, isPlanned, err := store.Get(ctx, client.Task, client.Site, live.Name())
		if isPlanned && !planned.IsActive() {
			return latestBefore(ctx, client, live)
		}
		return cmp.Or(planned, live), err
	})
}

// isUnnumbered reports whether the name was put together from the result of a check, in which a
// revision that is yet to be registered has the number 0.
func isUnnumbered(client *api.Client, name string) bool {
	return client.Task.CheckMode && strings.HasSuffix(name, ":0")
}

// latestBefore finds what a bare family will mean once an earlier task has deregistered its latest revision.
func latestBefore(ctx context.Context, client *api.Client, latest *Revision) (*Revision, error) {
	for number := latest.Revision - 1; number > 0; number-- {
		earlier, err := Describe(ctx, client, fmt.Sprintf("%s:%d", *latest.Family, number))
		if err != nil || earlier.IsActive() {
			return earlier, err
		}
	}
	return nil, nil
}

func read(ctx context.Context, client *api.Client, name string) (*Revision, error) {
	if moduleutil.HasPlaceholder(name) {
		return nil, nil
	}
	reply, err := client.ECS.DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{
		TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags},
	})
	if isNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read task definition %s: %w", name, err)
	}
	client.Site.LearnAccount(reply.TaskDefinition.TaskDefinitionArn)
	return newRevision(*reply.TaskDefinition, reply.Tags), nil
}

// isNotFound reports whether a read failed because there is no such task definition. ClientException also
// stands for missing permissions, so only the message tells. An unrecognised one is an error, never absence.
func isNotFound(err error) bool {
	return aws.Code(err) == "ClientException" && strings.HasPrefix(aws.Message(err), "Unable to describe task definition")
}

// Pin resolves a bare family to its latest active revision, so that what is planned is what runs. Any other name
// is returned as it is, without a call. In check mode, a family without a revision is only a warning, since
// something else may have yet to register it.
func Pin(ctx context.Context, client *api.Client, name string) (string, error) {
	if HasRevision(name) && !isUnnumbered(client, name) || moduleutil.HasPlaceholder(name) {
		return name, nil
	}
	latest, err := Describe(ctx, client, name)
	switch {
	case err != nil:
		return "", err
	case latest != nil:
		return latest.Name(), nil
	case client.Task.CheckMode:
		client.Task.Warnf("Task definition %s has no active revision yet.", name)
		return name, nil
	}
	return "", fmt.Errorf("task definition %s has no active revision: register one, or check the name and the region", name)
}

// Family returns the family in a task definition's name or ARN.
func Family(name string) string { return moduleutil.Split(api.ShortName(name), ":")[0] }

// FamilyOf is like [Family], but also accepts the placeholder for a planned revision's ARN.
func FamilyOf(ctx context.Context, client *api.Client, name string) (string, error) {
	planned, _, err := store.Get(ctx, client.Task, client.Site, name)
	if planned == nil {
		return Family(name), err
	}
	return *planned.Family, nil
}

// HasRevision reports whether a task definition's name or ARN is that of one revision, and not of a family.
func HasRevision(name string) bool { return len(moduleutil.Split(api.ShortName(name), ":")) > 1 }

func targetOf(name string) moduleutil.Target { return moduleutil.Target{Kind: store.Kind, Name: name} }
