package plan

import (
	"cmp"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Target is what a plan acts on. It is shown to reviewers, and a playbook's approved plan is searched
// by it, so it holds no secret and no path of one machine.
type Target struct {
	// Account and Region are for AWS. A plan that changes nothing may leave Account out.
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	// Endpoint is the URL that takes the place of AWS's own. It counts where no account can be told.
	Endpoint string `json:"endpoint,omitempty"`

	// Cluster is the address of a Kubernetes API server. A tunnel gives many clusters one address, so it
	// counts only where ClusterID, the UID of the namespace kube-system, cannot be read. ClusterCA, a
	// hash of the cluster's certificate authority, then counts too.
	Cluster   string `json:"cluster,omitempty"`
	ClusterID string `json:"cluster_id,omitempty"`
	ClusterCA string `json:"cluster_ca,omitempty"`
	Namespace string `json:"namespace,omitempty"`

	// Login names the kubeconfig's context or the AWS profile. It counts only where nothing else tells
	// two places apart, as with clusters behind one proxy.
	Login string `json:"login,omitempty"`

	// Kind is in the user's words, such as "stack" or "release".
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// At returns a copy of t with the account, region and cluster of place.
func (t Target) At(place Target) Target {
	place.Namespace, place.Kind, place.Name = t.Namespace, t.Kind, t.Name
	return place
}

// Is reports whether two targets are the same thing in the same place.
func (t Target) Is(other Target) bool {
	return t.Kind == other.Kind && t.Name == other.Name && t.Namespace == other.Namespace && t.SharesPlace(other)
}

// IsDeployed reports whether the target is in an account or a cluster, and not on the machine of its task.
func (t Target) IsDeployed() bool { return t.Region != "" || t.Cluster != "" }

// SharesPlace reports whether two targets are in the same account and region, or in the same cluster.
func (t Target) SharesPlace(other Target) bool {
	switch {
	case t.Region != other.Region:
		return false
	case t.Account != "" && other.Account != "":
		return t.Account == other.Account
	case t.ClusterID != "" && other.ClusterID != "":
		return t.ClusterID == other.ClusterID
	case t.Login != "" && other.Login != "" && t.Login != other.Login:
		return false
	}
	return t.Endpoint == other.Endpoint && t.Cluster == other.Cluster && t.ClusterCA == other.ClusterCA
}

// String names the target and where it is, for a message.
func (t Target) String() string {
	const enoughToTell = 8
	text := t.Kind + " " + t.Name
	if id := cmp.Or(t.ClusterID, t.ClusterCA); id != "" {
		t.Cluster += " (cluster " + id[:min(enoughToTell, len(id))] + ")"
	}
	if t.Account != "" {
		t.Endpoint = ""
	}
	if t.Account != "" || t.ClusterID != "" {
		t.Login = ""
	}
	for _, part := range [][2]string{
		{" in namespace ", t.Namespace}, {" on ", t.Cluster}, {" in ", t.Region}, {" of account ", t.Account}, {" at ", t.Endpoint},
		{" through ", t.Login},
	} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return plain.Line(text)
}

// identityOf leaves out a target's addresses where something better tells its place.
func identityOf(target any) any {
	t, isTarget := target.(Target)
	if !isTarget {
		return target
	}
	t.Login = ""
	if t.Account != "" || t.ClusterID != "" {
		t.Endpoint, t.Cluster, t.ClusterCA = "", "", ""
	}
	return t
}
