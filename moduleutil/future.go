package moduleutil

import (
	"regexp"
	"strings"
)

// A Target is what a plan acts on. Give one as [Plan.Target]. It is shown to reviewers, and a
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

type volatile struct{}

func (volatile) MarshalJSON() ([]byte, error) { return marshal("(known after apply)") }

// KnownAfterApply stands as a [Field]'s After where the value differs on each rendering, or is
// derived from an unknown one. Such a field counts by its path alone, and covers the paths below it.
var KnownAfterApply any = volatile{}

// Sensitive wraps a [Field]'s Before or After that must not be shown. The digest still covers it.
type Sensitive struct{ Value any }

// MarshalJSON writes [Masked].
func (Sensitive) MarshalJSON() ([]byte, error) { return marshal(Masked) }

// Bookkeeping wraps a [Field]'s After that a failed attempt moves on, such as the number of the
// next revision. It is shown and the digest covers it, but it does not keep a rerun from finishing
// an approved plan.
type Bookkeeping struct{ Value any }

// MarshalJSON writes the value.
func (b Bookkeeping) MarshalJSON() ([]byte, error) { return marshal(b.Value) }

var placeholder = regexp.MustCompile(`\(known after apply: [^()]*\)`)

// Unknown returns the placeholder for a value that only the apply of this task can tell, such as
// "(known after apply: stack network, output VpcId)" for the key "output VpcId". Call it after the
// review, in check mode. Put it in the result only if [Task.ShowsUnknowns].
func (t *Task) Unknown(key string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	label := strings.NewReplacer("(", "", ")", "").Replace(t.target.Kind + " " + t.target.Name + ", " + key)
	return "(known after apply: " + label + ")"
}

// Produce records the value that [Task.Unknown] stands for under the same key. Call it after the
// review for every value that the task knows, whether or not it changed anything, in check mode too.
// A placeholder in an approved plan matches this value and no other.
func (t *Task) Produce(key, value string) {}

// ShowsUnknowns reports whether this is a check run that writes or tests a playbook's plan, whose
// results hold placeholders. In any other run, results leave unknown values out.
func (t *Task) ShowsUnknowns() bool { return false }

// HoldsUnknown reports whether a placeholder stands anywhere in value, which may be anything that
// encodes as JSON. It is always false outside check mode, where such a text is only text.
func (t *Task) HoldsUnknown(value any) bool {
	if !t.CheckMode {
		return false
	}
	data, _ := marshal(value)
	return placeholder.Match(data)
}

// Remember tells the later tasks of a check run what this one would have made, so that they can
// plan as if it were there. It does nothing outside a check run, or if the task fails. The key names
// the thing with its region or cluster, and a later value replaces an earlier one. The value encodes
// as JSON and travels to other hosts, so known secrets are masked in it.
func (t *Task) Remember(key string, value any) {}

// Recall decodes what an earlier task of this check run remembered under key, and reports whether
// there was anything.
func (t *Task) Recall(key string, into any) bool { return false }

// Remembered returns the keys with that prefix for which [Task.Recall] has a value, sorted.
func (t *Task) Remembered(prefix string) []string { return nil }
