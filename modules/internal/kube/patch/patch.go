// Package patch applies JSON patches (RFC 6902) to objects, with the library that the API server uses.
package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// needs holds the key that each kind of operation must have, besides op and path.
var needs = map[string]string{"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from", "remove": "path"}

// A Patch is a list of operations.
type Patch []operation

type operation map[string]any

func (op operation) text(key string) string { return kube.Object(op).Text(key) }

func (op operation) String() string { return op.text("op") + " " + op.text("path") }

// Parse checks the operations of the option patch.
func Parse(operations []map[string]any) (patch Patch, _ error) {
	for i, given := range operations {
		if err := operation(given).check(); err != nil {
			return nil, fmt.Errorf("operation %d of patch: %w", i+1, err)
		}
		patch = append(patch, given)
	}
	return patch, nil
}

func (op operation) check() error {
	if err := moduleutil.RequireKnown("patch", []any{op["op"], op["path"], op["from"]}); err != nil {
		return err
	}
	needed := needs[op.text("op")]
	if needed == "" {
		return errors.New("op must be add, remove, replace, move, copy or test")
	}
	for _, key := range []string{"path", needed} {
		value, isGiven := op[key]
		if !isGiven {
			return fmt.Errorf("%s needs %s", op.text("op"), key)
		}
		if key != "value" && value != "" && !strings.HasPrefix(op.text(key), "/") {
			return fmt.Errorf("%s must begin with a slash, as in /spec/replicas", key)
		}
	}
	return nil
}

// Apply patches o in place. It returns the operations that only the apply can judge, since o is yet to be written.
func (p Patch) Apply(o kube.Object) (undecided []string, err error) {
	patched := o.Clone()
	for i, op := range p {
		next, err := op.applyTo(patched)
		if err != nil && op.isUndecided(patched) {
			next, err = op.assumedOn(patched)
			undecided = append(undecided, op.String())
		}
		if err != nil {
			return nil, fmt.Errorf("operation %d of patch, %s, fails: %w", i+1, op, err)
		}
		patched = next
	}
	clear(o)
	maps.Copy(o, patched)
	return undecided, nil
}

func (op operation) applyTo(o kube.Object) (kube.Object, error) {
	if _, isThere := valueAt(o, op.text("from")); needs[op.text("op")] == "from" && !isThere { // The library would take that for null.
		return nil, fmt.Errorf("there is nothing at %s", op.text("from"))
	}
	encoded, _ := json.Marshal([]operation{op}) // It came as JSON.
	decoded, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	patched, err := decoded.Apply(o.JSON())
	switch {
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return nil, errors.New("the object has another value there")
	case errors.Is(err, jsonpatch.ErrMissing), errors.Is(err, jsonpatch.ErrInvalidIndex):
		return nil, errors.New("the object has no such path")
	case err != nil:
		return nil, err
	}
	return kube.FromJSON(patched)
}

// isUndecided reports whether an operation that fails in a check may pass in the apply. A test may be for a value that is not
// known yet. And an object that an earlier task creates lacks the defaults that the server will fill in.
func (op operation) isUndecided(o kube.Object) bool {
	found, isThere := valueAt(o, op.text("path"))
	isUnknown := moduleutil.HasPlaceholder([]any{op["value"], found}) || o.IsPlanned() && apply.IsRedacted(found)
	steps := stepsOf(op.text("path"))
	mayGetDefault := o.IsPlanned() && o.UID() == "" && !isThere && !slices.Contains(steps, "metadata") && steps[0] != "data"
	return op["op"] == "test" && isUnknown || mayGetDefault && needs[op.text("op")] != "from"
}

// assumedOn returns what an undecided operation makes of o, if the apply finds what it needs. No default is an item of a list.
func (op operation) assumedOn(o kube.Object) (kube.Object, error) {
	steps, assumed := stepsOf(op.text("path")), o.Clone()
	var parent any = map[string]any(assumed)
	for i, step := range steps {
		next, isThere := member(parent, step)
		if fields, isMapping := parent.(map[string]any); !isThere && (!isMapping || isIndex(step)) {
			return op.applyTo(o)
		} else if !isThere && i < len(steps)-1 {
			next = map[string]any{}
			fields[step] = next
		}
		parent = next
	}
	if op["op"] == "test" || op["op"] == "remove" { // The server fills a default in again.
		return o, nil
	}
	return op.applyTo(assumed)
}

var unescape = strings.NewReplacer("~1", "/", "~0", "~")

// stepsOf returns the keys and indexes of a JSON pointer.
func stepsOf(pointer string) (steps []string) {
	for _, step := range strings.Split(pointer, "/")[1:] {
		steps = append(steps, unescape.Replace(step))
	}
	return steps
}

func valueAt(o kube.Object, pointer string) (value any, isThere bool) {
	value, isThere = map[string]any(o), true
	for _, step := range stepsOf(pointer) {
		value, isThere = member(value, step)
	}
	return value, isThere
}

func member(value any, step string) (_ any, isThere bool) {
	if fields, isMapping := value.(map[string]any); isMapping {
		value, isThere = fields[step]
		return value, isThere
	}
	items, _ := value.([]any)
	if index, err := strconv.Atoi(step); err == nil && index >= -len(items) && index < len(items) {
		return items[(index+len(items))%len(items)], true // The library counts a negative index from the end.
	}
	return nil, false
}

func isIndex(step string) bool {
	_, err := strconv.Atoi(step)
	return err == nil || step == "-"
}
