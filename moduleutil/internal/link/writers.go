package link

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A module may outlive its task: it is an async job, or it tidies up after an interrupt. So it holds a lock on a file
// while it writes under a stamp, and the undo of that task waits for the lock.

func (f JobFolder) lockPath(stamp string) string { return filepath.Join(string(f), "writing-"+stamp) }

// BeginWriting takes the lock for a stamp, and returns the function that gives it up. Where the folder cannot hold a
// lock, the task goes on without one.
func (f JobFolder) BeginWriting(stamp string) (end func()) {
	file, err := os.OpenFile(f.lockPath(stamp), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_SH)
	return func() { _, _ = os.Remove(file.Name()), file.Close() }
}

// AwaitWriters returns once no module on this machine writes under the stamp.
func (f JobFolder) AwaitWriters(ctx context.Context, stamp string) error {
	const pause = 50 * time.Millisecond
	file, err := os.OpenFile(f.lockPath(stamp), os.O_RDWR, 0)
	if err != nil {
		return nil //nolint:nilerr // Without the file there is no writer.
	}
	defer file.Close()
	for errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("the task to undo is still writing: %w", context.Cause(ctx))
		case <-time.After(pause):
		}
	}
	_ = os.Remove(file.Name()) // A module that was killed has left it.
	return nil
}
