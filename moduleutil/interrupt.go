package moduleutil

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

const hangUpCheckInterval = 500 * time.Millisecond

// watchForInterrupt returns a context that ends on a signal, or when nobody reads stdout any more.
// The second is the only sign that a module gets of Ctrl-C over SSH without a terminal. hangUp ends it
// in the same way.
func watchForInterrupt(stdout *os.File) (ctx context.Context, hangUp func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	hangUp = func() { cancel(errors.New("interrupted, since the connection to Ansible closed")) }
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	go func() {
		checks := time.Tick(hangUpCheckInterval)
		for ctx.Err() == nil {
			select {
			case received := <-signals:
				cancel(fmt.Errorf("interrupted by %s", unix.SignalName(received.(unix.Signal))))
			case <-checks:
				if hasHungUp(stdout) {
					hangUp()
				}
			}
		}
	}()
	return ctx, hangUp
}

// A taskTimeout is Ansible's task keyword timeout, and how much of it the launcher had left.
type taskTimeout struct {
	Seconds int     `json:"seconds"`
	Left    float64 `json:"left"`
}

func (t *taskTimeout) Error() string {
	return fmt.Sprintf("interrupted by the task's timeout of %d s", t.Seconds)
}

// interrupt ends the context as a signal would. It sets no deadline, which a wait would take for its own.
func (t *taskTimeout) interrupt(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	time.AfterFunc(time.Duration(t.Left*float64(time.Second)), func() { cancel(t) })
	return ctx
}

// hasHungUp is false for a file that the module itself has closed.
func hasHungUp(file *os.File) (hungUp bool) {
	descriptor, _ := file.SyscallConn()
	_ = descriptor.Control(func(number uintptr) {
		// macOS reports a hang-up only beside an event that was asked for.
		polled := []unix.PollFd{{Fd: int32(number), Events: unix.POLLOUT}}
		_, err := unix.Poll(polled, 0)
		hungUp = err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
	})
	return hungUp
}
