package releases

import (
	"context"
	"fmt"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/values"
)

// Reuse says what an upgrade keeps of the values that the release has. Marks store its text.
type Reuse string

// The ways to treat earlier values, as the helm program's flags do.
const (
	ResetValues Reuse = "reset"
	// ReuseValues keeps the earlier chart's defaults too.
	ReuseValues          Reuse = "reuse"
	ResetThenReuseValues Reuse = "reset-then-reuse"
	// ReuseIfNoneGiven is what helm does without a flag.
	ReuseIfNoneGiven Reuse = "if-none-given"
)

// digest tells apart what JSON does not: templates print 1000000 from a file as 1e+06.
func (reuse Reuse) digest(given map[string]any) string {
	return charts.Hash([]any{reuse, given, fmt.Sprint(given)})
}

func (d *deployment) reuseValues(ctx context.Context) error {
	if d.Reuse == ResetValues || d.Reuse == ReuseIfNoneGiven && len(d.Values) > 0 {
		return nil
	}
	base := d.last
	if deployed := d.history.newest(release.StatusDeployed); deployed != 0 {
		var err error
		if base, err = d.earlier(ctx, deployed); err != nil {
			return err
		}
	}
	d.input.Values = chartutil.CoalesceTables(values.Clone(d.Values), base.templateValues())
	if d.Reuse != ReuseValues {
		return nil
	}
	var err error
	d.input.Defaults, err = chartutil.CoalesceValues(base.chart(), base.templateValues())
	return err
}
