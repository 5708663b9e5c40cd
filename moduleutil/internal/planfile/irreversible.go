package planfile

import (
	"slices"

	"gantry.deploy/moduleutil/internal/plan"
)

// ListIrreversible fills in the plan's Irreversible from its tasks.
func (f *File) ListIrreversible() {
	f.Irreversible = nil
	for _, entry := range f.Distinct() {
		changes := slices.Clone(entry.Changes)
		for i, change := range changes {
			changes[i].Dangers = nil
			if reason := change.whyItStays(); reason != "" {
				changes[i].Dangers = []plan.Danger{{Reason: reason}}
			}
		}
		if !entry.Aside {
			f.Irreversible = append(f.Irreversible, entry.dangersOf(changes, entry.staysAsWhole())...)
		}
	}
	for _, other := range f.Others {
		if other.MayChange() {
			f.Irreversible = append(f.Irreversible, Danger{
				Step: other.Step, Task: other.Task, Where: other.Where(), Reason: "is of another collection, and has no undo", Detail: other.Module, IsGeneral: true,
			})
		}
	}
}

// staysAsWhole returns what no single change of the entry tells.
func (e Entry) staysAsWhole() (reasons []plan.Danger) {
	isUntold := func(c Change) bool { return c.whyItStays() == "" }
	if !e.HasOrigin && (len(e.Changes) == 0 || slices.ContainsFunc(e.Changes, isUntold)) {
		reasons = append(reasons, plan.Danger{Reason: "has no undo"})
	}
	for _, text := range e.Stays {
		reasons = append(reasons, plan.Danger{Reason: "does not go back whole", Detail: text})
	}
	for _, name := range e.Withheld {
		reasons = append(reasons, plan.Danger{Reason: "overwrites or removes what holds a secret. Only an undo within the apply can restore", Detail: name})
	}
	return reasons
}

// whyItStays returns why an undo cannot take the change back, or "" if it can.
func (c Change) whyItStays() string {
	lasting := slices.IndexFunc(c.Dangers, func(d plan.Danger) bool { return d.Stays != "" })
	switch {
	case c.Stays != "":
		return c.Stays
	case lasting >= 0:
		return c.Dangers[lasting].Stays
	case c.IsReversible:
		return ""
	case c.Runs:
		return "what it does stays done"
	case c.Action.IsDestructive() && slices.ContainsFunc(c.Dangers, func(d plan.Danger) bool { return d.Risk == plan.Data && !d.KeepsData }):
		return "its data does not come back"
	case c.Action == plan.Replace:
		return "the old one does not come back"
	}
	return ""
}
