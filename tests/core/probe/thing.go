package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"gantry.deploy/moduleutil"
)

type thingOptions struct {
	// Store is the folder that stands for an account.
	Store    string `option:"path"`
	Region   string `default:"north"`
	Name     string
	Values   map[string]any
	Password string `option:"secret"`
	// Always makes each run a change, as running a job is.
	Always bool
	// Hurdle is a file that makes the write fail once.
	Hurdle string `option:"path"`
}

// A thing is a file of values, with an ID that only its creation can tell.
type thing struct {
	ID       string         `json:"id,omitempty"`
	Values   map[string]any `json:"values"`
	Password string         `json:"password,omitempty"`
	Writes   int            `json:"writes"`
}

// deployThing is the smallest module that takes a full part in a playbook's plan.
func deployThing(ctx context.Context, task *moduleutil.Task, o thingOptions) (thing, error) {
	path := filepath.Join(o.Store, o.Region+"-"+o.Name)
	var live thing
	if !task.Recall(path, &live) {
		if data, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			if err := errors.Join(err, json.Unmarshal(data, &live)); err != nil {
				return live, err
			}
		}
	}
	next := thing{ID: live.ID, Values: o.Values, Password: o.Password, Writes: live.Writes}
	change := moduleutil.Change{Action: moduleutil.Modify, Kind: "Thing", Name: o.Name, Fields: moduleutil.Compare("", live, next)}
	if live.ID == "" {
		change.Action = moduleutil.Add
	}
	plan := moduleutil.Plan{Target: moduleutil.Target{Account: "1234", Region: o.Region, Kind: "thing", Name: o.Name}}
	if live.ID == "" || o.Always || len(change.Fields) > 0 {
		plan.Changes = []moduleutil.Change{change}
	}
	_, err := task.Apply(ctx, plan, func(context.Context) error {
		if os.Remove(o.Hurdle) == nil {
			return errors.New("stumbled")
		}
		if next.Writes++; next.ID == "" {
			next.ID = rand.Text()
		}
		task.MarkChanged()
		data, _ := json.Marshal(next)
		return os.WriteFile(path, data, 0o600)
	})
	if err != nil {
		return live, err
	}
	if next.ID == "" {
		next.ID = task.Unknown("ID")
	}
	task.Produce("ID", next.ID)
	task.Remember(path, next)
	if task.HoldsUnknown(next.ID) && !task.ShowsUnknowns() {
		next.ID = ""
	}
	return next, nil
}
