// Package secret learns what is secret in a run, from where the playbook gets each value and what its filters
// make of it. It also tells which secrets a machine may be sent. The package mask does the masking.
package secret

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/unknown"
)

// Controller is the name of the machine that runs Ansible.
const Controller = "localhost"

const (
	// longest is the most characters that a secret may have. A longer text is a document, and its values are noted one by one.
	longest = 64 << 10
	// shortestReplaced is the size from which a text is taken to be a secret wherever it stands.
	shortestReplaced = 8
)

// A Store holds the secrets of a run. The zero Store is empty and ready for use.
type Store struct {
	secrets []stored
	known   map[identity]bool
	// masks knows the first so many of the secrets as learnt says.
	masks  mask.Masker
	learnt int
	// made holds what filters have made of each text that was not known to be secret at the time, and
	// hashed the text behind each hash.
	made   map[string][]string
	hashed map[string]string
	// confided holds, by variable, the confidential values that come within the reach of a task which reads it.
	confided map[string][]stored
	// objectNames holds the names of the Kubernetes objects that confidential data has held.
	objectNames map[string]bool
}

type identity struct{ value, name, machine string }

// A stored secret keeps its spellings, since each task's arguments are searched for them.
type stored struct {
	mask.Secret
	// machine is where it was learnt.
	machine   string
	spellings spellings
}

func newStored(secret mask.Secret, machine string) stored {
	return stored{secret, machine, spellingsOf(secret.Value)}
}

// Add adds secrets that were found on a machine, together with all that filters have derived from them so far.
func (s *Store) Add(machine string, secrets ...mask.Secret) {
	for _, secret := range secrets {
		id := identity{secret.Value, secret.Name, machine}
		if secret.Value == "" || utf8.RuneCountInString(secret.Value) > longest || s.known[id] {
			continue
		}
		put(&s.known, id, true)
		added := newStored(secret, machine)
		s.secrets = append(s.secrets, added)
		for _, result := range s.made[secret.Value] {
			s.Add(machine, mask.Secret{Name: secret.Name, Value: result, Distinctive: secret.Distinctive})
		}
		for hash, text := range s.hashed {
			if added.isIn(text) { // The hash would confirm a guess.
				s.Add(Controller, mask.Secret{Value: hash})
			}
		}
	}
}

func (s stored) isIn(text string) bool {
	return strings.Contains(text, s.Value) || s.spellings.occurIn(text)
}

// addAround adds secrets of the controller. Of a text with placeholders, only the long parts between them count,
// since a placeholder must stay readable.
func (s *Store) addAround(secrets ...mask.Secret) {
	for _, secret := range secrets {
		for _, part := range unknown.Around(secret.Value) {
			if part == secret.Value || len(part) >= shortestReplaced {
				s.Add(Controller, mask.Secret{Name: secret.Name, Value: part})
			}
		}
	}
}

// noteMade keeps what a filter has made of a text, which may turn out to be a secret later.
func (s *Store) noteMade(text, result string, isHash bool) {
	if slices.Contains(s.made[text], result) {
		return
	}
	put(&s.made, text, append(s.made[text], result))
	if !isHash {
		return
	}
	put(&s.hashed, result, text)
	if slices.ContainsFunc(s.secrets, func(secret stored) bool { return secret.isIn(text) }) {
		s.Add(Controller, mask.Secret{Value: result})
	}
}

// Masks returns the store's masker, which knows all the secrets so far. The caller must add none to it.
func (s *Store) Masks() *mask.Masker {
	for ; s.learnt < len(s.secrets); s.learnt++ {
		s.masks.Learn([]mask.Secret{s.secrets[s.learnt].Secret})
	}
	return &s.masks
}

// NewMasks returns a masker of all the secrets so far, to which the caller may add its own.
func (s *Store) NewMasks() *mask.Masker {
	all, _ := s.Share(Controller, "")
	masks := &mask.Masker{}
	masks.Learn(all)
	return masks
}

// DistinctiveSince returns the secrets after the first so many that can be masked wherever they occur, and the number of all.
func (s *Store) DistinctiveSince(count int) (values []string, all int) {
	for _, secret := range s.secrets[count:] {
		if value := strings.TrimSpace(secret.Value); len(value) >= shortestReplaced && (secret.Distinctive || !mask.IsOrdinary(value)) {
			values = append(values, value)
		}
	}
	return values, len(s.secrets)
}

// Share splits the secrets into those that may be sent to a machine, because it has them anyway, and those that must be
// kept from it. given is all that the task sends there, as JSON.
func (s *Store) Share(machine, given string) (sent []mask.Secret, kept []string) {
	for _, secret := range s.secrets {
		value := strings.TrimSpace(secret.Value)
		if machine == Controller || machine == secret.machine || secret.spellings.occurIn(given) {
			sent = append(sent, secret.Secret)
		} else if len(value) >= shortestReplaced {
			kept = append(kept, value)
		}
	}
	return sent, kept
}

// spellings are the ways in which a value may stand in JSON text: as it is, in a URL or in base64.
type spellings []string

func spellingsOf(value string) spellings {
	value = strings.TrimSpace(value)
	found := spellings{plain.PythonText(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20")}
	// Within a longer base64 text, a value has one of three spellings, by where it begins.
	for skip := range min(3, len(value)) {
		found = append(found, base64.StdEncoding.EncodeToString([]byte(value[skip:skip+(len(value)-skip)/3*3])))
	}
	return slices.Compact(slices.DeleteFunc(found, func(spelling string) bool { return spelling == "" }))
}

func (s spellings) occurIn(text string) bool {
	return slices.ContainsFunc(s, func(spelling string) bool { return strings.Contains(text, spelling) })
}

// AsJSON returns plain data as the text that [Store.Share] and [Scope.PassOn] search.
func AsJSON(data any) string {
	text, _ := plain.Marshal(data)
	return string(plain.ASCII(text))
}

func put[K comparable, V any](entries *map[K]V, key K, value V) {
	if *entries == nil {
		*entries = map[K]V{}
	}
	(*entries)[key] = value
}
