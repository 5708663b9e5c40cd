package moduleutil

// FollowsUnseenChanges reports whether an earlier task of a gated check may have changed something that no prediction shows,
// as a command may. What this task finds missing may then be there by the apply.
func (t *Task) FollowsUnseenChanges() bool { return t.link.FollowsUnseenChanges }

// MayHaveEntry reports whether the approved plan seems to have an entry of this task for the target. Only the review can then tell
// whether an earlier apply has finished it.
func (t *Task) MayHaveEntry(target Target) bool {
	return t.link.HasEntry && t.link.MayHaveEntry(t.publicTarget(target))
}
