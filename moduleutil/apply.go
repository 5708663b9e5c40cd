package moduleutil

import (
	"context"
	"errors"
)

// Apply reviews the plan and, if it is to be applied, calls write. It reports whether it did: not
// for an empty plan, not in check mode, and not when a guard refuses the plan, which is an error.
//
// The context that write gets is the only one that passes [CheckWrite]. A module that has each of
// its clients ask before a request that changes something cannot write outside a reviewed plan.
func (t *Task) Apply(ctx context.Context, plan Plan, write func(ctx context.Context) error) (applied bool, err error) {
	if apply, err := t.Review(plan); !apply {
		return false, err
	}
	return true, write(context.WithValue(ctx, mayWrite{}, true))
}

// Scratch returns a context for a write that is part of observing and changes nothing that is
// deployed, such as a change set that is read and then deleted. The module's docs must name each.
func Scratch(ctx context.Context) context.Context {
	return context.WithValue(ctx, mayWrite{}, true)
}

// CheckWrite returns an error unless ctx descends from [Task.Apply] or [Scratch].
func CheckWrite(ctx context.Context) error {
	if ctx.Value(mayWrite{}) == nil {
		return errors.New("the module tried to write outside a reviewed plan, which is a bug in it; nothing was sent")
	}
	return nil
}

type mayWrite struct{}
