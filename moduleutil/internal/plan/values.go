package plan

import (
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
)

// Volatile is the type of a field's After that cannot be told before the apply.
type Volatile struct{}

// MarshalJSON writes what a plan shows in its place.
func (Volatile) MarshalJSON() ([]byte, error) { return plain.Marshal("(known after apply)") }

// Sensitive wraps a value that must not be shown.
type Sensitive struct{ Value any }

// MarshalJSON writes the mask.
func (Sensitive) MarshalJSON() ([]byte, error) { return plain.Marshal(mask.Masked) }

// Bookkeeping wraps a field's After that a failed attempt moves on.
type Bookkeeping struct{ Value any }

// MarshalJSON writes the value.
func (b Bookkeeping) MarshalJSON() ([]byte, error) { return plain.Marshal(b.Value) }

// IsVolatile reports whether the field counts by its path alone.
func (f Field) IsVolatile() bool {
	_, is := f.After.(Volatile)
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
