package kube

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"gantry.deploy/moduleutil"
)

// plannedPrefix begins the keys under which a check run keeps the objects of one kind.
func (c *Client) plannedPrefix(groupKind string) string {
	return "kube/" + c.address + "/" + groupKind + "/"
}

func (c *Client) plannedKey(id ID) string {
	return c.plannedPrefix(schema.GroupKind{Group: id.Group, Kind: id.Kind}.String()) + id.Namespace + "/" + id.Name
}

// Remember has the later tasks of a check run find o in the cluster: [Client.Get] and [Client.List]
// return it, and the kind that a CRD defines counts as served. A Secret's data is masked in it.
func (c *Client) Remember(o Object) {
	o = o.WithoutSecretData()
	if metadata, ok := o["metadata"].(map[string]any); ok {
		delete(metadata, "resourceVersion")
		delete(metadata, "managedFields")
	}
	c.task.Remember(c.plannedKey(o.ID()), o)
}

// RememberData keeps a planned Secret's data for [Client.RecallData]. Nil says that it is not known.
func (c *Client) RememberData(id ID, data any) {
	encoded, _ := json.Marshal(data)
	c.task.RememberSecret(c.plannedKey(id), string(encoded))
}

// RecallData puts a planned Secret's data in the place of its mask, and reports whether all of it is known.
func (c *Client) RecallData(secret Object) bool {
	var data map[string]any
	if encoded, _ := c.task.RecallSecret(c.plannedKey(secret.ID())); json.Unmarshal([]byte(encoded), &data) == nil && data != nil {
		secret["data"] = data
	}
	return !slices.Contains(slices.Collect(maps.Values(secret.Texts("data"))), moduleutil.Masked)
}

// RememberRemoval has the later tasks of a check run find that o is gone.
func (c *Client) RememberRemoval(o Object) { c.task.Remember(c.plannedKey(o.ID()), false) }

// FollowsChanges reports whether an earlier task of a check run has planned a change in this cluster.
func (c *Client) FollowsChanges() bool { return len(c.task.Remembered("kube/"+c.address+"/")) > 0 }

// IsPlanned reports whether an object that was read is an earlier task's plan and not the cluster's.
func (o Object) IsPlanned() bool { return o != nil && o.Version() == "" }

// recall returns what an earlier task of a check run would leave under that identity, which may be nil.
func (c *Client) recall(id ID) (o Object, isPlanned bool) { return c.recallKey(c.plannedKey(id)) }

func (c *Client) recallKey(key string) (o Object, isPlanned bool) {
	var data json.RawMessage
	if !c.task.Recall(key, &data) {
		return nil, false
	}
	o, _ = FromJSON(data) // A removal is no object.
	return o, true
}

func (c *Client) recallAll(groupKind string) (objects []Object) {
	for _, key := range c.task.Remembered(c.plannedPrefix(groupKind)) {
		if o, _ := c.recallKey(key); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func (c *Client) isPlannedKind(like Object) bool {
	return slices.ContainsFunc(c.recallAll(DefinitionKind), func(crd Object) bool { return crd.Defines(like) })
}

// withPlanned returns a list as earlier tasks would leave it. Only the server can judge a field
// selector, so a query with one stays as it was answered.
func (c *Client) withPlanned(listed []Object, q Query) []Object {
	selector, err := labels.Parse(q.Labels)
	if !c.task.CheckMode || err != nil || q.Fields != "" {
		return listed
	}
	prefix := c.plannedPrefix(q.Like.GroupKind())
	keys := c.task.Remembered(prefix)
	listed = slices.DeleteFunc(listed, func(o Object) bool {
		_, isPlanned := slices.BinarySearch(keys, c.plannedKey(o.ID()))
		return isPlanned
	})
	for _, key := range keys {
		namespace, _, _ := strings.Cut(strings.TrimPrefix(key, prefix), "/")
		if wanted := q.Like.Namespace(); wanted != "" && namespace != "" && namespace != wanted {
			continue
		}
		if o, _ := c.recallKey(key); o != nil && selector.Matches(labels.Set(o.Texts("metadata", "labels"))) {
			listed = append(listed, o)
		}
	}
	return listed
}
