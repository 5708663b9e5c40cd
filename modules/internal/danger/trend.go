package danger

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil"
)

// A Trend tells whether a value changes for the worse. It is given two values that differ, as text, since CloudFormation
// and Kubernetes take numbers and flags in quotes too. A value that is not set is "". One that is masked or known only after
// apply is no number and no flag, so nothing is claimed of it.
type Trend func(before, after string) bool

func textOf(value, fallback any) string {
	if value == nil {
		value = cmp.Or[any](fallback, "")
	}
	return fmt.Sprint(value)
}

// Unlimited is the Default of a limit that does not apply unless it is set.
const Unlimited = "+Inf"

// Differs takes any change for the worse.
func Differs(_, _ string) bool { return true }

// Changes is for a value that was set, and changes or goes.
func Changes(before, _ string) bool { return before != "" }

// Goes is for a value that is no longer set.
func Goes(_, after string) bool { return after == "" }

// TurnsOff is for a flag, or a status such as Enabled.
func TurnsOff(before, after string) bool { return Descends("true|enabled|active")(before, after) }

// TurnsOn is for a status that was set to Disabled.
func TurnsOn(before, after string) bool { return Changes(before, after) && TurnsOff(after, before) }

// Becomes is for a value that comes to match the pattern as a whole, in any case.
func Becomes(value Pattern) Trend {
	return func(before, after string) bool { return !value.isWhole(before) && value.isWhole(after) }
}

// Descends is for a value that moves down a scale, given from its best value on. Any value that is not on it is the worst.
func Descends(scale ...Pattern) Trend {
	level := func(text string) int {
		return slices.IndexFunc(append(slices.Clone(scale), `(?s).*`), func(p Pattern) bool { return p.isWhole(text) })
	}
	return func(before, after string) bool {
		return level(after) > level(before) && after != moduleutil.Masked && !strings.Contains(after, strings.TrimSuffix(moduleutil.UnknownText, ")"))
	}
}

func (p Pattern) isWhole(text string) bool { return (`(?i)^(` + p + `)$`).Matches(text) }

// Falls is for a number, a quantity such as 512Mi, or a percentage.
func Falls(before, after string) bool {
	from, to := amountOf(before, quantityUnits), amountOf(after, quantityUnits)
	// Without the total, a share and a count compare only at their ends.
	if strings.HasSuffix(before, "%") != strings.HasSuffix(after, "%") {
		return to == 0 && from > 0 || before == "100%" && to >= 0
	}
	return to < from
}

// Rises is the opposite of [Falls].
func Rises(before, after string) bool { return Falls(after, before) }

// FallsToZero is for a count.
func FallsToZero(before, after string) bool { return after == "0" && Changes(before, after) }

// Shortens is for a duration such as 30d.
func Shortens(before, after string) bool {
	return amountOf(after, durationUnits) < amountOf(before, durationUnits)
}

var (
	quantityUnits = map[string]float64{
		"": 1, "%": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40,
	}
	durationUnits = map[string]float64{"s": 1. / 3600, "m": 1. / 60, "h": 1, "d": 24, "w": 7 * 24, "y": 365 * 24}
)

// amountOf returns NaN for a text that is no amount, so that every comparison with it fails.
func amountOf(text string, units map[string]float64) float64 {
	if text == Unlimited {
		return math.Inf(1)
	}
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	if err != nil || units[unit] == 0 {
		return math.NaN()
	}
	return number * units[unit]
}

// MovesMajor is for a version whose major part is the first group that the pattern matches.
func MovesMajor(version Pattern) Trend {
	return func(before, after string) bool {
		from, to := version.Regexp().FindStringSubmatch(before), version.Regexp().FindStringSubmatch(after)
		return from != nil && to != nil && from[1] != to[1]
	}
}
