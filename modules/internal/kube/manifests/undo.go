package manifests

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/readiness"
	"gantry.deploy/modules/internal/kube/undo"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/moduleutil"
)

// UndoOptions are those of the k8s module that an undo heeds.
type UndoOptions struct {
	readiness.Waiting
	access.Connection
}

// Undo takes back what a k8s task has written.
func Undo(ctx context.Context, task *moduleutil.Task, o UndoOptions, order moduleutil.Undo[Facts]) error {
	client, err := o.ConnectAs(task, order.Facts.Manager)
	if err != nil {
		return err
	}
	waits := &waiter{Waiting: o.Waiting, reader: client.Reader}
	outcome, err := moduleutil.Converge(ctx, task, client.Connection, undoing{waits, client, order})
	if outcome.Found.Reversal == nil {
		return err
	}
	outcome.Found.Report()
	if err != nil || !o.Wait || task.CheckMode {
		return err
	}
	if err := waits.untilBack(ctx, outcome.Found.Reversal); err != nil {
		return err
	}
	return wait.UntilGone(ctx, client.Reader, outcome.Found.Awaited(moduleutil.Add), waits.timeLeft())
}

// An undoing is the [moduleutil.Resource] for the undo of one k8s task.
type undoing struct {
	*waiter
	client *kube.Client
	order  moduleutil.Undo[Facts]
}

// A wayBack holds what an undo does to a task's objects and to its inventory.
type wayBack struct {
	*undo.Reversal
	// pruning is nil unless the inventory changes.
	pruning *pruning
}

func (u undoing) Read(ctx context.Context) (wayBack, error) {
	order := undo.Order{Facts: u.order.Facts.Facts, Stamp: u.order.Stamp, Traces: u.order.Traces, Value: u.order.Value}
	reversal, err := undo.Read(ctx, u.client, order, u.Timeout())
	if err != nil || u.order.Facts.Inventory == nil {
		return wayBack{Reversal: reversal}, err
	}
	pruning, err := u.earlierInventory(ctx, reversal)
	return wayBack{reversal, pruning}, err
}

// earlierInventory returns the change that takes the inventory back. An added object that should go and cannot stays
// listed. One that holds data does not, since the earlier playbook would then prune it.
func (u undoing) earlierInventory(ctx context.Context, reversal *undo.Reversal) (_ *pruning, err error) {
	change := u.order.Facts.Inventory
	p := &pruning{
		inventory: inventory{reader: u.client.Reader, writer: u.client.Writer, namespace: u.order.Facts.Namespace, name: change.Name},
		client:    u.client,
	}
	p.listed, err = p.read(ctx)
	if err != nil {
		return nil, err
	}
	p.desired = without(p.listed, without(objectsOf(change.Added...), reversal.Unrestored()))
	p.stale = without(p.listed, p.desired)
	relisted := without(objectsOf(change.Dropped...), p.listed)
	p.desired = slices.Concat(p.desired, relisted)
	p.isTeardown = change.IsNew && len(p.desired) == 0 && p.stored != nil
	if len(p.stale)+len(relisted) == 0 && !p.isTeardown {
		return nil, nil
	}
	return p, nil
}

func (u undoing) Plan(found wayBack) (moduleutil.Plan, struct{}, error) {
	target := u.order.Target
	plan := moduleutil.Plan{Changes: found.Changes()}
	if found.pruning != nil {
		found.pruning.addTo(&plan)
	}
	plan.Target = moduleutil.Target{Kind: target.Kind, Name: target.Name, Namespace: target.Namespace}
	return plan, struct{}{}, nil
}

func (u undoing) Write(ctx context.Context, found wayBack, _ struct{}) (wayBack, error) {
	if u.Wait {
		found.Settle = func(ctx context.Context) error { return u.untilBack(ctx, found.Reversal) }
	}
	if found.pruning != nil {
		return found, found.pruning.around(ctx, found.Write)
	}
	return found, found.Write(ctx)
}

func (undoing) Predict(forecast *moduleutil.Forecast, found wayBack, _ struct{}) wayBack {
	found.Predict(forecast)
	if found.pruning != nil {
		found.pruning.predict(forecast)
	}
	return found
}

func (undoing) Outputs(wayBack) map[string]string { return nil }

// untilBack waits as the task did. Its wait_condition was not meant for the objects that it removed.
func (w *waiter) untilBack(ctx context.Context, reversal *undo.Reversal) error {
	if _, err := w.UntilReady(ctx, w.reader, reversal.Awaited(moduleutil.Modify), w.timeLeft()); err != nil {
		return err
	}
	_, err := readiness.Waiting{}.UntilReady(ctx, w.reader, reversal.Awaited(moduleutil.Remove), w.timeLeft())
	return err
}
