package moduleutil

import (
	"errors"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const maxNoiseBytes = 16 << 10

// streams keeps the real stdout for the result. Whatever libraries and child processes print is
// collected instead, since it would corrupt the result and has not been masked.
type streams struct {
	result *os.File
}

func claimStreams() streams {
	stdout, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	if err != nil {
		return streams{result: os.Stdout}
	}
	// A crash of the runtime itself must still reach the real stderr.
	_ = debug.SetCrashOutput(os.Stderr, debug.CrashOptions{})
	return streams{result: os.NewFile(uintptr(stdout), "stdout")}
}

// collectNoise takes all that is printed from now until its next call. It returns a function that gives the beginning of that.
func (s streams) collectNoise() (noise func() string) {
	reader, writer, err := os.Pipe()
	if err != nil || s.result == os.Stdout {
		return func() string { return "" }
	}
	_ = unix.Dup2(int(writer.Fd()), unix.Stdout)
	_ = unix.Dup2(int(writer.Fd()), unix.Stderr)
	_ = writer.Close()

	collected := make(chan string, 1)
	go func() {
		data, _ := io.ReadAll(io.LimitReader(reader, maxNoiseBytes))
		text := string(data)
		if len(data) == maxNoiseBytes {
			text = text[:strings.LastIndex(text, "\n")+1] // Half a secret would not be masked.
		}
		collected <- text
		if _, err := io.Copy(io.Discard, reader); err == nil { // After an error, the pipe is still this process's stdout.
			_ = reader.Close()
		}
	}()
	return func() string {
		const lastWords = 10 * time.Millisecond
		if reader.SetReadDeadline(time.Now().Add(lastWords)) != nil {
			return ""
		}
		return strings.TrimSpace(<-collected)
	}
}

// heldDescriptor is a pipe that the launcher's shell reads to its end, where it has started the module in the
// background so that a relay can end the command.
const heldDescriptor = 9

// Write adds to the output of the command that started the module.
func (s streams) Write(data []byte) (int, error) { return s.result.Write(data) }

// Close ends that command, and leaves the module running in a session of its own.
func (s streams) Close() error {
	_, _ = unix.Setsid()
	return errors.Join(debug.SetCrashOutput(nil, debug.CrashOptions{}), s.result.Close(), unix.Close(heldDescriptor))
}
