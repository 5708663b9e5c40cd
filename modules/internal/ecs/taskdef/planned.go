package taskdef

import (
	"context"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
)

// A plannedRevision is one that a task of this check run would have registered.
type plannedRevision struct {
	// Content has the tags too.
	Content content
	// ARN and Number are placeholders.
	ARN, Number string
}

// plannedChanges is what a task of this check run would have changed on a registered revision.
type plannedChanges struct {
	Status types.TaskDefinitionStatus
	Tags   []types.Tag
}

const changesNoun = "registered revision"

func (p *plannedRevision) revision() *Revision {
	r := &Revision{TaskDefinition: api.Convert[types.TaskDefinition](p.Content), Tags: p.Content.Tags, planned: p}
	r.TaskDefinitionArn, r.Status = &p.ARN, types.TaskDefinitionStatusActive
	return r
}

// remember keeps the revision under each name by which a later task may ask for it.
func (p *plannedRevision) remember(client *api.Client) {
	for _, name := range []string{*p.Content.Family, p.revision().Name(), p.ARN} {
		client.Remember(noun, name, p)
	}
}

func recallNew(ctx context.Context, client *api.Client, name string) (*Revision, error) {
	if isUnnumbered(client, name) {
		name = Family(name)
	}
	planned, err := api.Recall[plannedRevision](ctx, client, noun, api.ShortName(name))
	if planned == nil {
		return nil, err
	}
	return planned.revision(), nil
}

// isUnnumbered reports whether the name was put together from the result of a check, in which a
// revision that is yet to be registered has the number 0.
func isUnnumbered(client *api.Client, name string) bool {
	return client.Task.CheckMode && strings.HasSuffix(name, ":0")
}

func (r *Revision) rememberChanges(client *api.Client, changes plannedChanges) {
	client.Remember(changesNoun, r.Name(), changes)
}

func (r *Revision) recallChanges(ctx context.Context, client *api.Client) error {
	changes, err := api.Recall[plannedChanges](ctx, client, changesNoun, r.Name())
	if changes != nil {
		r.Status, r.Tags = changes.Status, changes.Tags
	}
	return err
}

// Publish tells later tasks of the revision that matches the request, and returns it. Call it after
// the review, with what [Registration.Apply] returned, or nil if that did not run. The keys of the
// task's values begin with prefix.
func (r Registration) Publish(client *api.Client, applied *Revision, prefix string) *Revision {
	arnKey, numberKey := prefix+"ARN", prefix+"revision"
	revision := applied
	switch {
	case applied != nil:
	case r.IsNew:
		planned := &plannedRevision{Content: r.sent(), ARN: client.Task.Unknown(arnKey), Number: client.Task.Unknown(numberKey)}
		planned.remember(client)
		return planned.revision()
	default:
		if revision = r.Base; !r.Plan.Empty() {
			revision.rememberChanges(client, plannedChanges{revision.Status, r.tags.Over(revision.Tags)})
		}
	}
	if revision.planned == nil {
		client.Task.Produce(arnKey, revision.ARN())
		client.Task.Produce(numberKey, strconv.Itoa(int(revision.Revision)))
	}
	return revision
}

// FamilyOf is [Family] that also knows the placeholder for a planned revision's ARN.
func FamilyOf(ctx context.Context, client *api.Client, name string) (string, error) {
	if !client.Task.HoldsUnknown(name) {
		return Family(name), nil
	}
	planned, err := recallNew(ctx, client, name)
	if planned == nil {
		return Family(name), err
	}
	return *planned.Family, nil
}
