// Package apply takes a set of Kubernetes objects from what was last declared to what is desired: it
// patches, prunes, guards ownership and finds drift. It knows nothing of Helm.
//
// A [Set] has a method for each step of a [moduleutil.Resource]: Observe and DryRun to read, Changes to
// plan, and then Write or Predict.
package apply

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Options say how a Set is planned and written.
type Options struct {
	// Namespace is the default namespace. A plan leaves it out of names, and an object whose kind is served only
	// later goes there if it names none.
	Namespace string
	// Owner, if set, marks the objects as its own, and keeps the Set from changing those of other owners.
	Owner *Owner
	// Selector is the label selector that is passed to [kube.Reader.GetAll].
	Selector string
	Method   Method
	// ForceConflicts makes a server-side apply take over the fields that other managers own.
	ForceConflicts bool
	// Timeout bounds each wait for a CRD to be established or a kind to be served.
	Timeout time.Duration
	// IsSorted tells that the objects are in an order by kind, and not in one that a user chose.
	IsSorted bool
	// KeepGoing makes Write try every object and return all errors. It is for rollbacks and removals.
	KeepGoing bool
	// Excuses, if set, reports whether the Set skips an object and goes on after that refusal or failed write.
	Excuses func(error) bool
	// FindPrevious, if set, gives a transition its Previous once the live object has been read.
	FindPrevious func(t *Transition)
	// SkipNoOps drops each write that the dry run shows to change nothing, or that another run has just made.
	SkipNoOps bool
	// Strict makes DryRun refuse the fields that the server would drop.
	Strict bool
	// DeleteOptions are passed to [kube.Writer.DeleteWith].
	DeleteOptions kube.Object
	// Editor is needed for the method [Exact].
	Editor Editor
}

// A Set plans and writes the changes to the objects that one task manages.
type Set struct {
	Options
	// Transitions are in the order of writing: the desired objects, then the removals.
	Transitions []*Transition
	// Kept are the objects that are no longer desired but stay, as their Owner decided.
	Kept []kube.Object

	client *kube.Client
}

// A Transition holds one object's previous declaration, its desired declaration and its live state.
type Transition struct {
	// Previous is nil for an object that is new to the Set, and Desired for one that is to go.
	Previous, Desired kube.Object
	Method            Method
	// Unconfirmed marks a Previous that may never have been written, so that it proves no ownership.
	Unconfirmed bool
	// Shown holds, by path, what a plan shows in place of desired values that only the apply can
	// tell. The path metadata.name stands for the name.
	Shown map[string]any
	// Hidden holds the paths of the fields that a plan must not show, besides the data of Secrets.
	Hidden map[string]bool
	// Claims marks a server-side apply that changes who owns which field, even if no value changes.
	Claims bool
	// SkipDryRun is for a Desired that holds a stand-in for a value that is not known yet.
	SkipDryRun bool

	// Live is what Observe read, or nil.
	Live kube.Object
	// Drift holds the fields whose live values differ from Previous, or from Desired if there is no Previous.
	// Before is the live value, and After the declared one.
	Drift []moduleutil.Field
	// Result is the server's reply to the write, or Live if there was nothing to write.
	Result kube.Object
	// IsDeleted tells that Write has deleted Live.
	IsDeleted bool
	// Failure is the error that [Options.Excuses] accepted. A transition that has one is dropped from the Set.
	Failure error

	// serverKeeps holds, by path, the fields that look drifted but that no write would change.
	serverKeeps map[string]moduleutil.Field
	// owned is what a server-side apply removes unless it is desired, whether or not Previous has it.
	owned kube.Object
	// dryRun is the server's reply to a dry run of the write.
	dryRun kube.Object
	// early waits for the dry run that [Set.TryEarly] has started, if it has.
	early func() (kube.Object, error)
	// lastDraft is the write as it was last worked out.
	lastDraft *draft
	// mayBeReplaced marks an update that the server refuses unless the object is deleted first.
	mayBeReplaced bool
	// needsEarlier marks a write that the server refuses until an earlier one has been made.
	needsEarlier bool
	// contents tells how much goes with a CRD or a namespace that is removed.
	contents string
	// isEmpty marks a CRD that is removed, and whose objects were counted and are none.
	isEmpty bool
}

// NewSet returns a Set with a transition for each object in previous or desired. All of them must have been
// passed to [kube.Discovery.Scope]. Previous objects that are no longer desired are removed in the order
// given.
func NewSet(client *kube.Client, options Options, previous, desired []kube.Object) *Set {
	limitGarbage(len(previous) + len(desired))
	s := &Set{Options: options, client: client}
	byID := map[kube.ID]*Transition{}
	for _, o := range desired {
		options.Owner.Mark(o)
		if t := byID[o.ID()]; t != nil && o.Name() != "" {
			client.Task().Warnf("%s is declared twice, and the last one is used.", o)
			t.Desired = o
			continue
		}
		byID[o.ID()] = &Transition{Desired: o, Method: options.Method}
		s.Transitions = append(s.Transitions, byID[o.ID()])
	}
	for _, o := range previous {
		options.Owner.Mark(o)
		if t := byID[o.ID()]; t != nil {
			t.Previous = o
		} else {
			byID[o.ID()] = &Transition{Previous: o}
			s.Transitions = append(s.Transitions, byID[o.ID()])
		}
	}
	return s
}

// Subject returns Desired, or Previous if t is a removal.
func (t *Transition) Subject() kube.Object {
	if t.Desired != nil {
		return t.Desired
	}
	return t.Previous
}

// baseline returns the previous declaration, or else the desired one, in the API version that Live was read in.
func (t *Transition) baseline() kube.Object {
	if t.Previous == nil {
		return t.Desired
	}
	previous := maps.Clone(t.Previous)
	previous["apiVersion"] = t.Desired["apiVersion"]
	return previous
}

// Objects calls pick for each transition, and returns the results that are not nil.
func (s *Set) Objects(pick func(t *Transition) kube.Object) []kube.Object {
	var objects []kube.Object
	for _, t := range s.Transitions {
		if o := pick(t); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

// Find returns the transition of the object with that identity, or nil.
func (s *Set) Find(id kube.ID) *Transition {
	if i := slices.IndexFunc(s.Transitions, func(t *Transition) bool { return t.Subject().ID() == id }); i >= 0 {
		return s.Transitions[i]
	}
	return nil
}

// Results returns the desired objects as Write left them.
func (s *Set) Results() []kube.Object {
	return s.Objects(func(t *Transition) kube.Object { return t.Result })
}

// Changing returns the desired objects that Write may have to send.
func (s *Set) Changing() []kube.Object {
	return s.Objects(func(t *Transition) kube.Object {
		if !t.isChanging() {
			return nil
		}
		return t.Desired
	})
}

func (t *Transition) isChanging() bool { return t.Desired != nil && (t.Live == nil || t.mayUpdate()) }

// Expected returns the predicted state of each desired object after Write. Those that Write may change pass
// [kube.Object.IsPlanned].
func (s *Set) Expected() []kube.Object {
	return s.Objects(func(t *Transition) kube.Object {
		if t.Desired == nil {
			return nil
		} else if t.isChanging() {
			return t.Expected().AsPlanned()
		}
		return t.Live
	})
}

// Removed returns the live objects that Write will delete.
func (s *Set) Removed() []kube.Object {
	return s.Objects(func(t *Transition) kube.Object {
		if t.Desired != nil {
			return nil
		}
		return t.Live
	})
}

// excuse returns err, unless the Set is to go on without t.
func (s *Set) excuse(t *Transition, err error) error {
	if err == nil || s.Excuses == nil || !s.Excuses(err) {
		return err
	}
	t.Failure = err
	return nil
}

func (s *Set) dropExcused() {
	s.Transitions = slices.DeleteFunc(s.Transitions, func(t *Transition) bool { return t.Failure != nil })
}

// Observe reads the live objects, masks their secrets and finds their drift. It drops the removals of objects
// that the Owner keeps, and fails if a desired object belongs to someone else. It may be called again.
func (s *Set) Observe(ctx context.Context) error {
	// An object with a generateName is new each time.
	named := slices.DeleteFunc(s.Objects((*Transition).Subject), func(o kube.Object) bool { return o.Name() == "" })
	read, err := s.client.Reader.GetAll(ctx, named, s.Selector)
	shareFieldSets(read)
	for _, o := range read {
		s.client.Planned.Unmask(ctx, o)
	}
	previous := s.Objects(func(t *Transition) kube.Object { return t.Previous })
	kube.ConcealSecrets(s.client.Task(), slices.Concat(s.Objects((*Transition).Subject), previous,
		slices.DeleteFunc(slices.Clone(read), func(o kube.Object) bool { return !o.IsSecret() }))...)
	if err != nil {
		return err
	}
	live := kube.ByID(read)
	var problems []error
	var remaining []*Transition
	for _, t := range s.Transitions {
		t.Live = live[t.Subject().ID()]
		if t.Desired != nil && s.FindPrevious != nil {
			s.FindPrevious(t)
		}
		t.observe(s.client.Writer.Manager())
		if t.Desired == nil && t.Live != nil && s.Owner.keeps(t) {
			s.Kept = append(s.Kept, t.Previous)
			continue
		}
		problems = append(problems, s.Owner.checkClaim(t))
		remaining = append(remaining, t)
	}
	s.Transitions = remaining
	return errors.Join(append(problems, s.countContents(ctx))...)
}

func (t *Transition) observe(manager string) {
	t.Drift, t.owned, t.dryRun = nil, nil, nil
	if t.Live == nil || t.Desired == nil {
		return
	}
	if t.Previous == nil && t.Method == TwoWayForCustom {
		t.Method = ThreeWay
	}
	if t.Method == Merge {
		if _, next, err := newPatch(t.baseline(), t.Desired, t.Live, Merge); err == nil && reflect.DeepEqual(next, t.Live) {
			t.Method = ThreeWay // Nothing differs, and this method needs no dry run to tell.
		}
	}
	// A controller writes the rules of an aggregated role, whatever its manifest says.
	if t.Desired.GroupKind() == "ClusterRole.rbac.authorization.k8s.io" && t.Desired["aggregationRule"] != nil {
		delete(t.Previous, "rules")
		delete(t.Desired, "rules")
		if t.Method == Replace {
			t.Desired["rules"] = t.Live["rules"]
		}
	}
	t.Drift = differences(t.baseline(), t.Live)
	// An update owns the server's defaults too, so it counts only where no declaration tells more.
	if t.Method == ServerSide && t.Previous == nil {
		t.owned = Owned(t.Live, manager, "Apply", "Update")
	} else if t.Method == ServerSide {
		t.owned = Owned(t.Live, manager, "Apply")
	}
}
