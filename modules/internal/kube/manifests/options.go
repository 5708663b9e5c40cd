package manifests

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/readiness"
)

// Options holds the options of the k8s module.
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
	// How to patch; the first entry counts. With `merge`, a list is replaced whole. Otherwise the lists of built-in
	// kinds are merged item by item. `apply` and `force` win over it.
	MergeType []string `choices:"merge,strategic-merge"`
	// With `state=absent` or `state=patched`, only objects that match are removed or patched, and without a name all
	// that do. Otherwise the definitions that do not match are skipped.
	LabelSelectors []string `option:"unordered"`
	// Whether `state=absent` with no name removes every object of the kind in the namespace.
	DeleteAll bool `aliases:"all" default:"false"`
	// The name of an inventory in `namespace`, which lists the task's objects. One that the task applied and no longer
	// declares is removed, after any `wait`. With `state=absent`, all that it lists are removed. Give each task a name of its own.
	Prune string
	// How objects are removed.
	DeleteOptions DeleteOptions
	readiness.Waiting
	// Paths such as `metadata.managedFields` or `spec.containers[0].env`, which the result leaves out and the plan masks.
	HiddenFields []string `option:"unordered"`
	// Whether a ConfigMap's name ends in a hash of its data. It is refused for a Secret, and for data that holds a secret.
	AppendHash bool `default:"false"`
	// Whether to go on without an object that the cluster refuses. Its result then has `error`, and the task warns.
	ContinueOnError bool `default:"false"`
	// What to do about a field that the API server would drop, such as a misspelt one.
	Validate *Validation
	access.Connection
}

// Validation holds the keys of kubernetes.core's validate.
type Validation struct {
	// Whether such a field fails the task before any write. If false, it is a warning.
	FailOnError bool `default:"true"`
	// False has the same effect as in `fail_on_error`.
	Strict bool `default:"true"`
	// Has no effect, since the cluster's own API server judges.
	Version string
}

// ServerSideApply holds the keys of the option server_side_apply.
type ServerSideApply struct {
	// The name under which the fields are owned.
	FieldManager string `option:"required"`
	// Whether to take the fields that other managers own.
	ForceConflicts bool `default:"false"`
}

// DeleteOptions holds the keys of the option delete_options, which are fields of the API's DeleteOptions.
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

func (o Options) check() error {
	switch {
	case o.ServerSideApply != nil && !o.Apply:
		return errors.New("server_side_apply needs apply: true")
	case o.Kind == "" && !o.hasDefinitions() && o.DeleteAll:
		return errors.New("delete_all needs kind, which says what to remove")
	case o.Kind == "" && !o.hasDefinitions() && !o.namesOnlyInventory():
		return errors.New("give definition, src or template, or else kind and name")
	}
	return nil
}

func (o Options) manager() string {
	if o.ServerSideApply != nil {
		return o.ServerSideApply.FieldManager
	}
	return access.Manager
}

func (o Options) setOptions(ctx context.Context, planned *kube.Planned) apply.Options {
	options := apply.Options{
		Namespace: o.Namespace, Timeout: o.Timeout(), SkipNoOps: true, FindPrevious: mentioned,
		KeepGoing: o.State == "absent", DeleteOptions: o.DeleteOptions.object(),
		Strict: o.Validate == nil || o.Validate.FailOnError && o.Validate.Strict,
	}
	options.Excuses = func(err error) bool { return o.ContinueOnError || o.State == "patched" && hasVanished(err) }
	switch {
	case o.ServerSideApply != nil:
		options.Method, options.ForceConflicts = apply.ServerSide, o.ServerSideApply.ForceConflicts
		options.FindPrevious = func(t *apply.Transition) { ownedBy(o.manager(), t) }
	case o.Apply:
		options.FindPrevious = func(t *apply.Transition) {
			planned.UnmaskLastApplied(ctx, t.Live)
			lastApplied(t)
		}
	case o.Force:
		options.Method, options.FindPrevious = apply.Replace, func(t *apply.Transition) { dropNulls(t.Desired) }
	case len(o.MergeType) > 0 && o.MergeType[0] == "merge":
		options.Method = apply.Merge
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
