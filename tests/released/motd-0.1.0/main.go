// Command motd is the example of docs/writing-a-module.md as release 0.1.0 showed it. Never edit it.
package main

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"gantry.deploy/moduleutil"
)

type options struct {
	// The file to write.
	Path string `option:"required,path"`
	// What it should say.
	Text string `default:"Welcome"`
}

func motd(_ context.Context, task *moduleutil.Task, o options) (any, error) {
	live, err := os.ReadFile(o.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	plan := moduleutil.Plan{Target: o.Path, Content: o.Text, Live: live}
	if fields := moduleutil.Compare("text", string(live), o.Text); len(fields) > 0 {
		plan.Changes = []moduleutil.Change{{Action: moduleutil.Modify, Kind: "File", Name: o.Path, Fields: fields}}
	}
	if apply, err := task.Review(plan); !apply {
		return nil, err
	}
	if err := os.WriteFile(o.Path, []byte(o.Text), 0o644); err != nil {
		return nil, err
	}
	task.MarkChanged()
	return nil, nil
}

func main() { moduleutil.Main(moduleutil.Define(moduleutil.Info{Name: "motd"}, motd)) }
