package moduleutil_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gantry.deploy/moduleutil"
)

// A whole module, with check mode, --diff, deny, expect_plan and a place in the playbook's plan.
func Example() {
	type options struct {
		Path string `option:"required,path"`
		Text string `default:"Welcome"`
	}
	type result struct {
		Bytes int `json:"bytes"`
	}
	motd := func(ctx context.Context, task *moduleutil.Task, o options) (result, error) {
		live, err := os.ReadFile(o.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return result{}, err
		}
		plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "file", Name: o.Path}}
		if fields := moduleutil.Compare("text", string(live), o.Text); len(fields) > 0 {
			plan.Changes = []moduleutil.Change{{Action: moduleutil.Modify, Kind: "File", Name: o.Path, Fields: fields}}
		}
		_, err = task.Apply(ctx, plan, func(context.Context) error {
			task.MarkChanged()
			return os.WriteFile(o.Path, []byte(o.Text), 0o644)
		})
		return result{len(o.Text)}, err
	}
	moduleutil.Main(moduleutil.Define(moduleutil.Info{Name: "motd"}, motd))
}

func ExamplePartial_Over() {
	type breaker struct{ Enable, Rollback bool }
	type options struct{ Breaker moduleutil.Partial[breaker] }

	o, _ := moduleutil.Parse[options](&moduleutil.Task{}, map[string]any{"breaker": "rollback=yes"})
	fmt.Printf("%+v\n", *o.Breaker.Over(&breaker{Enable: true}))
	// Output: {Enable:true Rollback:true}
}

func ExampleCompare() {
	before := map[string]any{"containers": []any{map[string]any{"name": "web", "image": "web:1"}}}
	after := map[string]any{"containers": []any{map[string]any{"name": "web", "image": "web:2"}}}
	fmt.Println(moduleutil.Compare("spec", before, after))
	// Output: [{spec.containers[web].image web:1 web:2}]
}
