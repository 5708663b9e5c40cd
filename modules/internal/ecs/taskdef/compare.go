package taskdef

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// diff returns the fields in which wanted differs from a revision, which may be nil.
func diff(revision *Revision, wanted content) []moduleutil.Field {
	wanted = asStored(wanted)
	if revision == nil {
		return api.Diff(nil, wanted)
	}
	live := asStored(revision.content())
	if api.Names(ptr.ToString(wanted.TaskRoleArn), ptr.ToString(live.TaskRoleArn)) {
		wanted.TaskRoleArn = live.TaskRoleArn
	}
	if api.Names(ptr.ToString(wanted.ExecutionRoleArn), ptr.ToString(live.ExecutionRoleArn)) {
		wanted.ExecutionRoleArn = live.ExecutionRoleArn
	}
	return api.Diff(live, wanted)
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
