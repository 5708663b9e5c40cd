package charts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/util/tree"
)

// CheckNumbers fails if a number that has lost digits ends up inside a string, as the tag 1.10 does in the
// image web:1.1. It renders the chart with a recognisable number in place of each, and searches the output for
// those.
func CheckNumbers(ctx context.Context, in Input, actual *Rendering) error {
	const firstTelltale = 739_100 // Templates print a number under a million digit by digit.
	misread := in.Misread
	if len(misread) == 0 {
		return nil
	}
	other, err := in.try(ctx, probe{editValue: func(key string, scalar any) any {
		if i := slices.IndexFunc(misread, func(m values.Misread) bool { return m.Key == key && scalar == m.Number }); i >= 0 {
			return float64(firstTelltale + i)
		}
		return scalar
	}})
	if other == nil {
		return err
	}
	differences := Diff(actual.withHooks(), other.withHooks())
	for i, number := range misread {
		var places []string
		for id, difference := range differences {
			tree.Edit(difference.Other, func(text string) string {
				if isSecretData(id) {
					text = decoded(text)
				}
				if strings.Contains(text, strconv.Itoa(firstTelltale+i)) {
					places = append(places, id.Path+" of "+id.Object)
				}
				return text
			})
		}
		if places != nil {
			return fmt.Errorf("%s: Helm reads this as a number, which does not print as it is written, and the chart puts it in the text at %s. Quote it",
				number.Where, slices.Min(places))
		}
	}
	return nil
}
