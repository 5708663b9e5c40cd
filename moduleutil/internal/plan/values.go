package plan

import (
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/unknown"
)

// PartlyKnown is a field's After in which each bare placeholder stands for any text within its line.
type PartlyKnown string

// Sensitive wraps a value that must not be shown.
type Sensitive struct{ Value any }

// MarshalJSON writes the mask.
func (Sensitive) MarshalJSON() ([]byte, error) { return plain.Marshal(mask.Masked) }

// Bookkeeping wraps a field's After that is shown but not compared with the approved plan, since it may differ on a
// second attempt.
type Bookkeeping struct{ Value any }

// MarshalJSON writes the value.
func (b Bookkeeping) MarshalJSON() ([]byte, error) { return plain.Marshal(b.Value) }

// Hidden returns the field with each value that it has wrapped in [Sensitive].
func (f Field) Hidden() Field {
	for _, value := range []*any{&f.Before, &f.After} {
		if *value != nil {
			*value = Sensitive{*value}
		}
	}
	return f
}

// IsUnknown reports whether the field's After is an unknown value. Such a field counts by its path alone.
func (f Field) IsUnknown() bool {
	_, is := f.After.(unknown.Value)
	return is
}

// IsPartlyKnown reports whether the field's After is a [PartlyKnown], shown or not.
func (f Field) IsPartlyKnown() bool {
	if hidden, isHidden := f.After.(Sensitive); isHidden {
		f.After = hidden.Value
	}
	_, is := f.After.(PartlyKnown)
	return is
}

// IsBookkeeping reports whether the field's After is a [Bookkeeping].
func (f Field) IsBookkeeping() bool {
	_, is := f.After.(Bookkeeping)
	return is
}

// Reveal returns a value as plain data, with each [Sensitive] in it unwrapped.
func Reveal(value any) any {
	switch value := value.(type) {
	case Sensitive:
		return Reveal(value.Value)
	case Bookkeeping:
		return Reveal(value.Value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = Reveal(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = Reveal(entry)
		}
		return entries
	}
	return plain.Of(value)
}
