package run

import (
	"cmp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A check follows every way that the real run may take. It runs a task whose condition is unknown, the handlers of
// tasks that were not previewed, and each rescue after its block. This file keeps track of why a task was reached.

const (
	// rescuePrefix begins the ID of the copy of a rescue that Python puts after its block.
	rescuePrefix = "rescue "
	// liveScope is that of the tasks which may run outside check mode while planning.
	liveScope = "live"
)

// A course tells how sure it is that the real run comes to a task.
type course struct {
	planfile.Course
	// scopes names each unknown condition, handler and rescue that the task is under, the innermost last.
	scopes []string
	// isHidden tells that the playbook keeps the task out of check mode, so it may not be safe to run in one.
	isHidden bool
	// isUnlikely tells that a condition is false, by a result that is only a guess.
	isUnlikely bool
	// item is the placeholder for the items of the unknown loop that the task repeats in.
	item any
	// include is the position of the outermost include around the task that may not run. A stage ends before that, since
	// the real run is sure to come to it.
	include *Position
	// includes holds the line of each such include, and firstStep is the first step within the outermost.
	includes  []string
	firstStep int
}

// recursesTooDeep reports whether an include has included itself so often that a check must stop following it. A retry in a
// rescue would never end, since a check always visits the rescue.
func (c course) recursesTooDeep(include Position) bool {
	const deepest = 3
	return len(slices.DeleteFunc(slices.Clone(c.includes), func(line string) bool { return line != include.Line })) >= deepest
}

// under returns the course of a task that also needs something which only the apply can tell.
func (c course) under(cause planfile.Cause, scope string) course {
	c.MayRun, c.scopes = cmp.Or(c.MayRun, cause), append(slices.Clone(c.scopes), scope)
	return c
}

// isUnsure reports whether a check has come to the task only because the real run may, or by overruling its author.
func (c course) isUnsure() bool { return c.MayRun != "" || c.isHidden }

// A flow holds what earlier tasks of a check mean for the course of later ones.
type flow struct {
	// includes holds the course of each include that has run, and plays that of the rest of each play, by host and ID.
	includes, plays map[[2]string]course
	// notices holds the notifications so far, and heard how many of them each handler has answered, by host and ID.
	notices []notification
	heard   map[[2]string]int
	// unsent holds the host and the name of each notification that Ansible has yet to be given.
	unsent [][2]string
	// turn counts the changes of lastTurn.
	turn     int
	lastTurn string
}

type notification struct {
	host, name string
	from       planfile.Course
}

func newFlow() flow {
	return flow{includes: map[[2]string]course{}, plays: map[[2]string]course{}, heard: map[[2]string]int{}}
}

// begin returns the course of a task before its own conditions.
func (f *flow) begin(start TaskStart) course {
	if turn := start.Play + " " + start.Turn; turn != f.lastTurn {
		f.turn, f.lastTurn = f.turn+1, turn
	}
	c, isIncluded := f.plays[[2]string{start.Host, start.Play}], false
	if !c.isUnsure() {
		c = f.plays[[2]string{"", start.Play}]
	}
	for _, id := range slices.Backward(start.Within) {
		if include, found := f.includes[[2]string{start.Host, id}]; found {
			c, isIncluded = include, true
		} else if strings.HasPrefix(id, rescuePrefix) {
			c = c.under(planfile.Rescue, id)
			c.Aside = true
		}
	}
	if start.IsHandler && !isIncluded {
		c = f.answer(start, c)
	}
	c.Turn = f.turn
	return c
}

// answer returns the course of a handler, which is as sure to run as the surest task that has notified it.
func (f *flow) answer(start TaskStart, c course) course {
	key, isAside, isNotified := [2]string{start.Host, start.ID}, true, false
	notices := f.notices[f.heard[key]:]
	f.heard[key] = len(f.notices)
	for _, n := range notices {
		if n.host != start.Host || !slices.Contains(start.AnswersTo, n.name) {
			continue
		}
		if n.from.MayRun == "" {
			return c
		}
		isAside, isNotified = isAside && n.from.Aside, true
	}
	c = c.under(planfile.Handler, "handler "+start.ID)
	c.Aside = isAside && isNotified
	return c
}

func (f *flow) notify(host string, names []string, from planfile.Course) {
	for _, name := range names {
		f.notices = append(f.notices, notification{host, name, from})
	}
}

// notifyAside is for a task that has not changed anything in the check, and so has notified no handler by itself.
func (f *flow) notifyAside(host string, names []string) {
	f.notify(host, names, planfile.Course{MayRun: planfile.Handler, Aside: true})
	for _, name := range names {
		f.unsent = append(f.unsent, [2]string{host, name})
	}
}

// sendNotices answers the event "results", which Ansible's main process sends when it has taken those of some tasks.
func sendNotices(s *Session, _ struct{}) (unsent [][2]string, err error) {
	unsent, s.run.pass.flow.unsent = s.run.pass.flow.unsent, nil
	return unsent, nil
}

// mayEnd notes that a task of the module meta may end a play, or would end it only in check mode.
func (f *flow) mayEnd(start TaskStart, rest course) {
	if start.Meta != "end_host" && start.Meta != "end_role" {
		start.Host = ""
	}
	f.plays[[2]string{start.Host, start.Play}] = rest
}

// A Condition is the content of the event "condition", which reports a `when` that a check cannot simply follow.
type Condition struct {
	Text string `json:"text"`
	// Needs holds the placeholders that it came out as, if it is unknown.
	Needs []string `json:"needs"`
	// Holds is its value in the real run. HoldsInCheck differs from that only if it reads ansible_check_mode.
	Holds        bool `json:"holds"`
	HoldsInCheck bool `json:"holds_in_check"`
	// IsGuess tells that it has read a result which is only a guess.
	IsGuess bool `json:"guess"`
}

// Bearings tell Python how to treat the templates of the task that is under way.
type Bearings struct {
	// Runs is false if the task is to be skipped.
	Runs bool `json:"runs"`
	// Scopes holds the task's own, for the marks that it reads.
	Scopes []string `json:"scopes"`
	// IsUnsure tells that a value which the task lacks may exist by the time that it runs.
	IsUnsure bool `json:"unsure"`
}

func (s *Session) bearings(runs bool) Bearings {
	scopes := append([]string{}, s.course.scopes...)
	if !s.task.IsAlwaysCheck {
		scopes = append(scopes, liveScope)
	}
	return Bearings{Runs: runs, Scopes: scopes, IsUnsure: s.course.isUnsure() || s.task.ForgivesCheck}
}

// decide says whether a check goes on with a task after one of its conditions.
func (s *Session) decide(c Condition) (Bearings, error) {
	task, flow := s.task, &s.run.pass.flow
	switch ends := strings.HasPrefix(task.Meta, "end_"); {
	case ends && len(c.Needs) > 0:
		flow.mayEnd(task, course{Course: planfile.Course{MayRun: planfile.Condition}})
		return s.bearings(false), nil
	case ends && c.HoldsInCheck && !c.Holds:
		flow.mayEnd(task, course{isHidden: true})
		return s.bearings(false), nil
	case len(c.Needs) > 0:
		s.course = s.course.under(planfile.Condition, strings.Join(c.Needs, " "))
	case c.Holds:
		s.course.isHidden, s.course.Guessed = s.course.isHidden || !c.HoldsInCheck, s.course.Guessed || c.IsGuess
	case c.HoldsInCheck: // It is no part of the real run, so it must leave nothing to the tasks after it.
		return s.bearings(!task.setsVariables() && !task.includes() && (!task.mayChange() || !task.IsAlwaysCheck)), nil
	case c.IsGuess && (task.mayChange() || task.includes()):
		s.course = s.course.under(planfile.Condition, "unlikely "+c.Text)
		s.course.Aside, s.course.isUnlikely = true, true
	default:
		return s.bearings(false), nil
	}
	return s.bearings(true), nil
}

// A Loop is the content of the event "loop", which reports a loop that has met an unknown value.
type Loop struct {
	Key string `json:"key"`
	// IsLookup marks one that is written with a lookup, as with_items is. Such a one may flatten an item.
	IsLookup bool  `json:"lookup"`
	Items    []any `json:"items"`
	// Needs holds the placeholders that kept it from giving any items.
	Needs []string `json:"needs"`
}

// UnknownItems tell Python to put one placeholder in the place of the items at some positions of a loop.
type UnknownItems struct {
	Placeholder any   `json:"placeholder"`
	Positions   []int `json:"positions"`
	Bearings
}

// loop returns nil if the loop's length is known.
func (s *Session) loop(l Loop) (*UnknownItems, error) {
	values, found := s.run.pass.Values, &UnknownItems{Positions: []int{}}
	for i, item := range l.Items {
		if text, _ := item.(string); unknown.Is(text) && (unknown.HasList(text) || l.IsLookup && !values.OriginOf(text).IsSolid) {
			l.Needs, found.Positions = append(l.Needs, text), append(found.Positions, i)
		}
	}
	if len(l.Needs) == 0 {
		return nil, nil
	}
	found.Placeholder = values.Follow(unknown.Operation{Key: l.Key, Text: "an item", Needs: l.Needs})
	s.inherited = s.inherited.under(planfile.Loop, "loop "+s.task.ID)
	s.inherited.Repeats, s.inherited.item = true, found.Placeholder
	s.course = s.inherited
	found.Bearings = s.bearings(true)
	return found, nil
}

// An aside is a task that was planned aside, and whose predictions and files later tasks still see.
type aside struct {
	host, scope string
	step        int
}

// leaveAsides takes back what a host's tasks have left that were planned aside, in any other scope than the given ones.
func (p *pass) leaveAsides(host string, scopes []string) {
	p.asides = slices.DeleteFunc(p.asides, func(a aside) bool {
		if a.host != host || slices.Contains(scopes, a.scope) {
			return false
		}
		if record := p.record(a.step); record != nil {
			p.usedAside[record.Used], p.usedAside[record.Settled] = true, true
		}
		p.forget(a.step)
		p.files.forget(a.step)
		return true
	})
}

// noteAside is called for each task of a check that gets a step.
func (p *pass) noteAside(host string, step int, c course) {
	if !c.Aside {
		return
	}
	isAside := func(scope string) bool {
		return strings.HasPrefix(scope, rescuePrefix) || strings.HasPrefix(scope, "unlikely ")
	}
	scope := c.scopes[len(c.scopes)-1]
	for _, outer := range c.scopes {
		if isAside(outer) {
			scope = outer
		}
	}
	p.asides = append(p.asides, aside{host, scope, step})
}
