// Command motd is the example of docs/writing-a-module.md as release 0.3.0 showed it. Never edit it.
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

// planned holds the texts that earlier tasks of a check run would have written, by path.
var planned = moduleutil.Store[string]{Kind: "motd"}

// A motd is a resource whose state is a text, or nil if there is no file. Its change is the new text.
type motd struct {
	options
	task *moduleutil.Task
}

func (m motd) Read(ctx context.Context) (*string, error) {
	return planned.Find(ctx, m.task, nil, m.Path, func(context.Context) (*string, error) {
		data, err := os.ReadFile(m.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return new(string(data)), err
	})
}

func (m motd) Plan(found *string) (moduleutil.Plan, string, error) {
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "file", Name: m.Path}}
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: "File", Name: m.Path}
	if found == nil {
		change.Action = moduleutil.Add
	}
	if change.Fields = moduleutil.Compare("text", found, m.Text); len(change.Fields) > 0 {
		plan.Changes = []moduleutil.Change{change}
	}
	return plan, m.Text, nil
}

func (m motd) Write(_ context.Context, _ *string, text string) (*string, error) {
	m.task.MarkChanged()
	return &text, os.WriteFile(m.Path, []byte(text), 0o644)
}

func (m motd) Predict(forecast *moduleutil.Forecast, _ *string, text string) *string {
	planned.Put(forecast, m.Path, &text)
	return &text
}

func (motd) Outputs(*string) map[string]string { return nil }

func run(ctx context.Context, task *moduleutil.Task, o options) (any, error) {
	outcome, err := moduleutil.Converge(ctx, task, nil, motd{o, task})
	return map[string]any{"text": outcome.Shown()}, err
}

func main() { moduleutil.Main(moduleutil.Define(moduleutil.Info{Name: "motd"}, run)) }
