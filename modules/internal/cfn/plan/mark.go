package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"

	"gantry.deploy/moduleutil"
)

// markVersion begins the description of each change set that these modules make. Users keep such
// sets, so every later release must read this version.
const markVersion = "gantry.deploy/1"

// A Mark is what a change set's description records, since the API does not give it back:
//
//	gantry.deploy/1 inputs=<64 hex digits> [open] [no-tags] [no-topics] [role=<ARN>] [files=<64 hex digits>] [replaces=<UUID>] [plan=<ID>]
type Mark struct {
	// Inputs is a hash of the template and options that the change set was made from.
	Inputs string
	// Open is true if the template depends on something outside itself, so the same inputs may give another plan later.
	Open bool
	// NoTags and NoTopics are true if the change set removes all tags or topics, and false if it keeps the stack's.
	NoTags, NoTopics bool
	Role             string
	// Files is a hash of those inputs that were read from files. It is empty if there were none.
	Files string
	// Replaces is the [SetKey] of the set that had this one's name, and was deleted for it.
	Replaces string
	// Plan is the ID of the approved plan under which the set was made.
	Plan string
}

func (m Mark) String() string {
	words := []string{markVersion, "inputs=" + m.Inputs}
	add := func(word string, isSet bool) {
		if isSet {
			words = append(words, word)
		}
	}
	add("open", m.Open)
	add("no-tags", m.NoTags)
	add("no-topics", m.NoTopics)
	add("role="+m.Role, m.Role != "")
	add("files="+m.Files, m.Files != "")
	add("replaces="+m.Replaces, m.Replaces != "")
	add("plan="+m.Plan, m.Plan != "")
	return strings.Join(words, " ")
}

// ParseMark parses a change set's description. It returns the zero Mark if another tool wrote that.
func ParseMark(description string) Mark {
	rest, isMark := strings.CutPrefix(description, markVersion+" ")
	if !isMark {
		return Mark{}
	}
	values, has := map[string]string{}, map[string]bool{}
	for word := range strings.FieldsSeq(rest) {
		key, value, _ := strings.Cut(word, "=")
		values[key], has[key] = value, true
	}
	return Mark{
		Inputs: values["inputs"], Open: has["open"], NoTags: has["no-tags"], NoTopics: has["no-topics"],
		Role: values["role"], Files: values["files"], Replaces: values["replaces"], Plan: values["plan"],
	}
}

// SetName returns the name for a change set that the task does not name.
func (m Mark) SetName() string { return "gantry-" + m.Inputs[:32] }

// SetKey returns the UUID at the end of a change set's ID, which tells it from others of the same name.
func SetKey(id string) string { return id[strings.LastIndex(id, "/")+1:] }

// ReplacedSet returns the setting which shows that the change set with the given ID was deleted to free its name.
func ReplacedSet(id string) moduleutil.Field {
	return moduleutil.Field{Path: "ReplacesChangeSet", After: SetKey(id)}
}

// Hash returns the hash of a task's inputs for a [Mark]. Anyone who may list change sets can see it, so it is
// Argon2id, salted with the target, if the inputs may hold a secret.
func Hash(target Target, inputs any, mayHoldSecret bool) string {
	// Both are made of text and booleans, which always encode.
	salt, _ := json.Marshal(target)
	data, _ := json.Marshal([]any{target, inputs})
	if mayHoldSecret {
		defer runtime.GC() // The plan's digest can then use the same 19 MiB.
		return moduleutil.SlowHash(data, salt)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
