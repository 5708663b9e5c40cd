package playbook

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/placeholder"
)

// A value that a server assigns, such as an address, may come long after the write that causes it. So its
// source is no entry of the plan, but whichever task reads it. The launcher keeps what tasks have read
// beside what filters gave, under a key that is the placeholder's label.
const assignedPrefix = "assigned to "

// Unassigned returns the placeholder for a value that a server has yet to assign.
func (p *Part) Unassigned(name string) string {
	text := placeholder.New(strings.TrimSpace(assignedPrefix + name + " " + p.run.Nonce))
	p.Assigned(name, text)
	return text
}

// Assigned records the value that [Part.Unassigned] stood for in the plan.
func (p *Part) Assigned(name, value string) {
	if p.run.Mode != Applying {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.assigned == nil {
		p.assigned = map[string][]string{}
	}
	if key := placeholder.Label(placeholder.New(assignedPrefix + name)); !slices.Contains(p.assigned[key], value) {
		p.assigned[key] = append(p.assigned[key], value)
	}
}

// assignedKey returns the key of a placeholder that a plan run got from [Part.Unassigned], or "" for any other.
func assignedKey(text string) string {
	if label := placeholder.Label(text); strings.HasPrefix(label, assignedPrefix) {
		return label
	}
	return ""
}
