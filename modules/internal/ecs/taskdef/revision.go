package taskdef

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// A Revision is one task definition. It is registered, or a check run has planned to register it.
type Revision struct {
	types.TaskDefinition
	Tags []types.Tag

	// tagMark and labelMark are its [api.Mark], from either of the places that can hold one.
	tagMark, labelMark string
	// planned is nil for one that is registered.
	planned *plannedRevision
}

// newRevision takes the marks out of what ECS answered, so that nothing compares or shows them.
func newRevision(definition types.TaskDefinition, tags []types.Tag) *Revision {
	r := &Revision{TaskDefinition: definition}
	r.Tags, r.tagMark = api.WithoutMark(tags)
	for i, container := range r.ContainerDefinitions {
		if mark, isMarked := container.DockerLabels[api.MarkKey]; isMarked {
			r.labelMark = mark
			if delete(container.DockerLabels, api.MarkKey); len(container.DockerLabels) == 0 {
				r.ContainerDefinitions[i].DockerLabels = nil
			}
		}
	}
	return r
}

// withLabelMark returns the content with the mark as a Docker label of its first container.
func withLabelMark(c content, mark string) content {
	if mark == "" {
		return c
	}
	labels := map[string]string{api.MarkKey: mark}
	maps.Copy(labels, c.ContainerDefinitions[0].DockerLabels)
	c.ContainerDefinitions = slices.Clone(c.ContainerDefinitions)
	c.ContainerDefinitions[0].DockerLabels = labels
	return c
}

// ARN returns the revision's ARN, or "" for nil. For one that is only planned, it is a placeholder.
func (r *Revision) ARN() string {
	if r == nil {
		return ""
	}
	return ptr.ToString(r.TaskDefinitionArn)
}

// Name returns family:revision. For one that is only planned, the number is a placeholder.
func (r *Revision) Name() string {
	if r.planned != nil {
		return *r.Family + ":" + r.planned.Number
	}
	return api.ShortName(r.ARN())
}

// IsActive reports whether there is a revision, and it can be deployed.
func (r *Revision) IsActive() bool { return r != nil && r.Status == types.TaskDefinitionStatusActive }

func (r *Revision) content() content { return api.Convert[content](r.TaskDefinition) }

// Result returns the revision as the result of ecs_taskdefinition shows it, which is empty for nil.
func (r *Revision) Result(task *moduleutil.Task) map[string]any {
	if r == nil {
		return map[string]any{}
	}
	result := api.Result(&r.TaskDefinition)
	if r.planned != nil && task.ShowsUnknowns() {
		result["revision"] = r.planned.Number
	} else if r.planned != nil {
		delete(result, "taskDefinitionArn")
		delete(result, "status")
	}
	return result
}

// Info returns the revision as the result of ecs_taskdefinition_info shows it.
func (r *Revision) Info(task *moduleutil.Task) map[string]any {
	info := moduleutil.Encode(r.TaskDefinition, moduleutil.SnakeCase).(map[string]any)
	info["tags"], info["options"] = api.TagMap(r.Tags), r.options()
	if r.planned != nil && task.ShowsUnknowns() {
		info["revision"] = r.planned.Number
	} else if r.planned != nil {
		// Playbooks pass this key on, in check mode too, and a bare family names the same revision.
		info["task_definition_arn"] = *r.Family
	}
	return info
}

// options returns the options of ecs_taskdefinition that stand for the revision.
func (r *Revision) options() map[string]any {
	options := moduleutil.Encode(r.content(), moduleutil.SnakeCase).(map[string]any)
	options["containers"], options["tags"] = options["container_definitions"], r.ownTags()
	delete(options, "container_definitions")
	if r.NetworkMode == "" {
		options["network_mode"] = "default"
	}
	return options
}

// ownTags returns the tags that a task could set, which those of AWS are not.
func (r *Revision) ownTags() map[string]string {
	return api.Tagging{Tags: map[string]string{}, PurgeTags: true}.PlanTags(r.Tags).Before
}
