package playbook

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"encoding/json"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Fact is the state in which a task of a check run would have left one resource.
type Fact struct {
	// Target names the resource, and tells its account or cluster.
	Target plan.Target `json:"target"`
	// State is masked. It is null for a resource that would be deleted, and missing for one that is secret as a whole.
	State json.RawMessage `json:"state,omitempty"`
	// Sealed is the state with its secrets, if it has any. A record is printed by -vvv and sent to every
	// host, so this is encrypted with the key of the task's machine.
	Sealed []byte `json:"sealed,omitempty"`
}

// A prediction is a fact that waits for the task's end, when all its secrets are known.
type prediction struct {
	target   plan.Target
	state    any
	isSecret bool
}

// Predict keeps a state for the later tasks of a check run.
func (p *Part) Predict(target plan.Target, state any, isSecret bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run.ID != "" && p.task.CheckMode {
		p.predictions = append(p.predictions, prediction{target, plain.Of(state), isSecret})
	}
}

// Predicted returns the names with that prefix of which earlier tasks left a fact, in any place, sorted.
func (p *Part) Predicted(kind, prefix string) []string { return p.shelf.names(kind, prefix) }

// HasFact reports whether an earlier task left a fact of that kind and name, in any place.
func (p *Part) HasFact(kind, name string) bool { return p.shelf.has(kind, name) }

// Fact returns the last state that an earlier task predicted for the target, or nil if there is none
// that this machine may read.
func (p *Part) Fact(target plan.Target) json.RawMessage {
	for _, record := range slices.Backward(p.shelf.find(target.Kind, target.Name)) {
		for _, fact := range slices.Backward(record.Facts) {
			if fact.Target.Kind != target.Kind || fact.Target.Name != target.Name || !fact.Target.SharesPlace(target) {
				continue
			}
			state := p.run.open(fact.Sealed)
			if state == nil {
				state = fact.State
			}
			if state != nil {
				p.recalled.Store(true)
				return state
			}
		}
	}
	return nil
}

func (p *Part) factOf(predicted prediction) Fact {
	fact := Fact{Target: predicted.target}
	whole, _ := plain.Marshal(predicted.state)
	if !predicted.isSecret {
		fact.State, _ = plain.Marshal(p.task.Masks.Tree(predicted.state, mask.InReview))
	}
	if !bytes.Equal(fact.State, whole) {
		fact.Sealed = p.run.seal(whole)
	}
	return fact
}

// seal encrypts data for this machine's tasks in this run. It returns nil where there is no key.
func (r Run) seal(data []byte) []byte {
	if box := r.cipher(); box != nil {
		return box.Seal(nil, nil, data, nil)
	}
	return nil
}

// open returns nil for what was sealed on another machine.
func (r Run) open(sealed []byte) (data []byte) {
	if box := r.cipher(); box != nil && sealed != nil {
		data, _ = box.Open(nil, nil, sealed, nil)
	}
	return data
}

func (r Run) cipher() cipher.AEAD {
	key, _ := hex.DecodeString(r.Key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil
	}
	box, _ := cipher.NewGCMWithRandomNonce(block)
	return box
}
