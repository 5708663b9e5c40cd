// Package optional turns values into the pointers that requests and results use for what may be absent.
package optional

// NonZero returns nil for the zero value, which leaves it out of a request and makes it null in a result.
func NonZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
