// Package drain cordons a node and evicts its pods, for the module k8s_drain.
package drain

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/edit"
	"gantry.deploy/moduleutil"
)

// summaryOutput is the key of the task's one output.
const summaryOutput = "result"

// Run takes a node to the state that the options ask for, and says in a sentence or two what it did.
func Run(ctx context.Context, task *moduleutil.Task, o Options) (summary string, _ error) {
	selector, err := o.selector()
	if err != nil {
		return "", err
	}
	client, err := o.Connect(task)
	if err != nil {
		return "", err
	}
	cordon := edit.Editor{Client: client, Selection: edit.Selection{Like: kube.New("v1", "Node", "", o.Name)}, Edit: o.mark}
	d := drainer{o, client, selector, cordon}
	outcome, err := moduleutil.Converge(ctx, task, client.Connection, d)
	if err != nil {
		return "", err
	}
	if !outcome.Applied && !task.CheckMode && isCordoned(outcome.Found.node) { // An earlier attempt may have left pods terminating.
		err = d.evict(ctx, outcome.Found.leaving)
	}
	return outcome.After.summary, err
}

// mark makes a node unschedulable, or schedulable again.
func (o Options) mark(_ context.Context, node kube.Object) error {
	if o.State != "uncordon" {
		node.Set(true, "spec", "unschedulable")
	} else if isCordoned(node) {
		delete(node["spec"].(map[string]any), "unschedulable")
	}
	return nil
}

func isCordoned(node kube.Object) bool { return node.At("spec", "unschedulable") == true }

// A drainer is the [moduleutil.Resource] for a node and its pods.
type drainer struct {
	Options
	client   *kube.Client
	selector labels.Selector
	cordon   edit.Editor
}

// A survey holds the node and the pods that the task acts on.
type survey struct {
	edits edit.Edits
	node  kube.Object
	// pods are on the node, and to be evicted. leaving are on their way out already.
	pods, leaving []pod
	// arrivals would be evicted, and may come to the node by what earlier tasks of a check run have planned.
	arrivals []pod
	// isOpen tells that pods may come to the node between a plan and its apply.
	isOpen  bool
	budgets []budget
	// summary is the task's result, were it to end here.
	summary string
}

// Read fails if a pod blocks the drain, so that the node is not cordoned in vain.
func (d drainer) Read(ctx context.Context) (found survey, err error) {
	found.edits, err = d.cordon.Read(ctx)
	if err != nil {
		return found, err
	}
	found.node, found.summary = found.edits.All[0].Live, d.summary(false)
	if d.State != "drain" {
		return found, nil
	}
	stored, err := d.listPods(ctx)
	if err != nil {
		return found, err
	}
	found.isOpen = d.isOpen(ctx, found.node)
	present, arrivals := d.foresee(ctx, stored, found.isOpen)
	found.budgets = d.listBudgets(ctx, present)
	found.pods, found.leaving, err = d.choose(present, found.budgets)
	if err == nil {
		found.arrivals, _, err = d.choose(arrivals, nil)
	}
	if err != nil {
		return found, fmt.Errorf("the node %s cannot be drained, and is left as it is:\n%w", d.Name, err)
	}
	if d.client.Task().CheckMode {
		d.warnOfSpentBudgets(found.pods, found.budgets)
		return found, nil
	}
	return found, d.requireRights(ctx, found.pods)
}

func (d drainer) Write(ctx context.Context, found survey, changes []moduleutil.Change) (_ survey, err error) {
	found.edits, err = d.cordon.Write(ctx, found.edits, changes)
	if err != nil {
		return found, err
	}
	found.summary = d.summary(d.changes(found.node))
	if d.State != "drain" {
		return found, nil
	}
	found.pods, err = d.withLatecomers(ctx, found)
	if err == nil {
		err = d.evict(ctx, slices.Concat(found.pods, found.leaving))
	}
	if err != nil {
		return found, fmt.Errorf("the node %s is not drained, and stays cordoned: %w", d.Name, err)
	}
	if len(found.pods) > 0 {
		found.summary += fmt.Sprintf(" %d Pod(s) deleted from node.", len(found.pods))
		d.warnOfReturners(ctx, slices.Concat(found.pods, found.leaving))
	}
	return found, nil
}

func (d drainer) Predict(forecast *moduleutil.Forecast, found survey, changes []moduleutil.Change) survey {
	d.cordon.Predict(forecast, found.edits, changes)
	d.predictEvictions(forecast, found)
	found.summary = d.summary(d.changes(found.node))
	if d.State == "drain" && d.client.Task().ShowsUnknowns() {
		found.summary = forecast.Unknown(summaryOutput)
	} else if len(found.pods) > 0 {
		found.summary += fmt.Sprintf(" Would have deleted %d Pod(s) from node if not in check mode.", len(found.pods))
	}
	return found
}

func (drainer) Outputs(found survey) map[string]string {
	return map[string]string{summaryOutput: found.summary}
}

// changes reports whether the task has to mark the node.
func (o Options) changes(node kube.Object) bool { return isCordoned(node) == (o.State == "uncordon") }

// summary says what has become of the node. Playbooks test for these words, so they are those of kubernetes.core.
func (o Options) summary(isMarked bool) string {
	verb, state := "already marked", "unschedulable"
	if isMarked {
		verb = "marked"
	}
	if o.State == "uncordon" {
		state = "schedulable"
	}
	return fmt.Sprintf("node %s %s %s.", o.Name, verb, state)
}
