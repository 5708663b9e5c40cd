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
	// registration is nil unless the task makes sure of the revision itself.
	registration *taskdef.Registration
	// unknownBase stands for the revision that images would copy, if only the apply can tell which that is.
	unknownBase string
}

// registers reports whether the spec gives a revision's content, and not only its name.
func (s Spec) registers() bool { return s.TaskDefinition.Value != nil || len(s.Images) > 0 }

func (s Spec) inlineDefinition() taskdef.Spec {
	inline := s.TaskDefinition.Value.Spec
	inline.Family = cmp.Or(inline.Family, api.ShortName(s.Name))
	return inline
}

// readNamedDefinition reads what task_definition tells without the service. That is the latest revision
// of an inline definition's family, the revision that images is to copy, or else the name to deploy.
func (s Service) readNamedDefinition(ctx context.Context) (named *taskdef.Revision, name string, err error) {
	switch given := s.Spec.TaskDefinition; {
	case given.Value != nil:
		named, err = taskdef.Describe(ctx, s.Client, s.Spec.inlineDefinition().Family)
	case given.Text != "" && s.Spec.registers():
		named, err = taskdef.Describe(ctx, s.Client, given.Text)
	case given.Text != "":
		name, err = taskdef.Pin(ctx, s.Client, given.Text)
	}
	return named, name, err
}

// resolveDefinition plans the revision for a spec that gives content. inUse names the running one.
func (s Service) resolveDefinition(ctx context.Context, named *taskdef.Revision, inUse string) (definition, error) {
	if s.Spec.TaskDefinition.Value == nil {
		return s.resolveImages(ctx, named, inUse)
	}
	request, err := s.Spec.inlineDefinition().Request()
	if err != nil {
		return definition{}, fmt.Errorf("task_definition: %w", err)
	}
	if request, err = request.WithImages(s.Spec.Images); err != nil {
		return definition{}, fmt.Errorf("images: %w", err)
	}
	running, err := s.readRunning(ctx, request.Family(), inUse, named)
	if err != nil {
		return definition{}, err
	}
	return s.prepare(ctx, request, named, running)
}

// resolveImages copies the revision that task_definition names, or else the running one.
func (s Service) resolveImages(ctx context.Context, base *taskdef.Revision, inUse string) (_ definition, err error) {
	name := cmp.Or(s.Spec.TaskDefinition.Text, inUse)
	if s.Spec.TaskDefinition.Text == "" && inUse != "" {
		if base, err = taskdef.Describe(ctx, s.Client, inUse); err != nil {
			return definition{}, err
		}
	}
	switch {
	case base != nil:
	case s.Client.Task.HoldsUnknown(name):
		return definition{name: name + newRevision, unknownBase: name}, nil
	case name == "" && s.Spec.isUnknown():
		unknown := s.Spec.unknownPart()
		return definition{name: unknown + newRevision, unknownBase: unknown}, nil
	case name == "":
		return definition{}, fmt.Errorf("images copies the task definition that service %s runs, and there is none: "+
			"check the names of the service and the cluster, or give a task_definition to start from", s.Spec.id())
	default:
		return definition{}, fmt.Errorf("images: there is no task definition %s to copy", name)
	}
	request, err := base.Copy().WithImages(s.Spec.Images)
	if err != nil {
		return definition{}, fmt.Errorf("images: %w", err)
	}
	running, err := s.readRunning(ctx, request.Family(), inUse, base)
	if err != nil {
		return definition{}, err
	}
	if request.IsMetBy(running) { // A service carries on with a revision that has been deregistered.
		registration := running.Keep()
		return definition{name: inUse, registration: &registration}, nil
	}
	latest, err := taskdef.Describe(ctx, s.Client, request.Family())
	if err != nil {
		return definition{}, err
	}
	return s.prepare(ctx, request, latest, running)
}

// readRunning returns nil unless the running revision is of the family. It makes no call if that is
// the revision at hand.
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

func (s Service) prepare(ctx context.Context, request taskdef.Request, latest, running *taskdef.Revision) (definition, error) {
	registration, err := taskdef.Prepare(ctx, s.Client, request, latest, running)
	if err != nil {
		return definition{}, fmt.Errorf("task_definition: %w", err)
	}
	if registration.IsNew {
		return definition{name: request.Family() + newRevision, registration: &registration}, nil
	}
	return definition{name: registration.Base.Name(), registration: &registration}, nil
}

// addTo puts the revision's change before the service's.
func (d definition) addTo(plan *moduleutil.Plan, isServiceUnknown bool) {
	if d.unknownBase != "" {
		plan.Changes = slices.Insert(plan.Changes, 0, moduleutil.Change{Action: moduleutil.Unknown, Kind: taskdef.Kind, Name: d.unknownBase})
	}
	if d.registration == nil {
		return
	}
	for _, change := range plan.Changes {
		for i, field := range change.Fields {
			if change.Kind == Kind && field.Path == "taskDefinition" {
				// A run that fails after it has registered the revision leaves a rerun the number to deploy.
				change.Fields[i].After = moduleutil.Bookkeeping{Value: field.After}
			}
		}
	}
	own := d.registration.Plan
	plan.Changes = slices.Concat(own.Changes, plan.Changes)
	if isServiceUnknown && d.registration.IsNew && d.registration.Base != nil {
		plan.Changes[0].Action = moduleutil.Unknown // Its fields depend on the revision that is running.
	}
	plan.Content, plan.Live = []any{plan.Content, own.Content}, []any{plan.Live, own.Live}
}
