package secret

import (
	"gantry.deploy/moduleutil/internal/mask"
)

// Some data holds secrets among much else, such as the result of a task under no_log. Masking all of it would
// hide names and labels throughout the plan. So it is only confidential, and one of its values becomes a secret
// when a task that has had it within reach passes it on.

// A Scope tracks the confidential values that one task has read, which are said to be within its reach. A confidential
// value comes from data that mixes secrets with other values, such as a result under no_log. It becomes a secret only if
// the task passes it on, as in a module's arguments.
type Scope struct {
	store *Store
	reach map[string]stored
}

// NewScope returns the scope of a task that has read nothing yet.
func (s *Store) NewScope() *Scope { return &Scope{store: s, reach: map[string]stored{}} }

func (s *Scope) bringWithinReach(secrets ...mask.Secret) {
	for _, secret := range secrets {
		s.reach[secret.Value] = newStored(secret, Controller)
	}
}

// confide has the secrets, which are from that data, come within the reach of each later task that reads the variable.
func (s *Scope) confide(variable string, secrets []mask.Secret, data any) {
	for _, secret := range secrets {
		put(&s.store.confided, variable, append(s.store.confided[variable], newStored(secret, Controller)))
	}
	_, names := withoutIdentity(data)
	for _, name := range names {
		put(&s.store.objectNames, name, true)
	}
}

// reachedIn returns the values within reach that stand in a JSON text.
func (s *Scope) reachedIn(text string) (found []mask.Secret) {
	for _, secret := range s.reach {
		if secret.spellings.occurIn(text) {
			found = append(found, secret.Secret)
		}
	}
	return found
}

func (s *Scope) reachedInValues(data any) []mask.Secret {
	if len(s.reach) == 0 {
		return nil
	}
	return s.reachedIn(AsJSON(valuesOf(textsIn("", data))))
}

// PassOn makes a secret of each value within the task's reach that occurs in text. text is JSON that the task passes on,
// such as a module's arguments.
func (s *Scope) PassOn(text string) { s.store.addAround(s.reachedIn(text)...) }

// PassOnValues is [Scope.PassOn] for the values of plain data, without its keys.
func (s *Scope) PassOnValues(data any) { s.store.addAround(s.reachedInValues(data)...) }
