package run

import (
	"encoding/json"
	"fmt"

	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/secret"
)

// A Session is the gate's side of one connection. Each of Ansible's processes has its own, and so does each task, since
// it runs in a fork.
type Session struct {
	run *Run
	// position is that of the session's task, scope holds what it has had within reach, and action is the one under way.
	position Position
	// task is as it started, at start by the pass's clock. inherited is its course, and course that of its present loop item.
	task              TaskStart
	start             int
	inherited, course course
	// isUnplannable tells that the task has failed for lack of an unknown value.
	isUnplannable bool
	scope         *secret.Scope
	action        *action
	// record is the receipt's for the present item of another collection's task. unlisted is set instead if the plan expects
	// no change of it, and is the step of its entry.
	record   *receipt.Record
	unlisted *int
	// hasRecordedFailure tells that the receipt has the failure of one of the task's items.
	hasRecordedFailure bool
	// attempts lists the modules that it has launched, and listedStep is that of its last action which the plan lists.
	attempts   []*attempt
	listedStep int
	notices    []Notice
}

// An Event is one message to the gate.
type Event struct {
	Name string          `json:"event"`
	With json.RawMessage `json:"with"`
	// Earlier holds the events that needed no answer, which Python queued and sends with this one. They are handled
	// first.
	Earlier []Event `json:"earlier"`
}

// Connect begins a session.
func (r *Run) Connect() *Session { return &Session{run: r, scope: r.secrets.NewScope()} }

// Handle answers an event.
func (s *Session) Handle(event Event) (reply Reply) {
	for _, e := range append(event.Earlier, event) {
		var err error
		if handle := events[e.Name]; handle == nil {
			err = fmt.Errorf("the gate knows no event %q, so its binary is of another release than the collection", e.Name)
		} else {
			reply.Value, err = handle(s, e.With)
		}
		if err != nil {
			reply.Value, reply.Error = nil, err.Error()
			break
		}
	}
	reply.Notices, s.notices = s.notices, nil
	return reply
}

// Close ends the session. Any module that it launched and that is still running counts as failed, and its later reviews
// are refused.
func (s *Session) Close() {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	for _, a := range s.attempts {
		a.conclude(a.endedAt == 0)
		a.end()
	}
}
