package releases

import (
	"context"
	"fmt"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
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
	return sdk.Hash([]any{reuse, given, fmt.Sprint(given)})
}

func (d *deployment) reuseValues(ctx context.Context) error {
	if d.spec.Reuse == ResetValues || d.spec.Reuse == ReuseIfNoneGiven && len(d.spec.Values) > 0 {
		return nil
	}
	base := d.last
	if deployed, found := d.history.Newest(storage.Deployed); found {
		var err error
		if base, err = d.store.Load(ctx, deployed); err != nil {
			return err
		}
	}
	d.input.Values = sdk.Coalesce(values.Clone(d.spec.Values), base.TemplateValues())
	if d.spec.Reuse != ReuseValues {
		return nil
	}
	var err error
	d.input.Defaults, err = base.LoadChart().Coalesce(base.TemplateValues())
	return err
}
