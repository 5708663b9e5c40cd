package stack

// A method is how a task learns what a create or update would change.
type method string

const (
	// converged: the stack is known to be as wanted.
	converged method = "converged"
	// fromTemplates: CloudFormation cannot be asked without a write, since the stack is new or broken.
	fromTemplates method = "templates"
	// worstCase: it cannot be asked before the earlier tasks of this check run are applied.
	worstCase method = "worst case"
	// fromChangeSet: a change set gives the exact plan.
	fromChangeSet method = "change set"
	// fromUpdate: the templates give a likely plan, and UpdateStack has the last word.
	fromUpdate method = "update"
)

// needs holds what the choice of a method rests on.
type needs struct {
	// newOrBroken: there is no stack to update, or it must be repaired first.
	newOrBroken bool
	// converged: the stack has the wanted template and values, and no drift to repair.
	converged bool
	// predicted: the plan rests on what earlier tasks would do.
	predicted bool
	// exact: the task is a check run or guarded, or is about a change set, or repairs drift.
	exact bool
	// alwaysUpdated: UpdateStack would not tell that there is nothing to do.
	alwaysUpdated bool
}

func (n needs) method() method {
	switch {
	case n.newOrBroken:
		return fromTemplates
	case n.converged:
		return converged
	case n.predicted:
		return worstCase
	case n.exact || n.alwaysUpdated:
		return fromChangeSet
	}
	return fromUpdate
}
