package receipt

import (
	"encoding/json"
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// An Origin is a [plan.Origin] as JSON.
type Origin struct {
	// Facts is left out if a name in it is a secret. SecretFacts then has it, and is never stored.
	Facts       json.RawMessage            `json:"facts,omitempty"`
	SecretFacts json.RawMessage            `json:"-"`
	Values      map[string]json.RawMessage `json:"values,omitempty"`
	// Withheld names the values that hold a secret. Secrets has them, and is never stored.
	Withheld []string                   `json:"withheld,omitempty"`
	Secrets  map[string]json.RawMessage `json:"-"`
}

// Withhold keeps out of the stored origin all that holds one of the run's secrets. A module knows only those of its machine.
func (o *Origin) Withhold(masks *mask.Masker) {
	holdsSecret := func(data json.RawMessage, scope mask.Scope) bool {
		var value any
		return plain.Unmarshal(data, &value) == nil && !plan.Equal(value, masks.Tree(value, scope))
	}
	if holdsSecret(o.Facts, mask.Everywhere) {
		o.Facts, o.SecretFacts = nil, o.Facts
	}
	if o.Secrets == nil {
		o.Secrets = map[string]json.RawMessage{}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Values)) {
		if holdsSecret(o.Values[name], mask.InReview) || masks.Text(name, mask.Everywhere) != name {
			o.Secrets[name], o.Withheld = o.Values[name], append(o.Withheld, name)
			delete(o.Values, name)
		}
	}
	for i, name := range o.Withheld {
		o.Withheld[i] = masks.Text(name, mask.Everywhere)
	}
}

// Known returns the facts and values as far as this run has them.
func (o *Origin) Known() (facts json.RawMessage, values map[string]json.RawMessage) {
	values = map[string]json.RawMessage{}
	maps.Copy(values, o.Values)
	maps.Copy(values, o.Secrets)
	return slices.Concat(o.Facts, o.SecretFacts), values
}
