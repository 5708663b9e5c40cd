package planfile

import (
	"cmp"
	"slices"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Summary holds the numbers of changes in a plan. A change that several hosts planned counts once.
type Summary struct {
	Actions  map[plan.Action]int `json:"actions"`
	Settings int                 `json:"settings"`
	// Runs counts the one-off tasks and hooks, which are not among the actions.
	Runs         int `json:"runs"`
	OtherChanges int `json:"other_changes"`
	// OtherRemovals counts those of OtherChanges that remove something.
	OtherRemovals int `json:"other_removals,omitempty"`
	NotPreviewed  int `json:"not_previewed"`
	Drift         int `json:"drift"`
	// DriftUnknown counts those of Drift whose check failed.
	DriftUnknown int `json:"drift_unknown,omitempty"`
	// MayRun counts the tasks that only the apply can tell whether to run.
	MayRun int `json:"may_run"`
}

// Summarize fills in the plan's Summary, Places, Dangers and Changed from its tasks.
func (f *File) Summarize(warnings []Warning) {
	entries := f.Distinct()
	f.Summary, f.Places = f.sumUp(entries)
	f.Dangers = f.listDangers(entries, warnings)
	f.Changed = f.HasExpectedEntries() || f.Stop != nil || slices.ContainsFunc(f.Others, Other.MayChange)
}

// sumUp counts the changes of the whole plan, and those of each location. entries is what [File.Distinct] returns.
func (f *File) sumUp(entries []Entry) (Summary, []Place) {
	total, places := Summary{Actions: plan.NewReport(plan.Plan{}, "").Summary}, placeList{}
	count := func(step int, where Location, add func(*Summary)) {
		add(&total)
		add(&places.at(step, where).Summary)
	}
	for _, entry := range entries {
		where := entry.Where()
		if entry.MayRun != "" {
			count(entry.Step, where, func(s *Summary) { s.MayRun++ })
		}
		if entry.Aside {
			continue
		}
		if settings, drift := len(entry.Settings.List), len(entry.Drift); settings+drift > 0 {
			count(entry.Step, where, func(s *Summary) {
				s.Settings += settings
				s.addDrift(entry.Drift)
			})
			places.at(entry.Step, where).noteChart(entry)
		}
		for _, change := range entry.Changes {
			count(entry.Step, where.Of(change), func(s *Summary) { s.addChange(change) })
			places.at(entry.Step, where.Of(change)).noteValues(entry.Step, change)
		}
	}
	for _, task := range f.Unchanged {
		if len(task.Drift) > 0 {
			count(task.Step, task.Where(), func(s *Summary) { s.addDrift(task.Drift) })
		}
	}
	for _, other := range f.Others {
		if other.Status != Unchanged {
			count(other.Step, other.Where(), func(s *Summary) { s.addOther(other) })
		}
	}
	return total, places.inOrder()
}

// HasExpectedEntries reports whether any of Gantry's tasks would change something in an apply that goes as expected.
func (f *File) HasExpectedEntries() bool {
	return slices.ContainsFunc(f.Entries, func(e Entry) bool { return !e.Aside })
}

// Add counts the changes and settings of an entry.
func (s *Summary) Add(entry Entry) {
	s.Settings += len(entry.Settings.List)
	for _, change := range entry.Changes {
		s.addChange(change)
	}
}

func (s *Summary) addChange(change Change) {
	if s.Actions == nil {
		s.Actions = map[plan.Action]int{}
	}
	if change.Runs {
		s.Runs++
	} else {
		s.Actions[change.Action]++
	}
}

func (s *Summary) addDrift(drift []plan.Change) {
	for _, change := range drift {
		s.Drift++
		if change.Action == plan.Unknown {
			s.DriftUnknown++
		}
	}
}

func (s *Summary) addOther(other Other) {
	if other.MayRun != "" {
		s.MayRun++
	}
	switch {
	case other.Aside:
	case other.Status != Changes:
		s.NotPreviewed++
	case other.Removes != nil:
		s.OtherChanges, s.OtherRemovals = s.OtherChanges+1, s.OtherRemovals+1
	default:
		s.OtherChanges++
	}
}

// Total adds up all counts but MayRun, whose tasks are in the other counts or are not expected to run.
func (s Summary) Total() int {
	total := s.Settings + s.Runs + s.OtherChanges + s.NotPreviewed + s.Drift
	for _, count := range s.Actions {
		total += count
	}
	return total
}

// Distinct returns the entries without what would count twice: a change that another host has planned
// too, and the making of a change set that the plan also executes.
func (f *File) Distinct() (entries []Entry) {
	executed, hostOf := map[string]bool{}, map[string]string{}
	for _, entry := range f.Entries {
		executed[entry.Digest] = executed[entry.Digest] || !entry.Deferred
	}
	for _, entry := range f.Entries {
		isTwin := func(parts ...any) bool {
			key, _ := plain.Marshal(parts)
			hostOf[string(key)] = cmp.Or(hostOf[string(key)], entry.Host)
			return hostOf[string(key)] != entry.Host
		}
		place := plan.Target{Namespace: entry.Target.Namespace}.At(entry.Target)
		if entry.Target.Cluster == "" { // Only a cluster's objects have the same name under any target.
			place = entry.Target
		}
		if place.Region == "" && place.Cluster == "" { // A file is another on each host.
			place.Endpoint = entry.Host
		}
		entry.Changes = slices.DeleteFunc(slices.Clone(entry.Changes), func(c Change) bool {
			return !c.Runs && isTwin(place, c.Action, c.Kind, c.Name, c.List)
		})
		if isTwin(place, entry.Target, entry.Settings.List) {
			entry.Settings.List = nil
		}
		if isTwin(place, entry.Target, entry.Dangers) {
			entry.Dangers = nil
		}
		if len(entry.Changes)+len(entry.Settings.List) > 0 && (!entry.Deferred || !executed[entry.Digest]) {
			entries = append(entries, entry)
		}
	}
	return entries
}
