package moduleutil

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/playbook"
)

// interruptGrace is how long an interrupted module may take to leave things in order.
const interruptGrace = 30 * time.Second

// Main runs the module that Ansible asked for and exits: with status 0 after a success and 1 after
// a failure, as exit_json and fail_json do.
//
// The first argument is the args file, or "-" for stdin. With --describe instead, Main prints the
// modules' [Description] list as JSON.
func Main(modules ...Module) {
	streams := claimStreams()
	var result any
	status := 0
	if len(os.Args) == 2 && os.Args[1] == "--describe" {
		result = describe(modules)
	} else {
		task := &Task{}
		value, err := invoke(watchForInterrupt(streams.result), task, modules)
		if err != nil {
			status = 1
			if noise := streams.noise(); noise != "" {
				task.Return("module_stderr", noise)
			}
		}
		result = task.report(value, err)
		task.files.Close()
	}
	data, err := plain.Marshal(result)
	if err == nil {
		_, err = fmt.Fprintf(streams.result, "%s\n", data)
	}
	if err != nil {
		status = 1
	}
	os.Exit(status)
}

func invoke(ctx context.Context, task *Task, modules []Module) (any, error) {
	if len(os.Args) < 2 {
		return nil, errors.New("this is an Ansible module: give it the path of a JSON args file, or - for stdin")
	}
	call, err := readInvocation(os.Args[1])
	if err != nil {
		return nil, err
	}
	module, err := choose(modules, call.Module, os.Args[0])
	if err != nil {
		return nil, err
	}
	if err := call.prepareProcess(); err != nil {
		return nil, err
	}
	task.Module, task.CheckMode, task.Diff = module.Name, call.CheckMode, call.Diff
	isRealRun = !call.CheckMode
	task.NoLog, task.Verbosity = call.NoLog, call.Verbosity
	task.progress.path, task.progress.started = call.ProgressFile, time.Now()
	task.join(call.Run)
	if call.Timeout != nil {
		ctx = call.Timeout.interrupt(ctx)
	}
	return supervise(ctx, task, func() (any, error) { return module.run(ctx, task, call.options) })
}

// join gives the task what the rest of the run knows.
func (t *Task) join(run playbook.Run) {
	t.masks.Learn(run.Secrets)
	for _, file := range run.Files {
		file.Path, _ = filepath.Abs(ExpandPath(file.Path))
		t.files.Files = append(t.files.Files, file)
	}
	t.part.Begin(run, playbook.Task{Module: t.Module, CheckMode: t.CheckMode, NoLog: t.NoLog, Masks: &t.masks, Files: &t.files})
}

// supervise returns what run returns, or else an error if it panics or outstays an interrupt.
func supervise(ctx context.Context, task *Task, run func() (any, error)) (any, error) {
	type outcome struct {
		value any
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				task.Return("exception", string(debug.Stack()))
				done <- outcome{err: fmt.Errorf("the module crashed, which is a bug in it: %v", cause)}
			}
		}()
		value, err := run()
		done <- outcome{value, err}
	}()

	var end outcome
	select {
	case end = <-done:
	case <-ctx.Done():
		select {
		case end = <-done:
		case <-time.After(interruptGrace):
			end.err = fmt.Errorf("the module did not finish within %s; run the task again to see where things stand", interruptGrace)
		}
	}
	if cause := context.Cause(ctx); end.err != nil && cause != nil && !errors.Is(end.err, cause) {
		end.err = fmt.Errorf("%w: %w", cause, end.err)
	}
	return end.value, end.err
}
