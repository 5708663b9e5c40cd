package manifests

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
)

// An inventory is stored in a ConfigMap, as docs/reference/k8s.md describes. Later releases must read all that this one writes.
const (
	inventoryPrefix  = "gantry.inventory."
	inventoryVersion = "1"
	// inventoryMark is an annotation on each listed object. It holds the inventory's namespace and name.
	inventoryMark = "gantry.deploy/inventory"
)

// An inventory is the ConfigMap that lists the objects which a task with the option prune has applied.
type inventory struct {
	reader          *kube.Reader
	writer          *kube.Writer
	namespace, name string
	// stored is the ConfigMap, or nil if there is none.
	stored kube.Object
}

// An inventoryEntry is one line of an inventory.
type inventoryEntry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func entriesFor(objects []kube.Object) (entries []inventoryEntry) {
	for _, o := range objects {
		entries = append(entries, inventoryEntry{o.Text("apiVersion"), o.Kind(), o.Namespace(), o.Name()})
	}
	return entries
}

func objectsOf(entries ...inventoryEntry) (objects []kube.Object) {
	for _, e := range entries {
		objects = append(objects, kube.New(e.APIVersion, e.Kind, e.Namespace, e.Name))
	}
	return objects
}

func (i *inventory) String() string { return i.namespace + "/" + i.name }

// read returns the listed objects, in the order in which they were declared.
func (i *inventory) read(ctx context.Context) (listed []kube.Object, err error) {
	i.stored, err = i.reader.Get(ctx, i.listing(nil))
	if i.stored == nil {
		return nil, err
	}
	if version := i.stored.Text("data", "version"); version != inventoryVersion {
		return nil, fmt.Errorf("%s has the version %q, and this release of Gantry reads inventories of version %s: "+
			"upgrade Gantry, or give prune another name", i.stored, version, inventoryVersion)
	}
	for number, line := range strings.Split(i.stored.Text("data", "objects"), "\n") {
		var e inventoryEntry
		if strings.TrimSpace(line) == "" {
			continue
		}
		err := json.Unmarshal([]byte(line), &e)
		if err != nil || e.APIVersion == "" || e.Kind == "" || e.Name == "" {
			return nil, fmt.Errorf("line %d of the objects in %s is damaged: correct it, or delete the ConfigMap to start anew", number+1, i.stored)
		}
		listed = append(listed, objectsOf(e)...)
	}
	return listed, nil
}

// listing returns the ConfigMap that lists the objects.
func (i *inventory) listing(objects []kube.Object) kube.Object {
	var lines strings.Builder
	for _, entry := range entriesFor(objects) {
		_ = json.NewEncoder(&lines).Encode(entry)
	}
	listing := kube.New("v1", "ConfigMap", i.namespace, inventoryPrefix+i.name)
	listing["data"] = map[string]any{"version": inventoryVersion, "objects": lines.String()}
	return listing
}

// lists reports whether the inventory exists and holds just these objects, in any order.
func (i *inventory) lists(objects []kube.Object) bool {
	return i.stored != nil && slices.Equal(entriesOf(i.stored), entriesOf(i.listing(objects)))
}

// entriesOf returns the lines of an inventory's ConfigMap, sorted.
func entriesOf(listing kube.Object) []string {
	return slices.Sorted(strings.Lines(listing.Text("data", "objects")))
}

// write stores the list, unless another run has stored a different one since it was read.
func (i *inventory) write(ctx context.Context, objects []kube.Object) (err error) {
	if i.lists(objects) {
		return nil
	}
	next, wasStored := i.listing(objects), i.stored != nil
	if wasStored {
		next["metadata"] = i.stored["metadata"]
		i.stored, err = i.writer.Replace(ctx, next)
	} else {
		i.stored, err = i.writer.Create(ctx, next)
	}
	if kube.IsRace(err) { // Several hosts may run the same task.
		var readErr error
		i.stored, readErr = i.reader.Get(ctx, next)
		if i.lists(objects) {
			return nil
		} else if i.stored == nil && readErr == nil && wasStored { // Someone has deleted it meanwhile.
			return i.write(ctx, objects)
		}
	}
	return err
}
