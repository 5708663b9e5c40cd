package taskdef

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// An Origin holds the facts with which an undo takes a [Registration] back. A receipt stores it.
type Origin struct {
	Family string `json:"family"`
	// Base is the number of the revision that the request was compared with, or 0 if the family had none.
	Base int32 `json:"base,omitempty"`
	// IsNew is true if the task registers a revision. Otherwise it changes the base's Tags, which are given by key.
	IsNew bool     `json:"new,omitempty"`
	Tags  []string `json:"tags,omitempty"`
}

func (o Origin) nameOf(number int32) string { return fmt.Sprintf("%s:%d", o.Family, number) }

func tagName(key string) string { return "task definition " + origin.Tag(key) }

// Origin returns the registration's origin, and adds its values. It returns nil if nothing changes.
func (r *Registration) Origin(values origin.Values) *Origin {
	if r == nil || len(r.Changes) == 0 {
		return nil
	}
	facts := &Origin{Family: r.request.Family(), Base: r.Base.nextNumber() - 1, IsNew: r.IsNew}
	if !r.IsNew {
		facts.Tags = values.Put(tagName, r.tags.Before, r.tags.After, r.tags.Keys()...)
	}
	return facts
}

// A Reversal takes a [Registration] back. A bare family means its newest active revision, so it deregisters what the
// task has registered. Its zero value changes nothing.
type Reversal struct {
	// Newer is the family's newest active revision, if that is newer than the task's and stays.
	Newer *Revision

	base *Revision
	// added holds the active revisions that the task has registered.
	added []*Revision
	// restoration gives the base its tags again. If the base has been deregistered, it registers a copy.
	restoration Registration
}

// ReadReversal plans the reversal of what an order's task has registered. facts may be nil.
func ReadReversal[F any](ctx context.Context, client *api.Client, order moduleutil.Undo[F], facts *Origin) (r Reversal, err error) {
	if facts == nil {
		return r, nil
	}
	if facts.Base > 0 {
		r.base, err = Describe(ctx, client, facts.nameOf(facts.Base))
	}
	if err != nil || !facts.IsNew {
		return r, cmp.Or(err, r.planTags(client.Task, &origin.Reader{Value: order.Value}, facts.Tags))
	}
	later, err := readLater(ctx, client, *facts)
	if err != nil {
		return r, err
	}
	own := r.registeredBy(client.Task, order.Stamp, order.Traces, later)
	var newest *Revision
	for _, revision := range later {
		switch {
		case !revision.IsActive():
		case slices.Contains(own, revision):
			r.added, r.Newer = append(r.added, revision), nil
		default:
			newest, r.Newer = revision, revision
		}
	}
	if len(own) == 0 || r.Newer != nil && r.base != nil && r.base.Copy().IsMetBy(r.Newer) {
		r.Newer = nil
	}
	if len(r.added) > 0 && newest == nil && r.base != nil && !r.base.IsActive() {
		r.restoration, err = r.base.Copy().Plan(r.base, nil)
	}
	return r, err
}

func (r *Reversal) planTags(task *moduleutil.Task, values *origin.Reader, keys []string) error {
	if !r.base.IsActive() {
		return nil
	}
	var written tagging.Change
	values.Get(tagName, &written.Before, &written.After, keys...)
	resource := "Task definition " + r.base.Name()
	origin.ReportWithheld(task, resource, values.Withheld)
	origin.ReportChanged(task, resource, written.ChangedSince(r.base.Tags))
	r.restoration = Registration{Base: r.base, tags: written.Undo(r.base.Tags)}
	if fields := r.restoration.tags.Fields(); len(fields) > 0 {
		r.restoration.Changes = []moduleutil.Change{{Action: moduleutil.Modify, Kind: Kind, Name: r.base.Name(), Fields: fields}}
	}
	return values.Err
}

// readLater returns the revisions that follow the base, active or not, the oldest first.
func readLater(ctx context.Context, client *api.Client, facts Origin) (later []*Revision, err error) {
	latest, err := Describe(ctx, client, facts.Family)
	for number := facts.Base + 1; err == nil; number++ {
		var next *Revision
		next, err = Describe(ctx, client, facts.nameOf(number))
		if next != nil {
			later = append(later, next)
		} else if number >= latest.nextNumber() { // Before that, a gap is a revision that has been deleted.
			break
		}
	}
	if latest != nil && latest.Number != "" {
		later = append(later, latest)
	}
	return later, err
}

// registeredBy returns the revisions that the task with that stamp and those traces has registered, and the copies
// that the undo of a later task has made of them.
func (r Reversal) registeredBy(task *moduleutil.Task, stamp string, traces []moduleutil.Trace, later []*Revision) (own []*Revision) {
	for _, revision := range later {
		writer, number := tagging.StampOf(task, revision.Tags)
		isBound := number == fmt.Sprint(revision.Revision)
		isLike := func(other *Revision) bool { return other != nil && other.Copy().IsMetBy(revision) }
		switch {
		// Other tools copy a revision with its tags. The first with the stamp is no copy, even if the task was killed
		// before it could correct the number.
		case writer == stamp && (isBound || len(own) == 0):
		case slices.ContainsFunc(traces, func(trace moduleutil.Trace) bool { return trace.Key == revision.ARN() }):
		case isBound && slices.ContainsFunc(own, isLike) && !isLike(r.base):
		default:
			continue
		}
		own = append(own, revision)
	}
	return own
}

// Beside returns the reversal for a service that will run the named revision, which therefore stays. If the service's
// own undo registers a revision, that takes the place of the base's copy.
func (r Reversal) Beside(running string, registration *Registration) Reversal {
	r.added = slices.DeleteFunc(slices.Clone(r.added), func(added *Revision) bool { return api.Names(running, added.ARN()) })
	if r.restoration.IsNew && (len(r.added) == 0 || registration != nil && registration.IsNew) {
		r.restoration = Registration{}
	}
	return r
}

// Changes returns the changes for a plan.
func (r Reversal) Changes() []moduleutil.Change {
	changes := slices.Clone(r.restoration.Changes)
	for _, added := range r.added {
		changes = append(changes, moduleutil.Change{Action: moduleutil.Remove, Kind: Kind, Name: added.Name()})
	}
	return changes
}

// Write makes the changes.
func (r Reversal) Write(ctx context.Context, client *api.Client) error {
	if _, err := r.restoration.Write(ctx, client); err != nil {
		return err
	}
	var problems []error
	for _, added := range r.added {
		_, err := deregistration{client, added.Name()}.Write(ctx, added, nil)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// Predict tells the later tasks of a check run of the changes.
func (r Reversal) Predict(task *moduleutil.Task, forecast *moduleutil.Forecast) {
	r.restoration.Predict(task, forecast, "copy's ")
	for _, added := range r.added {
		deregistration{}.Predict(forecast, added, nil)
	}
}

// Undo takes back what a task of ecs_taskdefinition has written.
func Undo(ctx context.Context, client *api.Client, order moduleutil.Undo[Origin]) error {
	_, err := moduleutil.Converge(ctx, client.Task, client.Site, undoer{client, order})
	return err
}

// An undoer is the [moduleutil.Resource] for [Undo]. It gives the gate no version, since each revision shows by
// itself who registered it.
type undoer struct {
	client *api.Client
	order  moduleutil.Undo[Origin]
}

func (u undoer) Read(ctx context.Context) (Reversal, error) {
	reversal, err := ReadReversal(ctx, u.client, u.order, &u.order.Facts)
	if err != nil {
		return reversal, err
	}
	return u.sparingWhatRuns(ctx, reversal)
}

// sparingWhatRuns leaves a revision active while a service runs it whose own undo has not got through.
func (u undoer) sparingWhatRuns(ctx context.Context, r Reversal) (Reversal, error) {
	for _, target := range u.order.Remaining {
		if target.Kind != api.ServiceTarget || len(r.added) == 0 {
			continue
		}
		cluster, name, _ := strings.Cut(target.Name, "/")
		live, err := u.client.DescribeService(ctx, cluster, name)
		if err != nil {
			return r, err
		}
		if api.StatusOf(live) != api.Active {
			continue
		}
		running := ptr.ToString(live.TaskDefinition)
		if rest := r.Beside(running, nil); len(rest.added) < len(r.added) {
			u.client.Task.Unrestoredf("Task definition %s stays active, since service %s still runs it", api.ShortName(running), name)
			r = rest
		}
	}
	return r, nil
}

func (u undoer) Plan(found Reversal) (moduleutil.Plan, Reversal, error) {
	if found.Newer != nil {
		u.client.Task.Unrestoredf("Task definition %s stays at %s, which somebody has registered since", u.order.Facts.Family, found.Newer.Name())
		found = Reversal{}
	}
	return moduleutil.Plan{Target: targetOf(u.order.Target.Name), Changes: found.Changes()}, found, nil
}

// Write stamps the revision that becomes the newest again. Without that, the family could look as it did when the plan
// was made.
func (u undoer) Write(ctx context.Context, _, r Reversal) (Reversal, error) {
	if len(r.added) > 0 && r.base.IsActive() {
		tags := stamped(u.client.Task, tagging.Options{}.Plan(r.base.Tags), r.base.Revision)
		if err := tagging.Write(ctx, u.client, r.base.TaskDefinitionArn, tags); err != nil {
			return r, err
		}
	}
	err := r.Write(ctx, u.client)
	if err == nil && r.base.IsActive() {
		u.client.Task.Leave(moduleutil.Version{ID: u.order.Facts.Family, Revision: r.base.Name()})
	}
	return r, err
}

func (u undoer) Predict(forecast *moduleutil.Forecast, _, r Reversal) Reversal {
	r.Predict(u.client.Task, forecast)
	return r
}

func (undoer) Outputs(Reversal) map[string]string { return nil }
