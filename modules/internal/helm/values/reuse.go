package values

import (
	"fmt"

	"gantry.deploy/modules/internal/helm/sdk"
)

// Reuse says what an upgrade keeps of the values that the release has. Marks store its text.
type Reuse string

// The ways to treat earlier values, as the helm program's flags do.
const (
	Reset Reuse = "reset"
	// ReuseAll keeps the earlier chart's defaults too.
	ReuseAll       Reuse = "reuse"
	ResetThenReuse Reuse = "reset-then-reuse"
	// ReuseIfNoneGiven is what helm does without a flag.
	ReuseIfNoneGiven Reuse = "if-none-given"
)

// Digest tells apart what JSON does not: templates print 1000000 from a file as 1e+06.
func (reuse Reuse) Digest(given map[string]any) string {
	return sdk.Hash([]any{reuse, given, fmt.Sprint(given)})
}
