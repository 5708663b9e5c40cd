package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

// A definition is the task definition that a spec asks for.
type definition struct {
	// name is empty if the spec asks for none.
	name string
	// registration is nil unless the task gives the revision's content, and so may register it.
	registration *taskdef.Registration
	// running is the revision that the service has, if it was read for the registration.
	running *taskdef.Revision
	// unknownBase is a placeholder for the revision that images would copy, if that is known only after apply.
	unknownBase string
}

// registers reports whether the spec gives a revision's content, and not only its name.
func (s Spec) registers() bool { return s.TaskDefinition.Value != nil || len(s.Images) > 0 }

func (s Spec) inlineDefinition() taskdef.Spec {
	inline := s.TaskDefinition.Value.Spec
	inline.Family = cmp.Or(inline.Family, api.ShortName(s.Name))
	return inline
}

// readNamedDefinition reads what it can of task_definition without knowing the service. It returns the revision to
// compare an inline definition with, or the one that images is to copy, or else the name to deploy.
func (s Service) readNamedDefinition(ctx context.Context) (named *taskdef.Revision, name string, err error) {
	switch given := s.Spec.TaskDefinition; {
	case given.Value != nil:
		request, _ := s.Spec.inlineDefinition().Request() // resolveDefinition reports what is wrong with it.
		named, err = request.ReadBase(ctx, s.Client)
	case given.Text != "" && s.Spec.registers():
		named, err = taskdef.Describe(ctx, s.Client, given.Text)
	case given.Text != "":
		name, err = taskdef.Pin(ctx, s.Client, given.Text)
	}
	return named, name, err
}

// resolveDefinition plans the revision for a spec that gives its content. inUse names the revision that the
// service runs.
func (s Service) resolveDefinition(ctx context.Context, base *taskdef.Revision, inUse string) (_ definition, err error) {
	var request taskdef.Request
	isCopy := s.Spec.TaskDefinition.Value == nil
	if isCopy && s.Spec.TaskDefinition.Text == "" && inUse != "" {
		base, err = taskdef.Describe(ctx, s.Client, inUse)
	}
	switch {
	case err != nil:
		return definition{}, err
	case isCopy && base == nil:
		return s.Spec.withoutBase(cmp.Or(s.Spec.TaskDefinition.Text, inUse))
	case isCopy:
		request = base.Copy()
	default:
		request, err = s.Spec.inlineDefinition().Request()
		if err != nil {
			return definition{}, fmt.Errorf("task_definition: %w", err)
		}
	}
	request, err = request.WithImages(s.Spec.Images)
	if err != nil {
		return definition{}, fmt.Errorf("images: %w", err)
	}
	return s.planRevision(ctx, request, isCopy, base, inUse)
}

// planRevision returns the definition that meets a request. base is the revision that the request copies, if it is at
// hand, or else the one to compare it with.
func (s Service) planRevision(ctx context.Context, request taskdef.Request, isCopy bool, base *taskdef.Revision, inUse string) (definition, error) {
	running, err := s.readRunning(ctx, request.Family(), inUse, base)
	if isCopy && request.IsMetBy(running) { // A service carries on with a revision that has been deregistered.
		return definition{name: inUse, registration: &taskdef.Registration{Base: running}}, nil
	}
	if isCopy && err == nil {
		base, err = request.ReadBase(ctx, s.Client)
	}
	if err != nil {
		return definition{}, err
	}
	registration, err := request.Plan(base, running)
	if err != nil || registration.IsNew {
		return definition{name: request.Family() + newRevision, registration: &registration, running: running}, err
	}
	return definition{name: registration.Base.Name(), registration: &registration, running: running}, nil
}

// withoutBase returns the definition for images when there is no revision of that name to copy. That is an error
// unless the name is known only after apply.
func (s Spec) withoutBase(name string) (definition, error) {
	for _, part := range []string{s.Name, api.ShortName(s.Cluster)} {
		if name == "" && moduleutil.HasPlaceholder(part) {
			name = part
		}
	}
	switch {
	case moduleutil.HasPlaceholder(name):
		return definition{name: name + newRevision, unknownBase: name}, nil
	case name == "":
		return definition{}, fmt.Errorf("images copies the task definition that service %s runs, and there is none: "+
			"check the names of the service and the cluster, or give a task_definition to start from", s.id())
	}
	return definition{}, fmt.Errorf("images: there is no task definition %s to copy", name)
}

// readRunning returns the revision that the service runs, or nil if that is of another family. It makes no call if
// atHand is that revision.
func (s Service) readRunning(ctx context.Context, family, inUse string, atHand *taskdef.Revision) (*taskdef.Revision, error) {
	if atHand != nil && slices.Contains([]string{atHand.ARN(), atHand.Name()}, inUse) {
		return atHand, nil
	}
	if taskdef.Family(inUse) != family {
		return nil, nil
	}
	return taskdef.Describe(ctx, s.Client, inUse)
}

// newRevision stands for the number of a revision that the task itself registers.
const newRevision = ":(new revision)"

// changes returns the plan's changes to the task definition.
func (d definition) changes(isServiceUnknown bool) []moduleutil.Change {
	switch {
	case d.unknownBase != "":
		return []moduleutil.Change{{Action: moduleutil.Unknown, Kind: taskdef.Kind, Name: d.unknownBase}}
	case d.registration == nil:
		return nil
	}
	changes := slices.Clone(d.registration.Changes)
	if isServiceUnknown && d.registration.IsNew && d.registration.Base != nil {
		changes[0].Action = moduleutil.Unknown // Its fields depend on the revision that is running.
	}
	return changes
}

// shownIn returns a service's fields as a plan shows them. If the task may register the revision, its number is
// not part of the approval: an attempt that fails after registering has used that number up.
func (d definition) shownIn(fields []moduleutil.Field) []moduleutil.Field {
	for i, field := range fields {
		if d.registration != nil && field.Path == "taskDefinition" {
			fields[i].After = moduleutil.Bookkeeping{Value: field.After}
		}
	}
	return fields
}
