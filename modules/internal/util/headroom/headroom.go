// Package headroom delays the first garbage collection of the program that imports it, which speeds up short runs.
//
// The SDKs allocate enough while they initialise to set the collector off several times, before main could tune
// it. This package imports nothing, so it is initialised before them.
package headroom

// Ballast counts as live heap, which puts the next collection off. It is never touched, so it takes
// no memory itself, and it matters less the more a run needs.
var Ballast []byte

func init() { Ballast = make([]byte, 16<<20) }
