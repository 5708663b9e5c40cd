package cfn

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"gantry.deploy/moduleutil"
)

// markVersion begins the description of each change set that these modules make. Users keep such
// sets, so every later release must read this version.
const markVersion = "gantry.deploy/1"

// A mark is what a change set's description records, since the API does not give it back:
//
//	gantry.deploy/1 inputs=<64 hex digits> [open] [no-tags] [no-topics] [role=<ARN>]
type mark struct {
	// inputs is a hash of all that the set was made from.
	inputs string
	// open says that the same inputs may give another plan tomorrow.
	open bool
	// noTags and noTopics tell a set that removes them all from one that keeps the stack's.
	noTags, noTopics bool
	role             string
}

func (m mark) String() string {
	words := []string{markVersion, "inputs=" + m.inputs}
	if m.open {
		words = append(words, "open")
	}
	if m.noTags {
		words = append(words, "no-tags")
	}
	if m.noTopics {
		words = append(words, "no-topics")
	}
	if m.role != "" {
		words = append(words, "role="+m.role)
	}
	return strings.Join(words, " ")
}

// parseMark reports false for a description that something else wrote.
func parseMark(description string) (m mark, ok bool) {
	words := strings.Fields(description)
	if len(words) == 0 || words[0] != markVersion {
		return m, false
	}
	for _, word := range words[1:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "inputs":
			m.inputs = value
		case "open":
			m.open = true
		case "no-tags":
			m.noTags = true
		case "no-topics":
			m.noTopics = true
		case "role":
			m.role = value
		}
	}
	return m, m.inputs != ""
}

// setName returns the name of a change set that the task gave none.
func (m mark) setName() string { return "gantry-" + m.inputs[:32] }

// hashInputs hashes what a change set is made from. Anyone who may list change sets sees the hash,
// so where the inputs may hold a secret it is Argon2id, salted with the target.
func hashInputs(where target, inputs any, mayHoldSecret bool) string {
	// Both are made of text and booleans, which always encode.
	salt, _ := json.Marshal(where)
	data, _ := json.Marshal([]any{where, inputs})
	if mayHoldSecret {
		return moduleutil.SlowHash(data, salt)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
