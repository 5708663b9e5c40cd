package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"
)

func serveExec(w http.ResponseWriter, r *http.Request, c *container, state status) {
	streams, err := remotecommand.NewOptions(r)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case state.State.Running == nil:
		http.Error(w, fmt.Sprintf("container not found (%q)", c.Name), http.StatusInternalServerError)
	default:
		remotecommand.ServeExec(w, r, c, c.hostname, "", c.Name, r.URL.Query()["command"], streams,
			time.Hour, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
	}
}

// ExecInContainer implements [remotecommand.Executor].
func (c *container) ExecInContainer(ctx context.Context, _, _, _ string, words []string, stdin io.Reader, stdout, stderr io.WriteCloser,
	_ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	command := c.command(ctx, words)
	command.Stdout, command.Stderr = stdout, stderr
	// With Stdin set, Run would wait for the end of an input that the command no longer reads.
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer input.Close()
		if stdin != nil {
			_, _ = io.Copy(input, stdin)
			_, _ = io.Copy(io.Discard, stdin) // Unread input would hold up the other streams.
		}
	}()
	err = command.Run()
	if exit, hasExited := errors.AsType[*exec.ExitError](err); hasExited {
		return utilexec.CodeExitError{Err: err, Code: exit.ExitCode()}
	}
	return err
}
