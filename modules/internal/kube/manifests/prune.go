package manifests

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A pruning removes the objects that a task once applied and no longer declares.
type pruning struct {
	inventory
	client *kube.Client
	// listed are the objects that the inventory lists, and desired those that it is to list. stale are listed and not declared.
	listed, desired, stale []kube.Object
	// removals are for the stale objects that exist and may go.
	removals []*apply.Transition
	// isTeardown tells that the inventory goes too.
	isTeardown bool
}

// namesOnlyInventory reports whether the task is to remove what an inventory lists, and gives no objects of its own.
func (o Options) namesOnlyInventory() bool {
	return o.Prune != "" && o.State == "absent" && o.Kind == "" && !o.hasDefinitions()
}

// checkPrune refuses what would make a part of the task's objects pass for all of them.
func (o Options) checkPrune(declared []kube.Object) error {
	given, isList := o.ResourceDefinition.([]any)
	switch {
	case o.Namespace == "":
		return errors.New("prune needs the option namespace, which says where its inventory is kept")
	case len(validation.IsDNS1123Label(o.Prune)) > 0:
		return fmt.Errorf("prune names an inventory with up to 63 lower-case letters, digits and hyphens, and %q is no such name", o.Prune)
	case o.State == "patched" || len(o.LabelSelectors) > 0 || o.DeleteAll || o.ContinueOnError:
		return errors.New("prune cannot be combined with state patched, label_selectors, delete_all or continue_on_error")
	case slices.ContainsFunc(declared, func(o kube.Object) bool { return o.Name() == "" }):
		return errors.New("prune needs a name for every object, so it cannot be combined with generateName")
	case len(declared) == 0 && o.State != "absent" && (!isList || len(given) > 0):
		return errors.New("the definition, src or template holds no object, so prune would remove them all. " +
			"If that is meant, give state: absent")
	}
	return nil
}

// newPruning marks the chosen objects as the inventory's, and finds those that have left it. It returns nil without prune.
func (d deployment) newPruning(ctx context.Context, chosen []kube.Object) (*pruning, error) {
	if d.Prune == "" {
		return nil, nil
	}
	p := &pruning{
		inventory: inventory{reader: d.client.Reader, writer: d.client.Writer, namespace: d.Namespace, name: d.Prune},
		client:    d.client, isTeardown: d.State == "absent",
	}
	if err := p.claim(chosen); err != nil {
		return nil, err
	}
	listed, err := p.read(ctx)
	if err != nil {
		return nil, err
	}
	p.listed = listed
	unserved, err := d.client.Discovery.Scope(ctx, "", listed...)
	if err != nil {
		return nil, err
	}
	isChosen := kube.ByID(chosen)
	hasLeft := func(o kube.Object) bool { return isChosen[o.ID()] == nil }
	for _, o := range unserved {
		if hasLeft(o) {
			d.client.Task().Warnf("%s is not pruned, since the cluster no longer has its kind in %s.", o, o.Text("apiVersion"))
		}
	}
	for _, o := range slices.Backward(listed) {
		if hasLeft(o) {
			p.stale = append(p.stale, o)
		}
	}
	if !p.isTeardown {
		p.desired = chosen
	}
	for _, o := range p.desired {
		o.Set(p.String(), "metadata", "annotations", inventoryMark)
	}
	return p, p.findRemovals(ctx)
}

// claim fails if an earlier task, item or host of this run has put other objects in the inventory, since each
// would remove the other's. A teardown frees the name.
func (p *pruning) claim(chosen []kube.Object) error {
	task := p.client.Task()
	if task.IsPreview() {
		return nil
	}
	// An apply's preflight has claims of its own, since its names may hold placeholders.
	place := p.client.Connection.Place()
	place.Login = "" // Two contexts may lead to one cluster.
	key := fmt.Sprint("inventory ", p, " in ", place, " in check mode: ", task.CheckMode)
	objects := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(entriesOf(p.listing(chosen)), ""))))
	if p.isTeardown {
		objects = ""
	} else if earlier := task.Cached(key); earlier != "" && earlier != objects {
		return fmt.Errorf("an earlier task, item or host of this run has put other objects in the inventory %s, and each would "+
			"prune the other's. Give each a prune name of its own, or give all the objects in one definition", p)
	}
	task.Cache(key, objects)
	return nil
}

func (p *pruning) findRemovals(ctx context.Context) error {
	set := apply.NewSet(p.client, apply.Options{}, p.stale, nil)
	if err := set.Observe(ctx); err != nil {
		return err
	}
	p.removals = slices.DeleteFunc(set.Transitions, func(t *apply.Transition) bool { return !p.mayRemove(t.Live) })
	return nil
}

// confirmRemovals returns those of the removals that still may go. Another may have taken an object over during a wait.
func (p *pruning) confirmRemovals(ctx context.Context) (confirmed []*apply.Transition, _ error) {
	for _, t := range p.removals {
		live, err := p.reader.Get(ctx, t.Live)
		if err != nil {
			return nil, err
		}
		if p.mayRemove(live) {
			confirmed = append(confirmed, t)
		}
	}
	return confirmed, nil
}

// mayRemove reports whether a stale object exists and may go. It warns of one that must stay.
func (p *pruning) mayRemove(live kube.Object) bool {
	if live == nil {
		return false
	}
	reason := p.whyKept(live)
	if reason != "" {
		p.client.Task().Warnf("%s has left the inventory %s and is not pruned, since %s.", live, p, reason)
	}
	return reason == ""
}

// whyKept returns the reason why a stale object must stay, or "" if it may go.
func (p *pruning) whyKept(live kube.Object) string {
	mark, release := live.Annotation(inventoryMark), live.Annotation("meta.helm.sh/release-name")
	switch {
	case live.GroupKind() == "Namespace" || live.GroupKind() == kube.DefinitionKind:
		return "others' objects would go with it; remove it with state: absent"
	case mark != "" && mark != p.String():
		return "it now belongs to the inventory " + mark
	case mark == "":
		return "it no longer has the annotation " + inventoryMark
	case release != "":
		return "it now belongs to the Helm release " + release
	}
	if controller := live.Controller(); controller != nil {
		return "it now belongs to " + controller.String()
	}
	return whoElseApplied(live, p.client.Writer.Manager())
}

// addTo completes the task's plan. The inventory is bookkeeping: the objects' own changes are what is approved.
func (p *pruning) addTo(plan *moduleutil.Plan) {
	plan.Target = moduleutil.Target{Kind: "inventory", Name: p.name, Namespace: p.namespace}
	switch {
	case p.isTeardown && p.stored != nil:
		plan.Settings = []moduleutil.Field{{Path: "inventory", After: moduleutil.Bookkeeping{Value: "deleted"}}}
	case !p.isTeardown && !p.lists(p.desired):
		plan.Settings = []moduleutil.Field{{Path: "inventory", After: moduleutil.Bookkeeping{Value: fmt.Sprintf("objects: %d", len(p.desired))}}}
	}
}

// around keeps the inventory true while write runs. An object is listed before it is made and until it
// is removed, so a run that is cut short loses track of none.
func (p *pruning) around(ctx context.Context, write func(context.Context) error) error {
	if p.isTeardown {
		err := write(ctx)
		if err != nil || p.stored == nil {
			return err
		}
		return p.client.Writer.Delete(ctx, p.stored)
	}
	all := slices.Concat(p.desired, p.stale)
	makesNamespace := kube.ByID(p.desired)[kube.ID{Kind: "Namespace", Name: p.namespace}] != nil
	err := p.write(ctx, all)
	if err != nil && (!makesNamespace || !apierrors.IsNotFound(err)) {
		return err
	}
	if err := write(ctx); err != nil {
		if p.stored == nil && p.client.Task().Changed() { // Its namespace may be there by now.
			err = errors.Join(err, p.write(context.WithoutCancel(ctx), all))
		}
		return err
	}
	return p.write(ctx, p.desired)
}

func (p *pruning) predict(forecast *moduleutil.Forecast) {
	if p.isTeardown {
		kube.PredictRemoval(forecast, p.listing(nil))
	} else {
		kube.Predict(forecast, p.listing(p.desired))
	}
}
