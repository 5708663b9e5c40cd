package undo

import (
	"cmp"
	"reflect"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A Recorder gathers the origin of a task's plan. It makes no request.
type Recorder struct {
	Facts
	Values map[string]any
	// Declared holds the objects that the task is to leave. One of them may take the place of one that it removes.
	Declared []kube.Object

	task *moduleutil.Task
	// hidden returns the paths in the objects that the task's options keep from a plan.
	hidden func(objects ...kube.Object) map[string]bool
	// secretPaths caches the result of [Recorder.pathsOfSecrets], by kind.
	secretPaths map[string][]path
}

// NewRecorder returns a Recorder that has no objects yet.
func NewRecorder(task *moduleutil.Task, facts Facts, hidden func(objects ...kube.Object) map[string]bool) *Recorder {
	return &Recorder{Facts: facts, Values: map[string]any{}, task: task, hidden: hidden, secretPaths: map[string][]path{}}
}

// Add records a transition, and notes in its change what an undo will leave. position is the object's among the task's.
func (r *Recorder) Add(t *apply.Transition, position int, change *moduleutil.Change) {
	o := t.Subject()
	record := Record{
		APIVersion: o.Text("apiVersion"), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name(),
		UID: t.Live.UID(), ResourceVersion: t.Live.Version(),
	}
	if record.Name == "" {
		record.GenerateName, record.Position = o.Text("metadata", "generateName"), position
	}
	var value any
	switch {
	case record.Name == "" && record.GenerateName == "": // A review is not stored.
		return
	case t.Live == nil:
		value = r.addition(&record, t)
	case t.Desired == nil:
		value = r.removal(&record, t.Live, change.IsEmpty)
	default:
		value = r.modification(&record, t)
	}
	change.Stays = cmp.Or(record.Lost, record.Stays)
	change.IsReversible = change.Stays == "" && !change.Runs
	r.Objects = append(r.Objects, record)
	if value != nil {
		r.Values[record.valueName(r.Namespace)] = value
	}
}

func (r *Recorder) addition(record *Record, t *apply.Transition) any {
	record.Action, record.Stays = moduleutil.Add, whyAdditionStays(t.Desired, r.Manager)
	record.IsLeft = record.Stays != ""
	// A generated object has a mark. And the value is never withheld, so a check has nothing to tell of it.
	if record.IsLeft || record.Name == "" || r.task.CheckMode {
		return nil
	}
	content := lastApplied.put(map[string]any(definition(apply.Respelled(t.Desired))), nil)
	holdsSecret, reply := r.secretTest(t.Desired), map[string]any(t.DryRunReply())
	hasSecrets := holdsSecret(nil, content)
	for _, leaf := range leaves(nil, content) {
		if isEmpty(leaf.After) || reply != nil && !leaf.isMade(reply) || hasSecrets && holdsSecret(leaf.Path, leaf.After) {
			content = leaf.Path.put(content, nil)
		}
	}
	return earlier{Object: content.(map[string]any), IsUntried: reply == nil}
}

func (r *Recorder) removal(record *Record, live kube.Object, isEmpty bool) any {
	record.Action = moduleutil.Remove
	record.Stays, record.Lost, record.IsLeft = afterRemoval(live, isEmpty, r.Manager)
	if record.IsLeft {
		return nil
	}
	copied := unfold(definition(live))
	// The last applied definition may have values that the object has lost since, and that nothing marks as secret any more.
	if applied, _ := lastApplied.get(copied).(map[string]any); !live.IsSecret() && !holds(map[string]any(live), map[string]any(apply.Content(apply.Respelled(applied)))) {
		copied = lastApplied.put(copied, nil)
	}
	value := earlier{Object: copied.(map[string]any)}
	if slices.ContainsFunc(apply.Entries(live), func(entry kube.Object) bool { return !isPlainWrite(entry, r.Manager) && !IsControllers(entry, live) }) {
		value.Owners = apply.Entries(live)
	}
	// A ConfigMap that is named after its content gets a successor when a secret in it is rotated. Nothing marks the earlier one.
	hasEarlierSecret := slices.ContainsFunc(r.pathsOfSecrets(live.GroupKind()), func(at path) bool { return at.get(copied) != nil })
	if hasEarlierSecret || r.secretTest(live)(nil, copied) {
		return moduleutil.Sensitive{Value: value}
	}
	return value
}

// pathsOfSecrets returns where the declared objects of a kind hold secrets.
func (r *Recorder) pathsOfSecrets(kind string) []path {
	paths, isKnown := r.secretPaths[kind]
	if isKnown {
		return paths
	}
	for _, o := range r.Declared {
		if o.GroupKind() != kind || o.IsSecret() || !r.task.HoldsSecret(o) {
			continue
		}
		for _, leaf := range leaves(nil, map[string]any(o)) {
			if r.task.HoldsSecret(leaf.Path.put(nil, leaf.After)) {
				paths = append(paths, leaf.Path)
			}
		}
	}
	r.secretPaths[kind] = paths
	return paths
}

func (r *Recorder) modification(record *Record, t *apply.Transition) any {
	record.Action, record.Writers = moduleutil.Modify, apply.Writers(t.Live)
	asked, stored := t.Foresee(r.Manager)
	var value earlier
	value.Edits, record.Stays = withoutLasting(diff(nil, unfold(definition(t.Live)), unfold(definition(stored))), t.Live, stored)
	takesFields := func(entry kube.Object) bool {
		return !isPlainWrite(entry, r.Manager) && apply.LosesFields(entry, t.Live, stored)
	}
	if record.Stays == "" && (t.Method == apply.ServerSide || slices.ContainsFunc(apply.Entries(t.Live), takesFields)) {
		value.Owners = apply.Entries(t.Live)
	}
	holdsSecret, askedFor := r.secretTest(t.Live, stored), unfold(asked)
	var secret []int
	for i, e := range value.Edits {
		value.Edits[i].IsImplied = !e.IsOrder && reflect.DeepEqual(e.Path.get(askedFor), e.Before)
		if !e.IsOrder && (holdsSecret(e.Path, e.Before) || holdsSecret(e.Path, e.After)) {
			secret = append(secret, i)
		}
	}
	value.HasSecrets = secret != nil
	public, isSound := withoutSecrets(value, secret, stored)
	if !isSound {
		return moduleutil.Sensitive{Value: value}
	}
	if public.Withheld != nil {
		r.Values[withheldName(record.valueName(r.Namespace), public.Withheld)] = moduleutil.Sensitive{Value: value}
	}
	return public
}

// secretTest returns a function that reports whether a plan would mask any of a value at a path in the states of one object.
func (r *Recorder) secretTest(states ...kube.Object) func(at path, value any) bool {
	var definitions []kube.Object
	for _, state := range states {
		applied, _ := lastApplied.get(unfold(state)).(map[string]any)
		definitions = append(definitions, applied)
	}
	hidden, hiddenInDefinition := r.hidden(states...), r.hidden(definitions...)
	masks := func(document any, hidden map[string]bool) bool {
		return r.task.HoldsSecret(document) || slices.ContainsFunc(moduleutil.Compare("", nil, document), func(field moduleutil.Field) bool {
			return hidden[field.Path] || states[0].IsSecretField(field.Path)
		})
	}
	return func(at path, value any) bool {
		if value == nil {
			return false
		}
		document := at.put(nil, value)
		if applied, isDecoded := lastApplied.get(document).(map[string]any); isDecoded {
			return masks(applied, hiddenInDefinition) || masks(lastApplied.put(document, nil), hidden)
		}
		return masks(document, hidden)
	}
}

// LeaveTraces tells the gate how the task has left each object that it has written, also if it has then failed.
func LeaveTraces(task *moduleutil.Task, set *apply.Set) {
	if task.PlanID() == "" {
		return
	}
	for _, t := range set.Transitions {
		if t.IsDeleted {
			task.LeaveTrace(Trace(t.Live.ID(), t.Live, nil))
		} else if t.Result.UID() != "" && t.Result.Follows(t.Live) {
			task.LeaveTrace(Trace(t.Result.ID(), t.Live, t.Result))
		}
	}
}
