package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/moduleutil"
)

// ExecOptions are the options of the k8s_exec module.
type ExecOptions struct {
	// The pod's namespace.
	Namespace string `option:"required"`
	// The pod's name.
	Pod string `option:"required"`
	// The container to run the command in; the pod's first if omitted.
	Container string
	// The program and its arguments. Quotes and backslashes group them as in a shell, but no shell runs them: for a pipe or a
	// variable, give `sh -c '...'`.
	Command string `option:"required"`
	access.Connection
}

// Ran is the result of the k8s_exec module.
type Ran struct {
	// What the command printed.
	Stdout string `json:"stdout"`
	// The same as a list of lines.
	StdoutLines []string `json:"stdout_lines"`
	// What it printed as errors.
	Stderr string `json:"stderr"`
	// The same as a list of lines.
	StderrLines []string `json:"stderr_lines"`
	// Its exit code, or -1 if it did not start or its end was not seen.
	RC int `json:"rc"`
	// The same as `rc`.
	ReturnCode int `json:"return_code"`
}

const noExitCode = -1

func ranWith(stdout, stderr string, code int) Ran {
	return Ran{Stdout: stdout, StdoutLines: linesOf(stdout), Stderr: stderr, StderrLines: linesOf(stderr), RC: code, ReturnCode: code}
}

// Exec runs a task's command, unless the task is in check mode.
func Exec(ctx context.Context, task *moduleutil.Task, o ExecOptions) (Ran, error) {
	notRun := ranWith("", "", noExitCode)
	words, err := split(moduleutil.StandIns{}.Insert(o.Command))
	if err != nil {
		return notRun, fmt.Errorf("invalid option command: %w", err)
	}
	client, err := o.Connect(task)
	if err != nil {
		return notRun, err
	}
	outcome, err := moduleutil.Converge(ctx, task, client.Connection, execution{o, client, words})
	switch found := outcome.Found; {
	case outcome.Applied:
		return outcome.After.ran, err
	case err != nil:
		return notRun, err
	case outcome.Predicted && found.obstacle != nil:
		return notRun, found.obstacle
	case task.ShowsUnknowns():
		task.MarkResultUnknown()
	case task.CheckMode: // As for Ansible's module command, failed_when is then not asked.
		task.Return("skipped", true)
	}
	return ranWith("", "", 0), nil
}

// An execution is the [moduleutil.Resource] of a k8s_exec task.
type execution struct {
	ExecOptions
	client *kube.Client
	words  []string
}

// A run is the state of an execution.
type run struct {
	container string
	// obstacle says why the command cannot start. That is no failure if an earlier apply has finished it.
	obstacle error
	ran      Ran
}

func (e execution) Read(ctx context.Context) (run, error) {
	pod, err := Find(ctx, e.client, e.Namespace, e.Pod)
	found := run{container: e.Container, ran: ranWith("", "", noExitCode)}
	if apierrors.IsForbidden(err) { // One may be allowed to exec and not to read.
		return found, nil
	}
	found.container = cmp.Or(e.Container, cmp.Or(pod.Containers()...))
	if !pod.MayChange {
		found.obstacle = pod.CheckRunning(found.container)
	}
	if !e.client.Task().MayHaveEntry(e.target()) {
		return found, cmp.Or(err, found.obstacle)
	}
	return found, err
}

func (e execution) target() moduleutil.Target {
	return moduleutil.Target{Kind: "pod", Name: e.Pod, Namespace: e.Namespace}
}

func (e execution) Plan(found run) (moduleutil.Plan, struct{}, error) {
	return moduleutil.Plan{
		Target: e.target(),
		Changes: []moduleutil.Change{{
			Action: moduleutil.Add, Kind: "Command", Name: e.Pod, Runs: true,
			Fields: []moduleutil.Field{ContainerField(e.Container, found.container), {Path: "command", After: e.Command}},
		}},
		Repeats: true, Assess: assess,
	}, struct{}{}, nil
}

func assess(_ moduleutil.Target, report *moduleutil.Report) {
	for i, change := range report.Changes {
		command := fmt.Sprint(change.Fields[len(change.Fields)-1].After)
		report.Changes[i].Dangers = []moduleutil.Danger{{Risk: moduleutil.Unverified, Reason: "it is not previewed, and may do all that its pod can", Detail: command}}
	}
}

func (e execution) Write(ctx context.Context, found run, _ struct{}) (run, error) {
	if found.obstacle != nil {
		return found, found.obstacle
	}
	task := e.client.Task()
	var stdout, stderr Output
	code, err := e.client.Connection.Exec(ctx, kube.Command{
		Operation: "exec", Namespace: e.Namespace, Pod: e.Pod, Container: found.container, Words: e.words, Stdout: &stdout, Stderr: &stderr,
	})
	if errors.Is(err, kube.ErrNotStarted) {
		return found, fmt.Errorf("in the pod %s, %w", e.Pod, err)
	}
	task.MarkChanged()
	if err != nil {
		found.ran = ranWith(stdout.end(), stderr.end(), noExitCode)
		return found, fmt.Errorf("the command in the pod %s gave no exit code. It may have run, or still be running, and was not tried again: %w", e.Pod, err)
	}
	found.ran = ranWith(stdout.String(), stderr.String(), code)
	if code != 0 {
		return found, fmt.Errorf("the command in the pod %s ended with exit code %d. If that is no failure, say so with failed_when", e.Pod, code)
	}
	return found, nil
}

func (e execution) Predict(forecast *moduleutil.Forecast, found run, _ struct{}) run {
	PredictWrite(forecast, e.Namespace, "/")
	return found
}

func (execution) Outputs(run) map[string]string { return nil }
