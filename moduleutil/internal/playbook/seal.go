package playbook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Seal pins the masked values that some fields have on one side.
type Seal struct {
	Side  side     `json:"side"`
	Paths []string `json:"paths"`
	// Hash is slow. It is empty where the entry's shared seal covers the values.
	Hash string `json:"hash,omitempty"`

	// values holds them by path, until they are hashed.
	values map[string]any
}

// addSeals finds each value of own that the list does not show as it is, but for those to skip. A value that
// is not wholly known cannot be hashed. What shows of it is compared, and the hash of the inputs covers
// the secret in it.
func (f *Fields) addSeals(own []plan.Field, skip func(plan.Field, side) bool) {
	for _, s := range []side{before, after} {
		hidden := map[string]any{}
		for i, field := range own {
			shown, value := f.List[i], s.of(field)
			isCompared := s == after && shown.Match == "" || s == before && !shown.AnyBefore && (shown.Match == "" || shown.Match == ByLine)
			if isCompared && !plan.Equal(value, s.of(shown.Field)) && placeholder.In(value) == nil && !skip(field, s) {
				hidden[shown.Path] = value
			}
		}
		if len(hidden) > 0 {
			f.Seals = append(f.Seals, Seal{Side: s, Paths: slices.Sorted(maps.Keys(hidden)), values: hidden})
		}
	}
}

// hashSeals gives each new seal of the entry its hash.
//
// A slow hash for each of a hundred Secrets would take seconds. So where many resources with versions
// of their own have seals, they share one hash for each side. That cannot be checked once some of them
// have been written. The others are then held by their versions and by the task's inputs alone.
func (e *Entry) hashSeals(hash hasher) {
	const mostOwnHashes = 4
	isNew := func(s Seal) bool { return s.values != nil }
	mayShare := func(c Change) bool { return c.Version != nil && slices.ContainsFunc(c.Seals, isNew) }
	shares := e.SharedSeals == nil && len(slices.DeleteFunc(slices.Clone(e.Changes), func(c Change) bool { return !mayShare(c) })) > mostOwnHashes
	shared := sharedValues{}
	for _, change := range append([]Change{{Fields: e.Settings}}, e.Changes...) {
		isShared := shares && mayShare(change)
		for i, seal := range change.Seals {
			if isNew(seal) && isShared {
				shared.add(change, seal.Side, seal.values)
			} else if isNew(seal) {
				change.Seals[i].Hash = hash.of(seal.values)
			}
			change.Seals[i].values = nil
		}
	}
	for s, values := range shared {
		if e.SharedSeals == nil {
			e.SharedSeals = map[side]string{}
		}
		e.SharedSeals[s] = hash.of(values)
	}
}

// sharedValues holds what shared seals cover: by side, by resource and by path.
type sharedValues map[side]map[string]map[string]any

func (v sharedValues) add(change Change, s side, values map[string]any) {
	if v[s] == nil {
		v[s] = map[string]map[string]any{}
	}
	v[s][change.Kind+" "+change.Name] = values
}

// checkSeal takes the real fields by their approved paths. A seal none of whose fields change is met.
func (b bounds) checkSeal(approved Change, seal Seal, met map[string]plan.Field) error {
	values := map[string]any{}
	for _, path := range seal.Paths {
		if field, changes := met[path]; changes {
			values[path] = seal.Side.of(field)
		}
	}
	switch {
	case len(values) > 0 && seal.Hash == "" && b.shared != nil:
		b.shared.add(approved, seal.Side, values)
	case len(values) > 0 && seal.Hash != "" && b.run.hasher().of(values) != seal.Hash:
		return fmt.Errorf("%w: %s", brokenSeal(seal.Side), plain.Line(strings.Join(seal.Paths, " or ")))
	}
	return nil
}

// checkSharedSeals compares those of which every resource still changes.
func (b bounds) checkSharedSeals() error {
	for _, s := range []side{before, after} {
		covered := slices.DeleteFunc(slices.Clone(b.entry.Changes), func(c Change) bool {
			return !slices.ContainsFunc(c.Seals, func(seal Seal) bool { return seal.Side == s && seal.Hash == "" })
		})
		if len(covered) > 0 && len(covered) == len(b.shared[s]) && b.run.hasher().of(b.shared[s]) != b.entry.SharedSeals[s] {
			return brokenSeal(s)
		}
	}
	return nil
}

func brokenSeal(s side) error {
	if s == before {
		return errors.New("a masked value has changed since the plan was made")
	}
	return errors.New("a masked value is not the one that was approved")
}

// A hasher makes the slow hashes of one plan. It is the plan's ID, so that no table of guesses serves two plans.
type hasher string

// hashes keeps each slow hash of the process, by a fast one of its input.
var hashes sync.Map

func (h hasher) of(value any) string { return h.prepare(value)() }

// prepare reads the value at once, and leaves the slow part to the function that it returns.
func (h hasher) prepare(value any) func() string {
	data, _ := plain.Marshal(value)
	salt := []byte("gantry.deploy plan " + h)
	hash, _ := hashes.LoadOrStore(sha256.Sum256(slices.Concat(salt, data)), sync.OnceValue(func() string { return plan.SlowHash(data, salt) }))
	return hash.(func() string)
}

// inputsOf returns what an entry's Inputs is the hash of.
func inputsOf(options, files any, areFilesUnknown bool) any {
	if areFilesUnknown {
		files = nil
	}
	return []any{options, files}
}

func (h hasher) live(values any) string {
	if values == nil {
		return ""
	}
	return h.of(values)
}
