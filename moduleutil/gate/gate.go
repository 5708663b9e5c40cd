// Package gate serves the gate's socket. The gate is the process that writes the plan of one Ansible run, or checks the
// run against an approved plan. The collection's Python starts it on the controller, and it ends with the run.
package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/resident"
	"gantry.deploy/moduleutil/internal/run"
)

// A Migration holds the functions that fill in what older formats of the plan file lack, such as the dangers of each
// change.
type Migration = planfile.Migration

// A Call is a task of another collection as the playbook gives it.
type Call = plan.Call

// Effects is what can be told of a [Call] by its module and arguments alone.
type Effects = plan.Effects

// Serve prints the address of the gate's socket on a line, and answers events there until stdin is closed. The process
// that started the gate holds the other end of stdin, so the gate ends with that process, even if it is killed. The socket
// "pool" beside that one lends the modules' processes.
func Serve(migration Migration, effectsOf func(Call) Effects) error {
	// Where it is started from the cache of binaries, this names the run's own working folder.
	if err := os.Chdir(cmp.Or(os.Getenv("GANTRY_WORKDIR"), ".")); err != nil {
		return err
	}
	folder, err := privateFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	address := filepath.Join(folder, "gate")
	listener, err := net.Listen("unix", address)
	if err != nil {
		return err
	}
	lobby, err := net.Listen("unix", filepath.Join(folder, "pool"))
	if err != nil {
		return err
	}
	var residents resident.Pool
	defer residents.Dismiss()
	state := run.New(run.Config{
		Migration: migration, EffectsOf: effectsOf, Socket: address, SlowHash: plan.SlowHash, Now: time.Now, UsersKey: receipt.UsersKey,
	})
	defer state.Close()
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		ended <- syscall.SIGHUP
	}()
	failed := make(chan error)
	go func() {
		failed <- accept(listener, func(connection net.Conn) { converse(connection, state.Connect()) })
	}()
	go func() {
		failed <- accept(lobby, func(connection net.Conn) { residents.Serve(connection.(*net.UnixConn)) })
	}()
	fmt.Println(address)
	select {
	case <-ended:
		return nil
	case err := <-failed:
		return err
	}
}

// privateFolder makes one that only this user can enter, with a path that leaves room for a socket's address.
func privateFolder() (string, error) {
	const longestParent = 80
	parent := os.TempDir()
	if len(parent) > longestParent {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "gantry-")
}

func accept(listener net.Listener, serve func(net.Conn)) error {
	for {
		connection, err := listener.Accept()
		if err != nil {
			return err
		}
		go serve(connection)
	}
}

// converse reads one event of JSON at a time, and writes its reply on a line.
func converse(connection net.Conn, session *run.Session) {
	defer connection.Close()
	defer session.Close()
	events := json.NewDecoder(connection)
	for {
		var event run.Event
		if events.Decode(&event) != nil || session.Handle(event).Send(connection) != nil {
			return
		}
	}
}
