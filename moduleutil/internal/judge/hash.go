package judge

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
)

// A Hasher hashes the values that a plan cannot show, so that the apply can still tell whether they have changed.
type Hasher func(data []byte) string

// NewHasher returns the hasher of the plan with that ID, which salts it so that no table of guesses serves
// two plans. slow is a hash that is safe to publish. It is called once for each input.
func NewHasher(planID string, slow func(data, salt []byte) string) Hasher {
	salt := []byte("gantry.deploy plan " + planID)
	var known sync.Map
	return func(data []byte) string {
		hash, _ := known.LoadOrStore(sha256.Sum256(data), sync.OnceValue(func() string { return slow(data, salt) }))
		return hash.(func() string)()
	}
}

func (h Hasher) of(value any) string {
	data, _ := plain.Marshal(value)
	return h(data)
}

// inputs returns an entry's Inputs, for the options and the proposal's files.
func (h Hasher) inputs(options any, p Proposal, areFilesUnknown bool) string {
	var files json.RawMessage
	if !areFilesUnknown {
		files = p.Files
	}
	return h.of([]any{options, files})
}

// live returns an entry's Live.
func (h Hasher) live(p Proposal) string {
	if p.Live == nil {
		return ""
	}
	return h(p.Live)
}

// Prehash returns a function that makes the hash of a proposal's inputs, if [History.Decide] is sure to need that. The function
// reads nothing of the history, so it may run while that changes.
func Prehash(h History, p Proposal) func() {
	isNeeded := !p.IsEmpty() && slices.ContainsFunc(h.EntriesFor(p.Target), func(e *planfile.Entry) bool { return len(e.Slots) == 0 && !e.UnknownFiles })
	return func() {
		if isNeeded {
			h.Hash.inputs(p.Options.Value, p, false)
		}
	}
}
