package drain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/moduleutil"
)

// Options holds the options of the k8s_drain module.
type Options struct {
	// The node's name.
	Name string `option:"required" validate:"min=1"`
	// `cordon` marks the node unschedulable, `drain` also evicts its pods, and `uncordon` marks it schedulable.
	State string `default:"drain" choices:"cordon,drain,uncordon"`
	// Label selectors. Only the pods that match all of them are evicted.
	PodSelectors []string `aliases:"label_selectors" option:"unordered"`
	// Which pods may be evicted, and how.
	DeleteOptions DeleteOptions
	access.Connection
}

// DeleteOptions holds the keys of the option delete_options.
type DeleteOptions struct {
	// Whether to evict pods that have no controller, and that nothing will make again. Otherwise one fails the task.
	Force bool `default:"false"`
	// Whether to go on and leave the pods of DaemonSets. Otherwise one fails the task.
	IgnoreDaemonSets bool `name:"ignore_daemonsets" default:"false"`
	// Whether to evict pods that have an `emptyDir` volume, whose data is lost. Otherwise one fails the task.
	DeleteEmptyDirData bool `name:"delete_emptydir_data" default:"false"`
	// Whether to delete the pods and not evict them, which passes over their disruption budgets.
	DisableEviction bool `default:"false"`
	// Seconds that each pod may take to stop, in place of its own grace period. With 0 it is removed at once.
	TerminateGracePeriod *int64 `validate:"omitnil,min=0"`
	// Seconds to wait until the pods are evicted and gone; 0 has no limit. If omitted, the task waits up to five minutes for
	// their disruption budgets, and not for them to stop.
	WaitTimeout *int `validate:"omitnil,min=0" option:"pacing"`
	// Has no effect. Polling starts fast and backs off.
	WaitSleep int `default:"5" option:"pacing"`
}

func (o Options) selector() (labels.Selector, error) {
	if err := cmp.Or(moduleutil.RequireKnown("name", o.Name), moduleutil.RequireKnown("pod_selectors", o.PodSelectors)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(o.PodSelectors, func(selector string) bool { return strings.TrimSpace(selector) == "" }) {
		return nil, errors.New("one of pod_selectors is empty, and would match every pod")
	}
	selector, err := labels.Parse(strings.Join(o.PodSelectors, ","))
	if err != nil {
		return nil, fmt.Errorf("cannot read pod_selectors: %w", err)
	}
	return selector, nil
}

func (d DeleteOptions) timeout() time.Duration {
	const forBudgets, endless = 5 * time.Minute, 100 * 365 * 24 * time.Hour
	if d.WaitTimeout == nil {
		return forBudgets
	}
	return cmp.Or(time.Duration(*d.WaitTimeout)*time.Second, endless)
}

// object returns the fields of the API's DeleteOptions.
func (d DeleteOptions) object() kube.Object {
	if d.TerminateGracePeriod == nil {
		return nil
	}
	return kube.Object{"gracePeriodSeconds": *d.TerminateGracePeriod}
}
