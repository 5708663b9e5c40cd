package moduleutil

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/overlay"
)

// A Resource is something that a task manages, such as a stack or a service. Its methods are the steps that [Converge]
// calls. S is the type of its state, and C is the type of a change, which Plan passes to Write or Predict.
type Resource[S, C any] interface {
	// Read returns the resource's current state, and leaves all decisions to Plan. In a check run it looks in a [Store]
	// for the state that earlier tasks would have left.
	Read(ctx context.Context) (S, error)
	// Plan compares the state that Read found with the task's options, and returns the plan to review and the change to
	// make. It makes no API call. The plan's Target must be a [Target], whose account or cluster Converge fills in.
	Plan(found S) (Plan, C, error)
	// Write makes a change that has passed the review, and returns the resulting state, even together with an error. It
	// is the only step that can write.
	Write(ctx context.Context, found S, change C) (S, error)
	// Predict takes the place of Write in check mode, and makes no call. It returns the state that Write
	// would leave, and puts in a [Store] what later tasks should find.
	Predict(forecast *Forecast, found S, change C) S
	// Outputs returns the state's values that may be known only after apply, such as an ARN, by the keys that Predict
	// passes to [Forecast.Unknown]. In an approved plan, the placeholder for a key matches this value and no other.
	Outputs(state S) map[string]string
}

// A Site is the AWS account or the cluster that a task talks to. Its methods return a [Target] in which only the fields
// for the account or cluster are set. A nil Site is the machine that the module runs on.
type Site interface {
	// Place returns as much of the site's identity as is known without an API call.
	Place() Target
	// Identify returns the site's full identity, as far as the server reveals it. It may make an API call, and caches
	// the answer.
	Identify(ctx context.Context) (Target, error)
}

// An Outcome holds the states and the change that [Converge] produced. After an error, it holds those of the steps that
// ran.
type Outcome[S, C any] struct {
	// Found is the state that was read. After is the one that was written or predicted, or else Found.
	Found, After S
	Change       C
	// Applied tells that Write was called, and Predicted that Predict was.
	Applied, Predicted bool

	showsUnknowns bool
}

// Shown returns the state to put in the task's result. That is After, except in a check run that is not gated, whose
// results hold no placeholders and so show Found.
func (o Outcome[S, C]) Shown() S {
	if o.Predicted && !o.showsUnknowns {
		return o.Found
	}
	return o.After
}

// Converge takes a resource through its life cycle: it reads, plans, has the plan reviewed, and then
// writes or predicts. That gives a module check mode, --diff, the guards and its place in a playbook's plan.
func Converge[S, C any](ctx context.Context, task *Task, site Site, resource Resource[S, C]) (outcome Outcome[S, C], err error) {
	outcome.showsUnknowns = task.ShowsUnknowns()
	outcome.Found, err = resource.Read(ctx)
	outcome.After = outcome.Found
	if err != nil {
		return outcome, err
	}
	var plan Plan
	plan, outcome.Change, err = resource.Plan(outcome.Found)
	if err != nil {
		return outcome, err
	}
	// A task with nothing to change may find an approved entry done, which only the entry's own place can show.
	plan, err = locate(ctx, site, plan, task.link.MayHaveEntry(task.publicTarget(plan.Target)))
	if err != nil {
		return outcome, err
	}
	outcome.Applied, err = task.Apply(ctx, plan, func(ctx context.Context) (err error) {
		outcome.After, err = resource.Write(ctx, outcome.Found, outcome.Change)
		return err
	})
	if err != nil && !outcome.Applied {
		return outcome, err
	}
	outcome.Predicted = task.CheckMode && task.hasChanges()
	if outcome.Predicted {
		outcome.After = resource.Predict(&Forecast{task: task, place: plan.Target.(Target)}, outcome.Found, outcome.Change)
	}
	for key, value := range resource.Outputs(outcome.After) {
		task.link.Output(key, value)
	}
	if plan.Stored != nil && !outcome.Applied {
		stored, err := Locate(ctx, site, *plan.Stored)
		return outcome, cmp.Or(err, task.Vet(stored))
	}
	return outcome, err
}

// Locate fills in the account or cluster of a plan's target, as [Converge] does, for a plan that is passed to
// [Task.Show] or [Task.Vet]. It calls [Site.Identify] only if the plan changes something.
func Locate(ctx context.Context, site Site, plan Plan) (Plan, error) {
	return locate(ctx, site, plan, false)
}

func locate(ctx context.Context, site Site, plan Plan, evenIfEmpty bool) (_ Plan, err error) {
	target := plan.Target.(Target)
	plan.Changes = slices.Clone(plan.Changes)
	for i, change := range plan.Changes {
		// What has no name yet could not be looked for, and may be there by the time that it has.
		// A name with a bare placeholder is drawn at random, and so is new. So is each run of a task that repeats.
		if change.Action == Add && (!change.Runs || !plan.Repeats) && HasPlaceholder(strings.ReplaceAll(target.Name+change.Name, UnknownText, "")) {
			plan.Changes[i].Action = Unknown
		}
	}
	if site == nil {
		return plan, nil
	}
	place := site.Place()
	if evenIfEmpty || !plan.Empty() {
		place, err = site.Identify(ctx)
	}
	plan.Target = target.At(place)
	return plan, err
}

// A Forecast lets a task in check mode record its predictions for later tasks: the states, files and unknown values that
// it would produce. They see none of these if the task fails.
type Forecast struct {
	task  *Task
	place Target
}

// IsRead reports whether later tasks will see the forecast. They do not after a task that is in check
// mode by itself, which may then spare the work of making one.
func (f *Forecast) IsRead() bool { return f.task.link.IsFollowed }

// Unknown returns the placeholder for a value that only the apply of this task can tell, such as
// "(known after apply: stack network, output VpcId)" for the key "output VpcId".
func (f *Forecast) Unknown(key string) string { return f.task.link.Placeholder(f.task.target, key) }

// File records that the task would write a file. A later task on this machine reads this content if it names the file in
// an option with the flag path.
func (f *Forecast) File(path string, content []byte) {
	f.task.written = append(f.task.written, overlay.File{Path: f.task.files.Restore(path), Content: content})
}
