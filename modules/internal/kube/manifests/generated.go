package manifests

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
)

// One approval makes an object with a generateName once. So under a plan its name comes from the task's stamp, and not
// from the server.

// A generated is an object with a generateName, and what earlier applies of the plan have made of it.
type generated struct {
	*apply.Transition
	series kube.Series
	made   []kube.Object
	free   []string
}

// findGenerated returns nothing for a task that has no stamp.
func (d deployment) findGenerated(ctx context.Context, found survey) ([]*generated, error) {
	var all []*generated
	stamp := d.client.Task().Stamp()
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
		return err
	})
}

// nameGenerated names each such object, and leaves nothing to write for one that is there already and has not failed.
func (d deployment) nameGenerated(ctx context.Context, found survey) error {
	all, err := d.findGenerated(ctx, found)
	if err != nil {
		return err
	}
	isTaken := map[string]bool{}
	for _, g := range all {
		if at := slices.IndexFunc(g.made, func(o kube.Object) bool { return !hasFailed(o) }); at >= 0 {
			g.adopt(g.made[at])
			continue
		}
		name := g.free[max(0, slices.IndexFunc(g.free, func(name string) bool { return !isTaken[name] }))]
		isTaken[name], g.Method = true, apply.ThreeWay // A server-side apply would write to an object that has the name.
		g.series.Assign(g.Desired, name)
	}
	return nil
}

// recallGenerated is for a task whose entry is done. Later tasks get the objects that it has made in its result.
func (d deployment) recallGenerated(ctx context.Context, found survey) error {
	all, err := d.findGenerated(ctx, found)
	for _, g := range all {
		if len(g.made) > 0 {
			g.adopt(g.made[len(g.made)-1])
		}
	}
	return err
}

func (g *generated) adopt(live kube.Object) {
	g.series.Assign(g.Desired, live.Name())
	g.Previous, g.Method, g.Live, g.Result = g.Desired, apply.ThreeWay, live, live
}

func hasFailed(o kube.Object) bool {
	return o.Runs() && (o.Is("Failed") || o.Text("status", "phase") == "Failed")
}
