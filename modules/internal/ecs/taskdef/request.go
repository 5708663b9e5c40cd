package taskdef

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// content is all that makes a revision. Tags are not part of it, since they can be changed in place.
type content = ecs.RegisterTaskDefinitionInput

// A Request asks for a revision with some content. It comes from a [Spec] or from another revision.
type Request struct {
	content content
	tagging api.Tagging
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

// changesTo returns the fields in which the request differs from a revision, which may be nil, unless
// they are all ECS's own doing.
func (r Request) changesTo(revision *Revision) []moduleutil.Field {
	fields := diff(revision, r.content)
	if revision != nil && api.IsMarked(fields, revision.tagMark, revision.labelMark) {
		return nil
	}
	return fields
}
