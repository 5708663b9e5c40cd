package resident

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	// grace is how long a process gets to end by itself.
	grace          = time.Second
	maxStderrBytes = 64 << 10
)

// words is a list of texts, each of which ends with a NUL. JSON has it in base64, since a path need not be UTF-8.
type words []byte

func (w words) list() []string {
	all := strings.Split(string(w), "\x00")
	return all[:len(all)-1]
}

// A process is a resident, or the ssh that leads to one.
type process struct {
	command *exec.Cmd
	stdin   io.WriteCloser
	stdout  *os.File
	lines   *bufio.Reader
	stderr  beginning
	// ended is closed once the process has been waited for.
	ended      chan struct{}
	hasGreeted bool

	// key is the request that the process was started for, in that round of the pool. expiry runs while it is idle.
	key    string
	round  int
	expiry *time.Timer
}

func (r request) command(line words) *exec.Cmd {
	arguments := line.list()
	command := exec.Command(arguments[0], arguments[1:]...)
	command.Dir, command.Env, command.WaitDelay = string(r.Folder), r.Environment.list(), grace
	return command
}

func start(r request) (*process, error) {
	if len(r.Precondition) > 0 {
		if err := r.command(r.Precondition).Run(); err != nil {
			return nil, err
		}
	}
	// Waiting for a command closes a pipe of its own making, in which the result might still be.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	p := &process{command: r.command(r.Command), stdout: reader, lines: bufio.NewReader(reader), ended: make(chan struct{})}
	p.command.Stdout, p.command.Stderr = writer, &p.stderr
	p.stdin, err = p.command.StdinPipe()
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		_ = reader.Close()
		return nil, err
	}
	go func() {
		_ = p.command.Wait()
		close(p.ended)
	}()
	return p, nil
}

// awaitGreeting reports whether the command has become a resident.
func (p *process) awaitGreeting() bool {
	for !p.hasGreeted {
		line, err := p.lines.ReadString('\n')
		if err != nil {
			return false
		}
		p.hasGreeted = line == Greeting+"\n"
	}
	return true
}

// next returns the process's next line, or one with the mark [Lost].
func (p *process) next() []byte {
	line, err := p.lines.ReadBytes('\n')
	if err == nil {
		return line
	}
	<-p.ended
	ending, _ := json.Marshal(map[string]any{"rc": p.command.ProcessState.ExitCode(), "stderr": p.stderr.text.String()})
	return append(append([]byte{Lost}, ending...), '\n')
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// dismiss ends an idle process and interrupts a busy one, which may then still leave things in order.
func (p *process) dismiss() {
	_ = p.stdin.Close()
	select {
	case <-p.ended:
	case <-time.After(grace):
		_ = p.command.Process.Signal(syscall.SIGTERM) // An ssh whose host is gone would wait for it.
	}
	_ = p.stdout.Close()
}

// A beginning keeps the first bytes that are written to it.
type beginning struct{ text bytes.Buffer }

func (b *beginning) Write(data []byte) (int, error) {
	b.text.Write(data[:min(len(data), maxStderrBytes-b.text.Len())])
	return len(data), nil
}
