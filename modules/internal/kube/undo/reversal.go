package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// An Order holds the parts of a [moduleutil.Undo] that are about objects.
type Order struct {
	Facts
	Stamp  string
	Traces []moduleutil.Trace
	Value  func(name string, into any) (isKept bool, err error)
}

// A Reversal takes back the writes of one task.
type Reversal struct {
	// Settle, if set, is called before the added objects that pods may use are removed. They stay if it fails.
	Settle func(ctx context.Context) error

	client *kube.Client
	// namespace is the one that names leave out.
	namespace string
	// timeout bounds each wait for an object that must be gone or served before the next write.
	timeout time.Duration
	// steps are in the order of writing.
	steps []*step
	// workloads are the others that may use what the steps change or take away.
	workloads []kube.Object
}

// A step takes back the write to one object.
type step struct {
	past
	decision
	// found is the object as it was first read, and live as it is now.
	found, live kube.Object
	// hasFailed tells that the step's write has ended in an error.
	hasFailed bool
	// readers names the workloads whose pods may keep the data that the step takes back.
	readers []string
}

// Trace returns the trace of a write that took an object from before to after. Either is nil where it is absent.
func Trace(id kube.ID, before, after kube.Object) moduleutil.Trace {
	return moduleutil.Trace{
		Key: id.String(), Before: moduleutil.Version{ID: before.UID()}, After: moduleutil.Version{ID: after.UID()}, Writers: apply.Writers(after),
	}
}

// Read reads the objects of an order, and decides on each.
func Read(ctx context.Context, client *kube.Client, order Order, timeout time.Duration) (*Reversal, error) {
	found, err := parallel.Map(ctx, kube.Concurrency, order.Objects, func(ctx context.Context, record Record) ([]*step, error) {
		return order.read(ctx, client, record)
	})
	if err != nil {
		return nil, err
	}
	r := &Reversal{client: client, namespace: order.Namespace, timeout: timeout, steps: slices.Concat(found...)}
	traces, removed := map[string]*moduleutil.Trace{}, map[any]bool{}
	for _, trace := range order.Traces {
		traces[trace.Key] = &trace
	}
	for _, s := range r.steps {
		removed[s.UID] = s.Action == moduleutil.Remove && (s.live.UID() != s.UID || s.live.IsTerminating())
	}
	var states []kube.Object
	for _, s := range r.steps {
		if s.Action == moduleutil.Remove && s.value != nil {
			s.value.Object = withoutOwners(s.value.Object, removed)
		}
		s.trace, s.found = traces[s.like().ID().String()], s.live
		s.decision = s.decide(s.live)
		states = append(states, s.live, s.next)
	}
	kube.ConcealSecrets(client.Task(), states...)
	slices.Reverse(r.steps)
	slices.SortStableFunc(r.steps, func(a, b *step) int { return a.rank() - b.rank() })
	r.workloads, err = r.listWorkloads(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which workloads use what the task wrote: %w", err)
	}
	r.spareNeeded()
	for _, s := range r.steps {
		s.readers = r.staleReaders(s)
	}
	return r, nil
}

// read returns a step for the record's object, or one for each that was made from its generateName.
func (o Order) read(ctx context.Context, client *kube.Client, record Record) (steps []*step, err error) {
	known := past{Record: record, manager: o.Manager}
	if record.GenerateName != "" {
		series := kube.Series{Like: record.like(), GenerateName: record.GenerateName, Stamp: o.Stamp, Position: record.Position}
		made, _, err := series.Find(ctx, client.Reader)
		for _, live := range made {
			known.Name = live.Name()
			steps = append(steps, &step{past: known, live: live})
		}
		return steps, err
	}
	known.value, err = o.earlier(record.valueName(o.Namespace))
	if err != nil {
		return nil, err
	}
	if known.value != nil && known.value.Withheld != nil {
		known.Lost = spelled(known.value.Withheld) + " stays, since " + forgotten
	}
	live, err := client.Reader.Get(ctx, record.like())
	client.Planned.Unmask(ctx, live)
	return []*step{{past: known, live: live}}, err
}

// earlier returns the value of that name, with its secret fields if the run still has them. It is nil if all is withheld.
func (o Order) earlier(name string) (value *earlier, _ error) {
	var data json.RawMessage
	isKept, err := o.Value(name, &data)
	if isKept && err == nil {
		err = kubejson.Unmarshal(data, &value)
	}
	if err != nil {
		return nil, fmt.Errorf("the receipt's earlier state of %s cannot be read: %w", name, err)
	}
	if value == nil || value.Withheld == nil {
		return value, nil
	}
	whole, err := o.earlier(withheldName(name, value.Withheld))
	return cmp.Or(whole, value), err
}

// withoutOwners drops the references to owners that are gone, for which Kubernetes would delete the object again.
func withoutOwners(o kube.Object, isGone map[any]bool) kube.Object {
	owners, _ := o.At("metadata", "ownerReferences").([]any)
	if len(owners) > 0 {
		o.Set(slices.DeleteFunc(owners, func(owner any) bool { return isGone[member(owner, "uid")] }), "metadata", "ownerReferences")
	}
	return o
}

// rank puts a namespace or a CRD that comes back before the objects that need it, and removes what pods use after their workloads.
func (s *step) rank() int {
	if kind := s.like().GroupKind(); s.Action == moduleutil.Remove && (kind == "Namespace" || kind == kube.DefinitionKind) {
		return 0
	}
	if s.removesUsable() {
		return 2
	}
	return 1
}

func (s *step) removesUsable() bool { return s.Action == moduleutil.Add && s.isUsable() }

// writes returns the steps that have something to write.
func (r *Reversal) writes() []*step {
	return slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return s.state != written })
}

// Changes returns what [Reversal.Write] would do. Of an object that comes back or goes, only the name is shown.
func (r *Reversal) Changes() (changes []moduleutil.Change) {
	for _, s := range r.writes() {
		change := moduleutil.Change{Action: moduleutil.Modify, Kind: s.Kind, Name: s.shownName(r.namespace), Key: s.like().ID().String()}
		change.Version = &moduleutil.Version{ID: s.live.UID()}
		switch s.Action {
		case moduleutil.Add:
			change.Action = moduleutil.Remove
		case moduleutil.Remove:
			change.Action = moduleutil.Add
		default:
			change.Fields = s.fields()
		}
		changes = append(changes, change)
	}
	return changes
}

// fields returns those that a changed object gets back. All are masked if any is a secret.
func (s *step) fields() []moduleutil.Field {
	fields := moduleutil.Compare("", apply.Content(s.live), apply.Content(s.next))
	for i, field := range fields {
		if s.value.HasSecrets || s.live.IsSecretField(field.Path) {
			fields[i] = field.Hidden()
		}
	}
	if len(fields) == 0 {
		return []moduleutil.Field{{Path: "metadata.managedFields", After: moduleutil.Bookkeeping{Value: "its fields go back to their earlier owners"}}}
	}
	return fields
}

// Predict records the objects for the undo of earlier tasks, as [Reversal.Write] would leave them.
func (r *Reversal) Predict(forecast *moduleutil.Forecast) {
	for _, s := range r.writes() {
		if s.next == nil {
			kube.PredictRemoval(forecast, s.live)
			continue
		}
		kube.Predict(forecast, s.next)
		if s.next.IsSecret() {
			data, _ := s.next["data"].(map[string]any)
			kube.PredictData(forecast, s.next.ID(), data)
		}
	}
}

// Report names what stays, and leaves a trace for each object that is back. The undo of an earlier task to the same object
// tells by it that this one wrote last.
func (r *Reversal) Report() {
	task := r.client.Task()
	for _, s := range r.steps {
		name := s.Kind + " " + s.shownName(r.namespace)
		switch {
		case s.state == unwritten:
		case s.state == unrestored:
			task.Unrestoredf("%s: %s", name, s.reason)
		case s.state == kept:
			task.Keptf("%s: %s", name, s.reason)
		case s.Lost != "":
			task.Unrestoredf("%s: %s", name, s.Lost)
		case s.Stays != "" && s.Action != moduleutil.Add:
			task.Keptf("%s: %s", name, s.Stays)
		}
		if s.readers != nil && s.state != unrestored && !s.hasFailed {
			task.Keptf("%s: running pods may still have what this plan wrote, so restart %s", name, strings.Join(s.readers, ", "))
		}
		if s.state == back && !task.CheckMode && s.Action == moduleutil.Add {
			task.LeaveTrace(Trace(s.like().ID(), s.found, nil))
		} else if s.state == back && !task.CheckMode {
			task.LeaveTrace(Trace(s.like().ID(), s.found, s.live))
		}
	}
}

// Unrestored returns the objects that should go back and cannot.
func (r *Reversal) Unrestored() (objects []kube.Object) {
	for _, s := range r.steps {
		if s.state == unrestored {
			objects = append(objects, s.like())
		}
	}
	return objects
}

// Awaited returns the live objects that are back or on their way, among those for which the task had that action.
func (r *Reversal) Awaited(action moduleutil.Action) (objects []kube.Object) {
	for _, s := range r.steps {
		if s.Action == action && s.state == back && s.live != nil {
			objects = append(objects, s.live)
		}
	}
	return objects
}
