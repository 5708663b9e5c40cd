package link

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// patience is how long each end of a relay waits for the other. It covers one command over a slow connection.
const patience = 90 * time.Second

// A Relay is the channel of a module that cannot reach the gate, as on another machine.
//
// Ansible's connections run one command at a time, and give its output only when it ends. So the module prints
// its question as if that were its result, and lets the command end while it stays alive. The launcher asks the
// gate, and brings the answer in a second command, which calls [Resume] and prints what the module says next.
type Relay struct {
	listener *net.UnixListener
	path     string
	hangUp   func()

	mu sync.Mutex
	// command takes what the launcher's present command will print. Closing it ends that command.
	command io.WriteCloser
}

// Listen opens a relay under a name in the working folder. first is the output of the command that started the
// module. For a job it is nil, and the launcher's first [Resume] takes its place. hangUp is called if a later
// command is interrupted.
func Listen(name string, first io.WriteCloser, hangUp func()) (*Relay, error) {
	// A socket's address must be short, and the folder's path may be long.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return nil, fmt.Errorf("cannot open a socket beside the module's binary: %w", err)
	}
	listener.SetUnlinkOnClose(false)
	path, _ := filepath.Abs(name)
	relay := &Relay{listener: listener, path: path, hangUp: hangUp, command: first}
	if first == nil {
		_, err = relay.accept()
	}
	return relay, err
}

// Ask prints a question for the launcher, and waits for the command that brings the gate's answer. It is a [Channel].
func (r *Relay) Ask(question string) (string, error) {
	if !r.Say(fmt.Appendf(nil, `{"_gantry_question": "%s"}`, question)) {
		return "", errors.New("the launcher has left")
	}
	return r.accept()
}

// Say has the launcher's present command print a JSON object and end. It reports whether there was such a command.
func (r *Relay) Say(object []byte) bool {
	r.mu.Lock()
	command := r.command
	r.command = nil
	r.mu.Unlock()
	if command == nil {
		return false
	}
	_, err := fmt.Fprintf(command, "%s\n", object)
	return errors.Join(err, command.Close()) == nil
}

// accept waits for the launcher's next command, and returns the answer that it brings.
func (r *Relay) accept() (string, error) {
	_ = r.listener.SetDeadline(time.Now().Add(patience))
	connection, err := r.listener.Accept()
	if err != nil {
		return "", fmt.Errorf("the launcher did not come back: %w", err)
	}
	answer, err := bufio.NewReader(connection).ReadString('\n')
	r.mu.Lock()
	defer r.mu.Unlock()
	r.command = connection
	go func() {
		if _, err := connection.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
			r.hangUp()
		}
	}()
	return strings.TrimSpace(answer), err
}

// Close removes the socket.
func (r *Relay) Close() {
	_ = r.listener.Close()
	_ = os.Remove(r.path)
}

// Resume hands an answer to the module that waits at a relay, and copies to out what that says next. Without
// an answer it joins a job, which may be yet to start. If the context ends, the module is interrupted.
func Resume(ctx context.Context, name, answer string, out io.Writer) error {
	address, deadline := &net.UnixAddr{Name: name}, time.Now().Add(patience)
	connection, err := net.DialUnix("unix", nil, address)
	for answer == "" && err != nil && ctx.Err() == nil && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
		connection, err = net.DialUnix("unix", nil, address)
	}
	if err != nil {
		return fmt.Errorf("the module is no longer there to take the gate's answer, so it wrote nothing. "+
			"Does this connection end all processes after each command? (%w)", err)
	}
	defer connection.Close()
	if _, err := fmt.Fprintln(connection, answer); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = connection.CloseWrite() })()
	if said, err := io.Copy(out, connection); said > 0 || err != nil {
		return err
	}
	return errors.New("the module ended without a result; run the task again to see where things stand")
}
