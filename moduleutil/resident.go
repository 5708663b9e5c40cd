package moduleutil

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/resident"
)

// mostTasks is how many tasks one process runs, which bounds whatever a library leaves behind.
const mostTasks = 100

// A conversation is a resident's stdin and stdout. The package resident describes its lines.
type conversation struct {
	heard <-chan []byte
	out   io.Writer
}

// reside runs one task after another until the launcher leaves. Each begins in the process's first folder and environment,
// with a [Task] of its own. The process ends after a task that fails, which may have left work running.
func (p process) reside(ctx context.Context) error {
	input, err := claimStdin()
	if err != nil {
		return err
	}
	folder, err := os.Getwd()
	if err != nil {
		return err
	}
	environment := os.Environ()
	p.conversation = &conversation{heard: linesOf(input, p.hangUp), out: p.streams.result}
	_, err = fmt.Fprintf(p.streams.result, "\n%s\n", resident.Greeting)
	for count := 1; err == nil; count++ {
		var line []byte
		select {
		case line = <-p.conversation.heard:
		case <-ctx.Done():
		}
		if line == nil {
			return nil
		}
		call, failure := parseInvocation(line)
		task, result, failure := p.perform(ctx, call, failure)
		isLast := failure != nil || task.isLast.Load() || count == mostTasks || ctx.Err() != nil
		if !isLast {
			isLast = restore(folder, environment) != nil
		}
		if isLast {
			return errors.Join(failure, p.conversation.say(resident.LastResult, result))
		}
		err = p.conversation.say(resident.Result, result)
	}
	return err
}

// RetireProcess keeps the task's process from running a later task. Call it before using a library that keeps something of
// a task, such as its login, in a variable of its package.
func (t *Task) RetireProcess() { t.isLast.Store(true) }

// claimStdin returns the real stdin, and leaves an empty one to the libraries and to a path such as /dev/stdin.
func claimStdin() (*os.File, error) {
	own, err := unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	if err != nil {
		return nil, err
	}
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	return os.NewFile(uintptr(own), "stdin"), unix.Dup2(int(empty.Fd()), unix.Stdin)
}

// linesOf reads on while a task runs, so that the end of the input interrupts it.
func linesOf(input io.Reader, ended func()) <-chan []byte {
	lines, reader := make(chan []byte, 1), bufio.NewReader(input)
	go func() {
		defer close(lines)
		defer ended()
		for {
			line, err := reader.ReadBytes('\n')
			if err != nil {
				return
			}
			lines <- line
		}
	}()
	return lines
}

func restore(folder string, environment []string) error {
	os.Clearenv()
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value)
	}
	return os.Chdir(folder)
}

func (c *conversation) say(mark rune, value any) error {
	data, err := plain.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintf(c.out, "%c%s\n", mark, data)
	}
	return err
}

// ask has the launcher carry a question to the gate. Once the task's context has ended, the line may be another task's.
func (c *conversation) ask(ctx context.Context, question string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err := c.say(resident.Question, map[string]any{"_gantry_question": question}); err != nil {
		return "", err
	}
	answer, isHeard := <-c.heard
	if !isHeard {
		return "", errors.New("the launcher has left")
	}
	return strings.TrimSpace(string(answer)), nil
}
