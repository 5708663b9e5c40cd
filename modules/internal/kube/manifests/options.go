package manifests

import (
	"errors"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
)

// defaultManager is the field manager of all but a server-side apply, which names its own.
const defaultManager = "gantry.deploy"

// Options are those of the k8s module.
type Options struct {
	Source
	// Whether the objects are to exist. `patched` changes those that do, and makes none.
	State string `default:"present" choices:"present,absent,patched"`
	// Whether to work as `kubectl apply` does, so that a field which the definition no longer has is removed.
	// Otherwise only the fields given are set, and a null removes one.
	Apply bool `default:"false"`
	// Has `apply` work on the server side.
	ServerSideApply *ServerSideApply
	// Whether to overwrite an object whole, and so wipe what others have added to it. `apply` wins over it.
	Force bool `default:"false"`
	// How to patch. Built-in kinds get a strategic merge and custom ones a JSON merge, so `merge` is refused
	// where that would differ: for a list in a built-in kind.
	MergeType []string `choices:"merge,strategic-merge"`
	// With `state=absent` and no name, they select the objects to remove. Otherwise the definitions that do not match
	// are skipped.
	LabelSelectors []string
	// Whether `state=absent` with no name removes every object of the kind in the namespace.
	DeleteAll bool `aliases:"all" default:"false"`
	// How objects are removed.
	DeleteOptions DeleteOptions
	Waiting
	// Paths such as `metadata.managedFields` or `spec.containers[0].env`, which the result leaves out and the plan masks.
	HiddenFields []string
	// Not supported. Put a hash of the content in the name yourself.
	AppendHash bool `default:"false"`
	// Not supported, since a failed write fails the task. Use a loop with `ignore_errors`.
	ContinueOnError bool `default:"false"`
	// Not supported. The API server checks each change in a dry run, in check mode too.
	Validate map[string]any
	Connection
}

// ServerSideApply holds the settings of that method.
type ServerSideApply struct {
	// The name under which the fields are owned.
	FieldManager string `option:"required"`
	// Whether to take the fields that other managers own.
	ForceConflicts bool `default:"false"`
}

// DeleteOptions are the API's.
type DeleteOptions struct {
	// What becomes of an object's dependants; `Background` if omitted.
	PropagationPolicy string `choices:"Foreground,Background,Orphan"`
	// How long a pod may take to stop.
	GracePeriodSeconds *int64 `validate:"omitnil,min=0"`
	// What must hold of the object, or else the task fails.
	Preconditions Preconditions
}

// Preconditions identify one state of an object.
type Preconditions struct {
	// Its resourceVersion.
	ResourceVersion string
	// Its UID.
	UID string `name:"uid"`
}

// Waiting holds the options for a wait.
type Waiting struct {
	// Whether to wait: for `wait_condition`, or else for Deployments, DaemonSets, StatefulSets and Pods to be ready.
	Wait bool `default:"false"`
	// An entry of `status.conditions` to wait for.
	WaitCondition Condition
	// Seconds to wait, for all objects together.
	WaitTimeout int `default:"120" validate:"min=0"`
	// Has no effect. Polling starts fast and backs off.
	WaitSleep int `default:"5"`
}

// A Condition is a wanted entry of status.conditions.
type Condition struct {
	// Its type, such as `Ready`.
	Type string
	// Its status.
	Status string `default:"True" choices:"True,False,Unknown"`
	// Its reason, if that matters.
	Reason string
}

func (w Waiting) timeout() time.Duration { return time.Duration(w.WaitTimeout) * time.Second }

func (o Options) check() error {
	switch {
	case o.AppendHash:
		return errors.New("append_hash is not supported: put a hash of the content in the name, with Jinja's hash filter")
	case o.ContinueOnError:
		return errors.New("continue_on_error is not supported: loop over the objects with ignore_errors")
	case o.Validate != nil:
		return errors.New("validate is not supported: leave it out, since the API server checks each change in a dry run")
	case o.ServerSideApply != nil && !o.Apply:
		return errors.New("server_side_apply needs apply: true")
	case o.Kind == "" && !o.hasDefinitions():
		return errors.New("give definition, src or template, or else kind and name")
	}
	return nil
}

func (o Options) manager() string {
	if o.ServerSideApply != nil {
		return o.ServerSideApply.FieldManager
	}
	return defaultManager
}

func (o Options) setOptions() apply.Options {
	options := apply.Options{
		Namespace: o.Namespace, Timeout: o.timeout(), SkipNoOps: true, FindPrevious: mentioned,
		KeepGoing: o.State == "absent", DeleteOptions: o.DeleteOptions.object(),
	}
	switch {
	case o.ServerSideApply != nil:
		options.Method, options.ForceConflicts = apply.ServerSide, o.ServerSideApply.ForceConflicts
		options.FindPrevious = func(t *apply.Transition) { ownedBy(o.manager(), t) }
	case o.Apply:
		options.FindPrevious = lastApplied
	case o.Force:
		options.Method, options.FindPrevious = apply.Replace, nil
	}
	return options
}

func (d DeleteOptions) object() kube.Object {
	options := kube.Object{}
	complete(options, d.PropagationPolicy, "propagationPolicy")
	complete(options, d.Preconditions.ResourceVersion, "preconditions", "resourceVersion")
	complete(options, d.Preconditions.UID, "preconditions", "uid")
	if d.GracePeriodSeconds != nil {
		options["gracePeriodSeconds"] = *d.GracePeriodSeconds
	}
	return options
}
