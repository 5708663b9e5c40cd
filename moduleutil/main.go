package moduleutil

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/link"
	"gantry.deploy/moduleutil/internal/resident"
)

// interruptGrace is how long an interrupted module may take to leave things in order.
const interruptGrace = 30 * time.Second

// Main runs the module that Ansible asked for and exits: with status 0 after a success and 1 after
// a failure, as exit_json and fail_json do.
//
// The first argument is the args file, or "-" for stdin. With --describe instead, Main prints the
// modules' [Description] list as JSON. The collection's launcher may have the process run further tasks, one at a time,
// so a module keeps nothing of its task in a package's variables.
func Main(modules ...Module) {
	streams := claimStreams()
	if slices.Equal(os.Args[1:], []string{"--describe"}) {
		exit(json.NewEncoder(streams.result).Encode(describe(modules)))
	}
	ctx, hangUp := watchForInterrupt(streams.result)
	p := process{modules: modules, streams: streams, hangUp: hangUp}
	if slices.Equal(os.Args[1:], []string{resident.Flag}) {
		exit(p.reside(ctx))
	}
	call, err := readInvocation(os.Args[1:])
	if err == nil && call.Resume != "" {
		err = link.Resume(ctx, call.Resume, call.Answer, streams.result)
		if err == nil {
			exit(nil)
		}
	}
	task, result, err := p.perform(ctx, call, err)
	exit(errors.Join(err, task.deliver(result, streams.result)))
}

// A process is what the tasks of one start of a binary have in common.
type process struct {
	modules []Module
	streams streams
	// hangUp interrupts the process, for a launcher that has left.
	hangUp func()
	// conversation is nil unless the process is a resident.
	conversation *conversation
}

// perform runs a task, unless it has failed already. It returns the task's result, and its failure if it has one.
func (p process) perform(ctx context.Context, call invocation, failure error) (*Task, map[string]any, error) {
	ctx, end := context.WithCancel(ctx)
	task, noise := &Task{}, p.streams.collectNoise()
	var value any
	if failure == nil {
		value, failure = p.invoke(ctx, task, call)
	}
	end()
	if failure != nil {
		if text := noise(); text != "" {
			task.Return("module_stderr", text)
		}
	}
	result := task.report(value, failure)
	task.files.Close()
	if task.endWriting != nil {
		task.endWriting()
	}
	return task, result, failure
}

func exit(failure error) {
	if failure != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func (p process) invoke(ctx context.Context, task *Task, call invocation) (any, error) {
	if err := task.connect(ctx, call.Briefing, p); err != nil {
		return nil, err
	}
	module, err := choose(p.modules, call.Module, os.Args[0])
	if err != nil {
		return nil, err
	}
	if err := call.prepareProcess(); err != nil {
		return nil, err
	}
	task.Module, task.CheckMode, task.Diff = module.Name, call.CheckMode || task.link.MustOnlyCheck, call.Diff
	isRealRun = !task.CheckMode
	task.NoLog, task.Verbosity, task.searchPath = call.NoLog, call.Verbosity, call.SearchPath
	task.progress.path, task.progress.hearer, task.progress.started = call.ProgressFile, p.conversation, time.Now()
	if call.Timeout != nil {
		ctx = call.Timeout.interrupt(ctx)
	}
	if task.link.PlanID != "" && task.link.Socket != "" && !task.CheckMode {
		var interrupt context.CancelCauseFunc
		ctx, interrupt = context.WithCancelCause(ctx)
		go link.OnGateEnd(ctx, task.link.Socket, func() { interrupt(errors.New("interrupted, since the run's gate has ended")) })
	}
	task.link.Interrupted = ctx.Err
	return supervise(ctx, task, func() (any, error) {
		value, err := module.run(ctx, task, call.options)
		for task.link.MustReread() {
			value, err = module.run(ctx, task, call.options)
		}
		return value, err
	})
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
