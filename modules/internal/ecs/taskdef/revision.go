package taskdef

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// A Revision is one revision of a task definition. It is registered, or a check run has planned to register it.
type Revision struct {
	types.TaskDefinition
	// Tags holds the revision's tags, including Gantry's own.
	Tags []types.Tag
	// LabelMark is a [tagging.Mark] that was stored as a Docker label.
	LabelMark string
	// Number is a placeholder for the number of a revision that is only planned. It is empty for a registered one.
	Number string
	// IsPrivate is true if a task under no_log has planned the revision.
	IsPrivate bool
}

// newRevision returns a revision with its mark moved from the Docker labels to LabelMark, so that nothing compares
// or shows it.
func newRevision(definition types.TaskDefinition, tags []types.Tag) *Revision {
	r := &Revision{TaskDefinition: definition, Tags: tags}
	for i, container := range r.ContainerDefinitions {
		if mark, isMarked := container.DockerLabels[tagging.MarkKey]; isMarked {
			r.LabelMark = mark
			delete(container.DockerLabels, tagging.MarkKey)
			if len(container.DockerLabels) == 0 {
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
	labels := map[string]string{tagging.MarkKey: mark}
	maps.Copy(labels, c.ContainerDefinitions[0].DockerLabels)
	c.ContainerDefinitions = slices.Clone(c.ContainerDefinitions)
	c.ContainerDefinitions[0].DockerLabels = labels
	return c
}

// ARN returns the revision's ARN, or "" for nil. For one that is only planned, it is a placeholder.
func (r *Revision) ARN() string {
	return ptr.ToString(cmp.Or(r, &Revision{}).TaskDefinitionArn)
}

// Name returns family:revision. For one that is only planned, the number is a placeholder.
func (r *Revision) Name() string {
	if r != nil && r.Number != "" {
		return *r.Family + ":" + r.Number
	}
	return api.ShortName(r.ARN())
}

// nextNumber returns the number that follows the revision's, which is 1 for nil.
func (r *Revision) nextNumber() int32 { return cmp.Or(r, &Revision{}).Revision + 1 }

// IsActive reports whether there is a revision, and it can be deployed.
func (r *Revision) IsActive() bool { return r != nil && r.Status == types.TaskDefinitionStatusActive }

func (r *Revision) content() content { return model.Convert[content](r.TaskDefinition) }

// ChangesFrom returns the fields in which the revision differs from another, which may be nil. Their values are
// hidden if a task with no_log planned either revision.
func (r *Revision) ChangesFrom(other *Revision) []moduleutil.Field {
	fields := diff(other, r.content())
	if r.IsPrivate || other != nil && other.IsPrivate {
		for i, field := range fields {
			fields[i] = field.Hidden()
		}
	}
	return fields
}

// Result returns the revision as the result of ecs_taskdefinition shows it, which is empty for nil.
func (r *Revision) Result(task *moduleutil.Task) map[string]any {
	if r == nil {
		return map[string]any{}
	}
	result := api.Result(&r.TaskDefinition)
	if r.Number != "" && task.ShowsUnknowns() {
		result["revision"] = r.Number
	} else if r.Number != "" {
		delete(result, "taskDefinitionArn")
		delete(result, "status")
	}
	return result
}

// Info returns the revision as the result of ecs_taskdefinition_info shows it.
func (r *Revision) Info(task *moduleutil.Task) map[string]any {
	info := moduleutil.Encode(r.TaskDefinition, moduleutil.SnakeCase).(map[string]any)
	info["tags"], info["options"] = tagging.Map(tagging.Own(r.Tags)), r.options()
	if r.Number != "" && task.ShowsUnknowns() {
		info["revision"] = r.Number
	} else if r.Number != "" {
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

// ownTags returns the tags that a task could set, which excludes those of AWS and Gantry.
func (r *Revision) ownTags() map[string]string {
	return tagging.Options{Tags: map[string]string{}, PurgeTags: true}.Plan(r.Tags).Before
}
