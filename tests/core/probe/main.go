// Command probe is a module that reports how it was run, for the tests of moduleutil and the launcher.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"gantry.deploy/moduleutil"
)

// Typed has an option of each of Ansible's types.
type Typed struct {
	Str     *string        `json:"str"`
	Int     *int64         `json:"int"`
	Float   *float64       `json:"float"`
	Bool    *bool          `json:"bool"`
	Path    *string        `json:"path" option:"path"`
	JSON    *string        `json:"json" option:"json"`
	Choice  *string        `json:"choice" choices:"yes,no,1,auto"`
	List    []any          `json:"list"`
	Strings []string       `json:"strings"`
	Ints    []int64        `json:"ints"`
	Dict    map[string]any `json:"dict"`
}

type options struct {
	Typed
	// Each holds arguments to convert one by one, which saves a process for each.
	Each       []map[string]any
	Region     string `aliases:"aws_region"`
	SecretKey  string `option:"secret" env:"AWS_SECRET_ACCESS_KEY"`
	Kubeconfig string
	Old        string `deprecated:"Use str."`
	Do         string `choices:"die,fail,litter,panic,print,wait"`
	// Until is a file whose appearance ends the wait.
	Until string
}

type result struct {
	Typed
	Each        []any  `json:"each"`
	Module      string `json:"module"`
	CheckMode   bool   `json:"check_mode"`
	Region      string `json:"region"`
	SecretKey   string `json:"secret_key"`
	Kubeconfig  string `json:"kubeconfig"`
	Environment string `json:"environment"`
	Folder      string `json:"folder"`
	Program     string `json:"program"`
	ArgsFile    string `json:"args_file"`
	UID         int    `json:"uid"`
	PID         int    `json:"pid"`
}

func probe(ctx context.Context, task *moduleutil.Task, o options) (result, error) {
	r := result{
		Typed: o.Typed, Module: task.Module, CheckMode: task.CheckMode, Region: o.Region, SecretKey: o.SecretKey,
		Environment: os.Getenv("PROBE"), ArgsFile: os.Args[1], UID: os.Getuid(), PID: os.Getpid(),
	}
	r.Folder, _ = os.Getwd()
	r.Program, _ = os.Executable()
	kubeconfig, _ := os.ReadFile(o.Kubeconfig)
	r.Kubeconfig = string(kubeconfig)
	for _, args := range o.Each {
		if typed, err := moduleutil.Parse[Typed](task, args); err != nil {
			r.Each = append(r.Each, nil)
		} else {
			r.Each = append(r.Each, typed)
		}
	}

	switch o.Do {
	case "die":
		return r, syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "litter":
		fmt.Println("left by", o.SecretKey)
		return r, errors.Join(os.Setenv("PROBE", "litter"), os.Chdir("/"))
	case "panic":
		task.MarkChanged()
		panic("cannot handle " + o.SecretKey)
	case "print", "fail":
		fmt.Println(`{"noise": true}`)
		child := exec.Command("echo", "a child says", o.SecretKey)
		child.Stdout = os.Stderr
		if err := child.Run(); err != nil || o.Do == "print" {
			return r, err
		}
		return r, fmt.Errorf("refused %s", o.SecretKey)
	case "wait":
		return r, wait(ctx, task, o)
	}
	return r, nil
}

func wait(ctx context.Context, task *moduleutil.Task, o options) error {
	task.Progressf("waiting with %s", o.SecretKey)
	if err := os.WriteFile(filepath.Join(filepath.Dir(o.Until), "pid"), fmt.Append(nil, os.Getpid()), 0o644); err != nil {
		return err
	}
	for {
		if _, err := os.Stat(o.Until); err == nil {
			task.Progressf("done")
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func main() {
	moduleutil.Main(
		moduleutil.Define(moduleutil.Info{Name: "ecs_service"}, probe),
		moduleutil.Define(moduleutil.Info{Name: "cfn_stack"}, probe),
		moduleutil.Define(moduleutil.Info{Name: "helm"}, probe),
		moduleutil.Undoable(moduleutil.Define(moduleutil.Info{Name: "ecs_cluster"}, deployThing), undoThing),
	)
}
