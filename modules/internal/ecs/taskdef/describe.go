// Package taskdef registers and deregisters the revisions of ECS task definitions.
package taskdef

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
)

const kind = "AWS::ECS::TaskDefinition"

// A Revision is one registered task definition.
type Revision struct {
	types.TaskDefinition
	Tags []types.Tag
}

// ARN returns the revision's ARN, or "" for nil.
func (r *Revision) ARN() string {
	if r == nil {
		return ""
	}
	return ptr.ToString(r.TaskDefinitionArn)
}

// Definition returns the API's object, or nil for nil.
func (r *Revision) Definition() *types.TaskDefinition {
	if r == nil {
		return nil
	}
	return &r.TaskDefinition
}

func (r *Revision) isActive() bool { return r != nil && r.Status == types.TaskDefinitionStatusActive }

// Describe reads a revision, or for a bare family its latest active one. It returns nil if there is none.
func Describe(ctx context.Context, client *api.Client, name string) (*Revision, error) {
	reply, err := client.ECS.DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{
		TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags},
	})
	// ClientException also stands for missing permissions, so only these words mean "not found".
	if aws.Code(err) == "ClientException" && strings.HasPrefix(aws.Message(err), "Unable to describe task definition") {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read task definition %s: %w", name, err)
	}
	return &Revision{TaskDefinition: *reply.TaskDefinition, Tags: reply.Tags}, nil
}

// Pin returns the name of one revision, so that what is planned is what runs. Only a bare family
// costs a call. In check mode the family may be one that an earlier task has yet to register.
func Pin(ctx context.Context, client *api.Client, name string) (string, error) {
	if hasRevision(name) {
		return name, nil
	}
	latest, err := Describe(ctx, client, name)
	switch {
	case err != nil:
		return "", err
	case latest != nil:
		return api.ShortName(latest.ARN()), nil
	case client.Task.CheckMode:
		client.Task.Warnf("Task definition %s has no active revision yet.", name)
		return name, nil
	}
	return "", fmt.Errorf("task definition %s has no active revision: register one, or check the name and the region", name)
}

// Family returns the family in a task definition's name or ARN.
func Family(name string) string {
	family, _, _ := strings.Cut(api.ShortName(name), ":")
	return family
}

func hasRevision(name string) bool { return strings.Contains(api.ShortName(name), ":") }
