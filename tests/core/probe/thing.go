package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gantry.deploy/moduleutil"
)

type thingOptions struct {
	// Store is the folder that stands for an account.
	Store    string `option:"path"`
	Region   string `default:"north"`
	Name     string
	Values   map[string]any
	Count    int
	Zones    []string `option:"unordered"`
	Password string   `option:"secret"`
	Absent   bool
	// Always makes each run a change, as running a job is.
	Always bool
	// Restores says that the values are those which the thing had after that many writes.
	Restores int
	Timeout  time.Duration `option:"pacing"`
	// Source is a file whose text becomes the value "file".
	Source string `option:"path"`
	// Hurdle is a file that makes the write fail once.
	Hurdle string `option:"path"`
	// Starts is a file that gets a line each time that the module starts: whether it checks, and its process.
	Starts string `option:"path"`
	// Until is a file whose appearance the write waits for.
	Until string `option:"path"`
}

// A thing is a file of values, with an ID that only its creation can tell.
type thing struct {
	ID       string         `json:"id,omitempty"`
	Values   map[string]any `json:"values"`
	Password string         `json:"password,omitempty"`
	Writes   int            `json:"writes"`
	Stamp    string         `json:"stamp,omitempty"`
}

var things = moduleutil.Store[thing]{Kind: "thing"}

// A thingResource is the smallest resource that takes a full part in a playbook's plan. It is its own site.
type thingResource struct {
	thingOptions
	task *moduleutil.Task
}

func deployThing(ctx context.Context, task *moduleutil.Task, o thingOptions) (thing, error) {
	if o.Source != "" {
		text, err := os.ReadFile(o.Source)
		if err != nil {
			return thing{}, err
		}
		o.Values = map[string]any{"file": string(text)}
	}
	if log, err := os.OpenFile(o.Starts, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666); err == nil {
		_, _ = fmt.Fprintln(log, task.CheckMode, os.Getpid())
		_ = log.Close()
	}
	r := thingResource{o, task}
	outcome, err := moduleutil.Converge(ctx, task, r, r)
	shown := outcome.Shown()
	if moduleutil.HasPlaceholder(shown.ID) && !task.ShowsUnknowns() {
		shown.ID = ""
	}
	return shown, err
}

type undoOptions struct {
	Store  string `option:"path"`
	Region string `default:"north"`
	// Hurdle is as in the task's options.
	Hurdle string `option:"path"`
}

// undoThing gives a thing its earlier values, or removes a new one.
func undoThing(ctx context.Context, task *moduleutil.Task, o undoOptions, order moduleutil.Undo[string]) error {
	var earlier thing
	isKept, err := order.Value("thing", &earlier)
	switch {
	case err != nil:
	case !isKept:
		task.Unrestoredf("Thing %s had a password.", order.Target.Name)
	default:
		_, err = deployThing(ctx, task, thingOptions{
			Store: o.Store, Region: o.Region, Hurdle: o.Hurdle, Name: order.Target.Name, Values: earlier.Values, Password: earlier.Password,
			Absent: order.Facts == "",
		})
	}
	return err
}

func (r thingResource) Place() moduleutil.Target {
	return moduleutil.Target{Account: "1234", Region: r.Region}
}

func (r thingResource) Identify(context.Context) (moduleutil.Target, error) { return r.Place(), nil }

func (r thingResource) path() string { return filepath.Join(r.Store, r.Region+"-"+r.Name) }

func (r thingResource) Read(ctx context.Context) (thing, error) {
	found, err := things.Find(ctx, r.task, r, r.Name, func(context.Context) (live *thing, err error) {
		data, err := os.ReadFile(r.path())
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		err = errors.Join(err, json.Unmarshal(data, &live))
		return live, err
	})
	return *cmp.Or(found, &thing{}), err
}

func revision(writes int) string {
	if writes == 0 {
		return ""
	}
	return fmt.Sprint("write ", writes)
}

func (r thingResource) Plan(found thing) (moduleutil.Plan, thing, error) {
	next := found
	next.Values, next.Password = r.Values, r.Password
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: "Thing", Name: r.Name, Fields: moduleutil.Compare("", found, next)}
	if found.ID == "" {
		change.Action = moduleutil.Add
	}
	plan := moduleutil.Plan{
		Target:   moduleutil.Target{Kind: "thing", Name: r.Name},
		Version:  moduleutil.Version{ID: found.ID, Revision: revision(found.Writes), Stamp: found.Stamp},
		Repeats:  found.ID != "" && len(change.Fields) == 0,
		Restores: revision(r.Restores),
	}
	if r.Absent {
		next, change.Action, change.Fields, plan.Repeats = thing{}, moduleutil.Remove, nil, found.ID == ""
	}
	if !plan.Repeats || r.Always {
		plan.Changes = []moduleutil.Change{change}
	}
	if found.Password != "" {
		plan.Origin = &moduleutil.Origin{Facts: found.ID, Values: map[string]any{"thing": moduleutil.Sensitive{Value: found}}}
	} else {
		plan.Origin = &moduleutil.Origin{Facts: found.ID, Values: map[string]any{"thing": found}}
	}
	next.Writes++
	return plan, next, nil
}

func (r thingResource) Write(ctx context.Context, found, next thing) (thing, error) {
	if r.Until != "" {
		if err := wait(ctx, r.task, options{Until: r.Until}); err != nil {
			return found, err
		}
	}
	if os.Remove(r.Hurdle) == nil {
		return found, errors.New("stumbled")
	}
	r.task.MarkChanged()
	if r.Absent {
		return next, os.Remove(r.path())
	}
	next.ID, next.Stamp = cmp.Or(next.ID, rand.Text()), r.task.Stamp()
	r.task.Leave(moduleutil.Version{ID: next.ID, Revision: revision(next.Writes)})
	data, _ := json.Marshal(next)
	return next, os.WriteFile(r.path(), data, 0o600)
}

func (r thingResource) Predict(forecast *moduleutil.Forecast, _, next thing) thing {
	if next.ID == "" && !r.Absent {
		next.ID = forecast.Unknown("ID")
	}
	things.Put(forecast, r.Name, &next)
	return next
}

func (r thingResource) Outputs(state thing) map[string]string {
	return map[string]string{"ID": state.ID}
}
