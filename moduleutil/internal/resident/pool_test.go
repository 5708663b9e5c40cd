package resident

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// echo is a resident that runs each line as a command of the shell.
const echo = `echo "a banner"; echo "` + Greeting + `"; while read -r line; do eval "$line"; done`

type launcher struct {
	net.Conn
	lines *bufio.Reader
}

func serve(t *testing.T) *Pool {
	t.Helper()
	t.Chdir(t.TempDir()) // A socket's address must be short.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "pool"})
	if err != nil {
		t.Fatal(err)
	}
	pool := &Pool{}
	t.Cleanup(func() { _ = listener.Close(); pool.Dismiss() })
	go func() {
		for connection, err := listener.AcceptUnix(); err == nil; connection, err = listener.AcceptUnix() {
			go pool.Serve(connection)
		}
	}()
	return pool
}

func wordsOf(texts ...string) words { return words(strings.Join(texts, "\x00") + "\x00") }

func shell(script string, environment ...string) request {
	return request{Command: wordsOf("/bin/sh", "-c", script), Environment: wordsOf(append(environment, "PATH=/usr/bin:/bin")...)}
}

// borrow returns nil if the pool has no resident for the request.
func borrow(t *testing.T, wanted request) *launcher {
	t.Helper()
	connection, err := net.Dial("unix", "pool")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close() })
	l := &launcher{connection, bufio.NewReader(connection)}
	line, _ := json.Marshal(wanted)
	if l.say(string(line)) != "\n" {
		return nil
	}
	return l
}

func (l *launcher) say(line string) string {
	_, _ = fmt.Fprintln(l, line)
	said, _ := l.lines.ReadString('\n')
	return said
}

func TestAResidentIsKeptOnlyForAnEqualRequestAfterAResult(t *testing.T) {
	for name, c := range map[string]struct {
		first   string
		between func(*Pool)
		second  request
		isKept  bool
	}{
		"an equal request":    {first: "echo =$$", second: shell(echo), isKept: true},
		"another environment": {first: "echo =$$", second: shell(echo, "A=\xff")},
		"another folder":      {first: "echo =$$", second: request{Command: shell(echo).Command, Environment: shell(echo).Environment, Folder: []byte("/")}},
		"a last result":       {first: "echo .$$", second: shell(echo)},
		"a dismissal":         {first: "echo =$$", between: (*Pool).Dismiss, second: shell(echo)},
	} {
		t.Run(name, func(t *testing.T) {
			pool := serve(t)
			first := borrow(t, shell(echo)).say(c.first)
			if c.between != nil {
				c.between(pool)
			}
			second := borrow(t, c.second).say("echo =$$")
			if isKept := first[1:] == second[1:]; isKept != c.isKept {
				t.Errorf("the tasks ran in the processes %q and %q", first, second)
			}
		})
	}
}

func TestABusyResidentIsNeitherSharedNorKeptPastADismissal(t *testing.T) {
	pool := serve(t)
	busy := borrow(t, shell(echo))
	first := busy.say(`echo "?$$"`)
	beside := borrow(t, shell(echo)).say("echo =$$")
	pool.Dismiss()
	finished := busy.say("echo =$$")
	later := borrow(t, shell(echo)).say("echo =$$")
	if finished[1:] != first[1:] || beside == finished || later == finished {
		t.Errorf("a task ran in %q and %q, one beside it in %q, and a later one in %q", first, finished, beside, later)
	}
}

func TestNothingIsLentWithoutAGreeting(t *testing.T) {
	serve(t)
	unmet := shell(echo)
	unmet.Precondition = wordsOf("/bin/sh", "-c", "exit 1")
	for name, wanted := range map[string]request{
		"another answer": shell("echo {}"), "no such program": {Command: wordsOf("/no/such/program")}, "an unmet precondition": unmet,
	} {
		if borrow(t, wanted) != nil {
			t.Errorf("%s gave a resident", name)
		}
	}
}

func TestAResidentThatEndsIsReportedWithItsStatusAndStderr(t *testing.T) {
	serve(t)
	got := borrow(t, shell(echo)).say("printf =half; echo crashed >&2; exit 3")
	if want := `!{"rc":3,"stderr":"crashed\n"}` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALauncherThatLeavesEndsTheResidentsInput(t *testing.T) {
	serve(t)
	ended := filepath.Join(t.TempDir(), "ended")
	busy := borrow(t, shell(echo+`; touch "$ENDED"`, "ENDED="+ended))
	busy.say("echo +working")
	_ = busy.Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(ended); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal("the resident still waits")
		}
	}
}
