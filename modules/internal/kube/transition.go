package kube

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A Transition takes one object from what was last written to what is wanted.
type Transition struct {
	// Written is nil for an object that is new to its owner, and Wanted for one that is to go.
	Written, Wanted Object
	Live            Object
	Strategy        Strategy
	// Drift holds the fields whose live values are not the written ones, from live to written. For
	// an object that is taken over, it is from live to wanted.
	Drift []moduleutil.Field
}

// Subject returns the object that t is about.
func (t *Transition) Subject() Object {
	if t.Wanted != nil {
		return t.Wanted
	}
	return t.Written
}

// Observe reads the live objects and finds their drift. The selector is as for [Client.GetAll].
func (c *Client) Observe(ctx context.Context, transitions []*Transition, selector string) error {
	subjects := make([]Object, len(transitions))
	for i, t := range transitions {
		subjects[i] = t.Subject()
	}
	live, err := c.GetAll(ctx, subjects, selector)
	if err != nil {
		return err
	}
	c.task.Conceal(SecretData(live...)...)
	for i, t := range transitions {
		t.Live, t.Drift = live[i], nil
		if t.Live != nil && t.Wanted != nil {
			t.Drift = differences(t.baseline(), t.Live)
		}
	}
	return nil
}

// baseline is what the live object is held against, in the version of the API that it was read in.
func (t *Transition) baseline() Object {
	if t.Written == nil {
		return t.Wanted
	}
	written := maps.Clone(t.Written)
	written["apiVersion"] = t.Wanted["apiVersion"]
	return written
}

// ConfirmDrift drops the drift that no write would remove. It writes nothing.
func (c *Client) ConfirmDrift(ctx context.Context, transitions []*Transition) error {
	return parallel.Each(ctx, concurrency, transitions, func(ctx context.Context, t *Transition) error {
		if len(t.Drift) > 0 {
			t.Drift = c.confirm(ctx, t.baseline(), t.Live, t.Drift)
		}
		return nil
	})
}

// Change returns what applying t would do, if anything. Objects outside home are named with their
// namespace.
func (t *Transition) Change(home string) (change moduleutil.Change, changes bool) {
	subject := t.Subject()
	change = moduleutil.Change{Kind: subject.Kind(), Name: subject.Name()}
	if namespace := subject.Namespace(); namespace != "" && namespace != home {
		change.Name = namespace + "/" + change.Name
	}
	switch {
	case t.Wanted == nil && t.Live == nil:
		return change, false
	case t.Wanted == nil:
		change.Action, change.Fields = moduleutil.Remove, moduleutil.Compare("", content(t.Written), nil)
	case t.Live == nil:
		change.Action, change.Fields = moduleutil.Add, moduleutil.Compare("", nil, content(t.Wanted))
	case t.Written == nil:
		change.Action, change.Fields = moduleutil.Import, slices.Clone(t.Drift)
	default:
		change.Action, change.Fields = moduleutil.Modify, t.modifications()
	}
	maskSecretFields(subject, change.Fields)
	return change, change.Action != moduleutil.Modify || len(change.Fields) > 0
}

// content returns o without what a change's heading says already.
func content(o Object) Object {
	fields := essence(o)
	delete(fields, "apiVersion")
	delete(fields, "kind")
	if len(fields["metadata"].(map[string]any)) == 0 {
		delete(fields, "metadata")
	}
	return fields
}

// modifications are the manifest's changes, from the live values, and the drift that gets undone.
func (t *Transition) modifications() []moduleutil.Field {
	var fields []moduleutil.Field
	if !reflect.DeepEqual(t.Written, t.Wanted) {
		fields = moduleutil.Compare("", t.Written, t.Wanted)
	}
	for _, drifted := range t.Drift {
		if i := slices.IndexFunc(fields, func(field moduleutil.Field) bool { return field.Path == drifted.Path }); i >= 0 {
			fields[i].Before = drifted.Before
		} else if t.Strategy != Merge || builtIn(t.Wanted) != nil {
			fields = append(fields, drifted)
		}
	}
	return slices.DeleteFunc(fields, func(field moduleutil.Field) bool { return reflect.DeepEqual(field.Before, field.After) })
}

// Apply carries out the transitions in order. Neighbours of one kind go side by side.
func (c *Client) Apply(ctx context.Context, transitions []*Transition) error {
	for len(transitions) > 0 {
		first := transitions[0]
		end := slices.IndexFunc(transitions, func(t *Transition) bool {
			return t.Subject().Kind() != first.Subject().Kind() || (t.Wanted == nil) != (first.Wanted == nil)
		})
		if end < 0 {
			end = len(transitions)
		}
		if err := parallel.Each(ctx, concurrency, transitions[:end], c.apply); err != nil {
			return err
		}
		transitions = transitions[end:]
	}
	return nil
}

func (c *Client) apply(ctx context.Context, t *Transition) error {
	switch {
	case t.Wanted == nil && t.Live == nil:
		return nil
	case t.Wanted == nil:
		return c.Delete(ctx, t.Live)
	case t.Live == nil:
		_, err := c.Create(ctx, t.Wanted)
		return err
	case t.Strategy == Overwrite:
		return await.Retry(ctx, apierrors.IsConflict, func() error { return c.overwrite(ctx, t.Wanted) })
	case len(t.Drift) == 0 && reflect.DeepEqual(t.Written, t.Wanted):
		return nil
	}
	if err := c.patch(ctx, t.baseline(), t.Wanted, t.Live, t.Strategy); err != nil {
		return fmt.Errorf("cannot patch %s: %w", t.Wanted, err)
	}
	return nil
}

func (c *Client) overwrite(ctx context.Context, wanted Object) error {
	live, err := c.Get(ctx, wanted)
	if err != nil {
		return err
	}
	wanted = wanted.Clone()
	wanted.Set(live.Version(), "metadata", "resourceVersion")
	_, err = c.Replace(ctx, wanted)
	return err
}
