package taskdef

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// content holds everything that defines a revision. Tags are not part of it, since they can be changed in place.
type content = ecs.RegisterTaskDefinitionInput

// A Request asks for a revision with some content. It comes from a [Spec] or from another revision.
type Request struct {
	content content
	tagging tagging.Options
	// inherited holds the tags that only a new revision gets.
	inherited map[string]string
	// number is 0 unless the request is for the revision of that number.
	number      int32
	forceCreate bool
}

// Family returns the family that the revision belongs to.
func (r Request) Family() string { return *r.content.Family }

// Copy returns a request for a revision like this one, tags included.
func (r *Revision) Copy() Request { return Request{content: r.content(), inherited: r.ownTags()} }

// WithImages returns the request with other images for the containers of those names.
func (r Request) WithImages(images map[string]string) (Request, error) {
	containers := slices.Clone(r.content.ContainerDefinitions)
	names := make([]string, len(containers))
	for i, container := range containers {
		names[i] = ptr.ToString(container.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(images)) {
		at := slices.Index(names, name)
		switch {
		case at < 0:
			return r, fmt.Errorf("task definition %s has no container %q, only %s", r.Family(), name, strings.Join(names, ", "))
		case strings.TrimSpace(images[name]) == "":
			return r, fmt.Errorf("the image for container %s is empty", name)
		}
		containers[at].Image = ptr.String(images[name])
	}
	r.content.ContainerDefinitions = containers
	return r, nil
}

// IsMetBy reports whether a revision has the content that is asked for.
func (r Request) IsMetBy(revision *Revision) bool {
	return revision != nil && len(r.changesTo(revision)) == 0
}

// changesTo returns the fields in which the request differs from a revision, which may be nil. It returns none if
// the revision's mark shows that ECS itself made those differences.
func (r Request) changesTo(revision *Revision) []moduleutil.Field {
	fields := diff(revision, r.content)
	if revision != nil && tagging.IsMarked(fields, tagging.Map(revision.Tags)[tagging.MarkKey], revision.LabelMark) {
		return nil
	}
	return fields
}

// diff returns the fields in which wanted differs from a revision, which may be nil.
func diff(revision *Revision, wanted content) []moduleutil.Field {
	wanted = asStored(wanted)
	if revision == nil {
		return model.Diff(nil, wanted)
	}
	live := asStored(revision.content())
	if api.Names(ptr.ToString(wanted.TaskRoleArn), ptr.ToString(live.TaskRoleArn)) {
		wanted.TaskRoleArn = live.TaskRoleArn
	}
	if api.Names(ptr.ToString(wanted.ExecutionRoleArn), ptr.ToString(live.ExecutionRoleArn)) {
		wanted.ExecutionRoleArn = live.ExecutionRoleArn
	}
	return model.Diff(live, wanted)
}

// asStored makes the conversions that ECS makes when it registers a revision.
func asStored(c content) content {
	c.Cpu, c.Memory = inUnits(c.Cpu, "vcpu"), inUnits(c.Memory, "gb")
	if c.NetworkMode != types.NetworkModeAwsvpc && c.NetworkMode != types.NetworkModeHost {
		return c
	}
	c.ContainerDefinitions = slices.Clone(c.ContainerDefinitions)
	for i, container := range c.ContainerDefinitions {
		ports := slices.Clone(container.PortMappings)
		for j, port := range ports {
			if ptr.ToInt32(port.HostPort) == ptr.ToInt32(port.ContainerPort) {
				ports[j].HostPort = nil
			}
		}
		c.ContainerDefinitions[i].PortMappings = ports
	}
	return c
}

var amountWithUnit = regexp.MustCompile(`^\s*([0-9.]+)\s*([a-z]+)\s*$`)

// inUnits turns vCPUs into CPU units and GB into MiB, of which each has 1,024.
func inUnits(amount *string, unit string) *string {
	parts := amountWithUnit.FindStringSubmatch(strings.ToLower(ptr.ToString(amount)))
	if parts == nil || parts[2] != unit {
		return amount
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	if err != nil {
		return amount
	}
	return ptr.String(strconv.Itoa(int(number * 1024)))
}
