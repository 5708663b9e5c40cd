// Package optional turns values into the pointers that requests and results use for what may be absent.
package optional

// NonZero returns a pointer to value, or nil if value is zero. A nil is left out of a request, and is null in a
// result.
func NonZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
