package planfile

import (
	"cmp"

	"gantry.deploy/moduleutil/internal/plan"
)

// A Location tells a reviewer where a change is made: for which host of the inventory, and in which account or namespace.
// No approval depends on it.
type Location struct {
	Host    string `json:"host,omitempty"`
	Account string `json:"account,omitempty"`
	// Endpoint is set where the account cannot be told.
	Endpoint  string `json:"endpoint,omitempty"`
	Region    string `json:"region,omitempty"`
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Locate returns the location of a host's task that acts on the target.
func Locate(host string, target plan.Target) Location {
	where := Location{Host: host, Account: target.Account, Region: target.Region, Cluster: target.Cluster, Namespace: target.Namespace}
	if target.Account == "" {
		where.Endpoint = target.Endpoint
	}
	return where
}

// Of returns the location of one of the changes of a task at l.
func (l Location) Of(change Change) Location {
	l.Namespace = cmp.Or(change.Namespace, l.Namespace)
	return l
}

// Where returns the location of the task as a whole.
func (t Task) Where() Location { return Locate(t.Host, t.Target) }

// Where returns the location of the task as a whole. Where its target has no namespace, that of its first object counts.
func (e Entry) Where() Location {
	where := Locate(e.Host, e.Target)
	for _, change := range e.Changes {
		where.Namespace = cmp.Or(where.Namespace, change.Namespace)
	}
	return where
}

// Where returns the task's location. Its environment may hold logins for both an account and a cluster. The account is
// then named, unless the task is known to act on the cluster.
func (o Other) Where() Location {
	var chosen plan.Target
	for _, place := range o.Places {
		if isCluster := place.Cluster != ""; isCluster == o.IsForCluster || !o.IsForCluster && chosen == (plan.Target{}) {
			chosen = place
		}
	}
	chosen.Namespace = o.Namespace
	return Locate(o.Host, chosen)
}
