package moduleutil

import (
	"bytes"
	"context"
	"fmt"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/wire"
)

// A Store holds the states in which the tasks of a check run would have left one kind of resource, by
// name and by account or cluster. A nil state is a resource that would be deleted. Outside a check run
// a store is empty, and makes no call.
//
// States travel to other hosts as JSON, with the secrets that the task knows masked in them.
type Store[T any] struct {
	// Kind names the kind of resource, and must differ from that of every other store.
	Kind string
	// Secret keeps states unmasked. Only tasks on the same machine then find them.
	Secret bool
	// HasUnions must be set if T holds types given to [RegisterUnion] or [RegisterHook], which encoding/json cannot
	// decode.
	HasUnions bool
}

// Put records the state in which this task would leave a resource.
func (s Store[T]) Put(forecast *Forecast, name string, state *T) {
	var value any = state
	if s.HasUnions {
		value = Encode(state, func(field string) string { return field })
	}
	if !forecast.IsRead() {
		return
	}
	task, target := forecast.task, Target{Kind: s.Kind, Name: name}.At(forecast.place)
	task.mu.Lock()
	defer task.mu.Unlock()
	task.predictions = append(task.predictions, prediction{target, plain.Of(value), s.Secret})
}

// Get returns the state in which earlier tasks would have left a resource, and whether any would have changed it.
func (s Store[T]) Get(ctx context.Context, task *Task, site Site, name string) (state *T, isPlanned bool, err error) {
	if !task.link.IsPredicted(s.Kind, name) {
		return nil, false, nil
	}
	var place Target
	if site != nil {
		place, err = site.Identify(ctx)
		if err != nil {
			return nil, false, err
		}
	}
	data, err := task.link.Prediction(Target{Kind: s.Kind, Name: name}.At(place))
	if data == nil {
		return nil, false, err
	}
	state, err = s.decode(data)
	if err != nil {
		return nil, false, fmt.Errorf("cannot read what an earlier task planned for %s %s: %w", s.Kind, name, err)
	}
	return state, true, nil
}

// All returns what [Store.Get] gives for each planned resource whose name has the prefix.
func (s Store[T]) All(ctx context.Context, task *Task, site Site, prefix string) (map[string]*T, error) {
	states := map[string]*T{}
	for _, name := range task.link.Predicted(s.Kind, prefix) {
		state, isPlanned, err := s.Get(ctx, task, site, name)
		if err != nil {
			return nil, err
		}
		if isPlanned {
			states[name] = state
		}
	}
	return states, nil
}

// Any reports whether an earlier task has planned a change to any resource of this kind at the site.
func (s Store[T]) Any(ctx context.Context, task *Task, site Site) (bool, error) {
	for _, name := range task.link.Predicted(s.Kind, "") {
		if _, isPlanned, err := s.Get(ctx, task, site, name); isPlanned || err != nil {
			return isPlanned, err
		}
	}
	return false, nil
}

// Find returns a resource as this task should see it: as earlier tasks would have left it, or else as
// read finds it. One whose name is not known yet cannot be read, and is nil.
func (s Store[T]) Find(ctx context.Context, task *Task, site Site, name string, read func(context.Context) (*T, error)) (*T, error) {
	state, isPlanned, err := s.Get(ctx, task, site, name)
	if isPlanned || err != nil || HasPlaceholder(name) {
		return state, err
	}
	return read(ctx)
}

func (s Store[T]) decode(data []byte) (state *T, err error) {
	if !s.HasUnions {
		err = plain.Unmarshal(data, &state)
		return state, err
	}
	var encoded any
	err = plain.Unmarshal(data, &encoded)
	if err == nil {
		err = options.Restore(encoded, &state)
	}
	return state, err
}

// A prediction is a state that waits for the task's end, when all its secrets are known.
type prediction struct {
	target   Target
	state    any
	isSecret bool
}

func (p prediction) masked(masks *mask.Masker) wire.Prediction {
	sent := wire.Prediction{Target: p.target, IsPrivate: true}
	sent.State, _ = plain.Marshal(p.state)
	if !p.isSecret {
		sent.Masked, _ = plain.Marshal(masks.Tree(p.state, mask.InReview))
	}
	if bytes.Equal(sent.Masked, sent.State) {
		sent.IsPrivate, sent.Masked = false, nil
	}
	return sent
}
