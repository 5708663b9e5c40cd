package values

import (
	"fmt"

	"gantry.deploy/modules/internal/helm/sdk"
)

// Reuse selects which of a release's earlier values an upgrade keeps. Its string is hashed into release marks, so the
// constants' values must not change.
type Reuse string

// The ways to treat earlier values, as the helm program's flags do.
const (
	Reset Reuse = "reset"
	// ReuseAll is --reuse-values, which keeps the earlier values and the earlier chart's defaults.
	ReuseAll       Reuse = "reuse"
	ResetThenReuse Reuse = "reset-then-reuse"
	// ReuseIfNoneGiven keeps the earlier values only if the task gives none, as helm does without a flag.
	ReuseIfNoneGiven Reuse = "if-none-given"
)

// Digest returns a hash of reuse and the given values. It also covers the types of numbers, which JSON loses:
// templates print 1000000 as 1e+06 if it comes from a file, but not if it comes from --set.
func (reuse Reuse) Digest(given map[string]any) string {
	return sdk.Hash([]any{reuse, given, fmt.Sprint(given)})
}
