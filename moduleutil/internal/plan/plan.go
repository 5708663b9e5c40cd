// Package plan is what a task is about to do: how that is found, identified and shown.
package plan

// An Action is what a plan does to one resource.
type Action string

// The actions of a plan. Unknown is for a change whose effect cannot be told beforehand.
const (
	Add     Action = "add"
	Modify  Action = "modify"
	Replace Action = "replace"
	Remove  Action = "remove"
	Import  Action = "import"
	Unknown Action = "unknown"
)

// Values lists the actions, the most dangerous first.
func (Action) Values() []Action { return []Action{Replace, Remove, Unknown, Modify, Add, Import} }

// A Field is one value that changes. Before or After is nil where there is no value.
type Field struct {
	Path   string `json:"path"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

// A Change is what happens to one resource.
type Change struct {
	Action Action `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	// Conditional marks a replacement that is only possible.
	Conditional bool    `json:"conditional"`
	Fields      []Field `json:"fields"`
}

// A Plan is what a task is about to do.
//
// All of it but Retry and Deferred makes the digest, so it must be the same for a check run and for the
// real run that follows on another machine: credentials, paths, times and random values stay out.
// Content, Live and Files are never shown, and may be anything that encodes as JSON, secrets included.
type Plan struct {
	// Target identifies the thing deployed to. Anything but a [Target] is hashed, and not shown.
	Target any
	// Content is what was asked for, resolved.
	Content any
	// Live holds the observed values of what the task manages.
	Live any
	// Files stands for all that the task read besides its options, such as a template or a chart, by
	// content. It must not depend on the live state, nor on the value of any option.
	Files any
	// Retry marks a live state that a failed attempt left behind. An approved plan is then held to
	// its changes, and not to Live.
	Retry bool
	// Deferred marks a task that only stores the changes for another to make, as in a change set. Both
	// have one digest, and in a playbook's plan the entry of one does not approve the other.
	Deferred bool

	// Settings are changes that belong to no resource.
	Settings []Field
	Changes  []Change
}

// Empty reports whether the plan changes nothing.
func (p Plan) Empty() bool { return len(p.Settings) == 0 && len(p.Changes) == 0 }

// A Target is what a plan acts on. It is shown to reviewers, and a
// playbook's approved plan is searched by it, so it holds no secret and no path of one machine.
type Target struct {
	// Account and Region are for AWS. A plan that changes nothing may leave Account out.
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	// Cluster and Namespace are for Kubernetes. Cluster is the API server's address.
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Kind is in the user's words, such as "stack" or "release".
	Kind string `json:"kind"`
	Name string `json:"name"`
}
