package manifests

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/undo"
	"gantry.deploy/modules/internal/util/parallel"
)

// One approval makes an object with a generateName once. So under a plan its name comes from the task's stamp, and not
// from the server.

// failedRevision is in the trace of a Job that was seen to fail. A rerun may make it again, even if it is gone by then.
const failedRevision = "failed"

// A generated is an object with a generateName, and what earlier applies of the plan have made of it.
type generated struct {
	*apply.Transition
	series kube.Series
	made   []kube.Object
	free   []string
	// lost names one that was made, was not seen to fail, and has been deleted since.
	lost string
}

// findGenerated returns nothing for a task that has no stamp.
func (d deployment) findGenerated(ctx context.Context, found survey) ([]*generated, error) {
	var all []*generated
	stamp, wasMade := d.client.Task().Stamp(), map[string]bool{}
	for _, trace := range d.client.Task().EarlierTraces() {
		wasMade[trace.Key] = trace.After.Revision != failedRevision
	}
	for position, t := range found.all {
		if start := t.Desired.Text("metadata", "generateName"); stamp != "" && start != "" && t.Desired.Name() == "" && t.Failure == nil {
			all = append(all, &generated{Transition: t, series: kube.Series{Like: t.Desired, GenerateName: start, Stamp: stamp, Position: position}})
		}
	}
	return all, parallel.Each(ctx, kube.Concurrency, all, func(ctx context.Context, g *generated) (err error) {
		g.made, g.free, err = g.series.Find(ctx, d.client.Reader)
		if apierrors.IsForbidden(err) { // One may be allowed to create and not to get. The server then refuses a second object.
			g.free, err = []string{g.series.Name(0)}, nil
		}
		for _, name := range g.free {
			if wasMade[g.series.Object(name).ID().String()] {
				g.lost = name
			}
		}
		return err
	})
}

// nameGenerated names each such object, and leaves nothing to write for one that has been made and has not failed.
func (d deployment) nameGenerated(ctx context.Context, found survey) error {
	all, err := d.findGenerated(ctx, found)
	if err != nil {
		return err
	}
	isTaken := map[string]bool{}
	for _, g := range all {
		d.traceFailures(g.made)
		switch at := slices.IndexFunc(g.made, func(o kube.Object) bool { return !hasFailed(o) }); {
		case at >= 0:
			g.adopt(g.made[at])
		case g.lost != "" && d.Wait:
			return fmt.Errorf("an earlier apply of this plan has made %s, which is gone, so nothing tells how it ended. "+
				"To make it again, make a new plan", g.series.Object(g.lost))
		case g.lost != "":
			d.client.Task().Warnf("An earlier apply of this plan has made %s, which is gone. It is not made again.", g.series.Object(g.lost))
			g.leaveOut(found.Set)
		default:
			name := g.free[max(0, slices.IndexFunc(g.free, func(name string) bool { return !isTaken[name] }))]
			isTaken[name], g.Method = true, apply.ThreeWay // A server-side apply would write to an object that has the name.
			g.series.Assign(g.Desired, name)
		}
	}
	return nil
}

// recallGenerated is for a task whose entry is done. Later tasks get the objects that it has made in its result.
func (d deployment) recallGenerated(ctx context.Context, found survey) error {
	all, err := d.findGenerated(ctx, found)
	for _, g := range all {
		if g.lost != "" {
			g.leaveOut(found.Set)
		} else if len(g.made) > 0 {
			g.adopt(g.made[max(0, slices.IndexFunc(g.made, func(o kube.Object) bool { return !hasFailed(o) }))])
		}
	}
	return err
}

func (g *generated) adopt(live kube.Object) {
	g.series.Assign(g.Desired, live.Name())
	g.Previous, g.Method, g.Live, g.Result = g.Desired, apply.ThreeWay, live, live
}

// leaveOut gives a lost object its definition as its result, and has the set neither write nor await it.
func (g *generated) leaveOut(set *apply.Set) {
	g.series.Assign(g.Desired, g.lost)
	g.Live, g.Result = g.Desired, g.Desired
	set.Transitions = slices.DeleteFunc(set.Transitions, func(t *apply.Transition) bool { return t == g.Transition })
}

// noteFailedJobs is for a task whose wait has failed.
func (d deployment) noteFailedJobs(ctx context.Context, found survey) {
	if d.client.Task().Stamp() == "" {
		return
	}
	jobs := slices.DeleteFunc(found.Results(), func(o kube.Object) bool { return !o.Runs() || o.Text("metadata", "generateName") == "" })
	for _, job := range jobs {
		live, _ := d.client.Reader.Get(ctx, job) // Without it, the Job only counts as one that may have succeeded.
		if live == nil {
			live, _ = d.client.Reader.LastState(ctx, job)
		}
		d.traceFailures([]kube.Object{live})
	}
}

func (d deployment) traceFailures(objects []kube.Object) {
	for _, o := range objects {
		if hasFailed(o) {
			trace := undo.Trace(o.ID(), nil, o)
			trace.After.Revision = failedRevision
			d.client.Task().LeaveTrace(trace)
		}
	}
}

func hasFailed(o kube.Object) bool {
	return o.Runs() && (o.Is("Failed") || o.Text("status", "phase") == "Failed")
}
