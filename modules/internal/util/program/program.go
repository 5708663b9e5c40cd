// Package program runs other programs, and limits how much of their output is kept.
package program

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

const maxStderrBytes = 1 << 20

// Output runs a command and returns what it prints. It kills a command that prints more than limit bytes to
// stdout, or more than 1 MiB to stderr. The error of a failed command includes its stderr.
func Output(command *exec.Cmd, limit int) (stdout []byte, stderr string, err error) {
	out, errs := &capped{command: command, limit: limit}, &capped{command: command, limit: maxStderrBytes}
	command.Stdout, command.Stderr, command.WaitDelay = out, errs, time.Second
	err = command.Run()
	for _, stream := range []*capped{out, errs} {
		if stream.exceeded {
			return nil, "", fmt.Errorf("it printed more than the limit of %d bytes", stream.limit)
		}
	}
	stderr = strings.TrimSpace(errs.content.String())
	if err != nil {
		return nil, stderr, fmt.Errorf("%w: %s", err, stderr)
	}
	return out.content.Bytes(), stderr, nil
}

type capped struct {
	command  *exec.Cmd
	limit    int
	content  bytes.Buffer
	exceeded bool
}

func (c *capped) Write(data []byte) (int, error) {
	c.exceeded = c.content.Len()+len(data) > c.limit
	if c.exceeded {
		_ = c.command.Process.Kill() // Its children end when they next write to the closed pipe.
		return 0, bytes.ErrTooLarge
	}
	return c.content.Write(data)
}
