// Package unknown deals with the values that only an apply can tell, such as the ID of a resource that does
// not exist yet. Each is a [Value] with a [Source]. A check run passes it on as a text, its placeholder, and
// no other package makes or takes apart such a text.
package unknown

import (
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Value is a value that only the apply can tell. In an approved plan its placeholder matches what its
// source gives in the real run, and nothing else. The zero Value has no source, and matches anything.
type Value struct {
	Placeholder string `json:"placeholder"`
	Source
}

// MarshalJSON writes the zero Value as the bare placeholder, which is how a plan shows it.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == (Value{}) {
		return plain.Marshal(Bare)
	}
	type fields Value
	return plain.Marshal(fields(v))
}

// A Source says where an unknown value comes from.
type Source struct {
	// Step is the task whose output the value is. It is 0 for a value that is no task's output: see
	// [Assigned] and [Given].
	Step int `json:"step"`
	// Key names the value among the task's outputs, or else within the whole run.
	Key string `json:"key"`
	// Through lists the filters that the playbook has passed the value through, in order.
	Through string `json:"through,omitempty"`
}

const (
	assignedPrefix  = "assigned to "
	givenPrefix     = "given "
	filterSeparator = " | "
)

// Assigned returns the unknown for a value that a server assigns, such as an address. The value may appear long after
// the write that causes it, so any task that reads it may report it. The nonce may be empty.
func Assigned(name, nonce string) Value {
	key := strings.TrimSuffix(strings.TrimPrefix(Placeholder(assignedPrefix+name), opening), ")")
	return Value{Placeholder(strings.TrimSpace(key + " " + nonce)), Source{Key: key}}
}

// Given returns the unknown for a value that a playbook passes through the filter known_after_apply.
func Given(label string) Value {
	label = unsafe.ReplaceAllString(label, "")
	return Value{Placeholder(label), Source{Key: givenPrefix + label}}
}

// IsAssigned reports whether the value is one that a server assigns, or is made of one.
func (s Source) IsAssigned() bool { return s.Step == 0 && strings.HasPrefix(s.Key, assignedPrefix) }

// through returns the source of what a filter makes of the value.
func (s Source) through(filter string) Source {
	s.Through = strings.TrimPrefix(s.Through+filterSeparator+filter, filterSeparator)
	return s
}

// isBareFilter reports whether the source names a filter and not what went into it, as those of a plan
// file of format 2 do.
func (s Source) isBareFilter() bool {
	return s.Step == 0 && s.Through == "" && !s.IsAssigned() && !strings.HasPrefix(s.Key, givenPrefix)
}
