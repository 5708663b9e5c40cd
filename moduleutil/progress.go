package moduleutil

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/resident"
)

// Progressf tells the person who waits what is happening, in one line. It does nothing unless the
// launcher asked for progress, and it drops a line that repeats the one before.
func (t *Task) Progressf(format string, args ...any) {
	if t.progress.path == "" || t.NoLog {
		return
	}
	t.progress.add(plain.Line(strings.Join(strings.Fields(t.masks.Text(fmt.Sprintf(format, args...), mask.InReview)), " ")))
}

// A progressLog is a file that the launcher reads while the module runs. A task that reports
// nothing never makes the file, and nor does a resident, which says each line at once.
type progressLog struct {
	path    string
	hearer  *conversation
	started time.Time

	mu    sync.Mutex
	file  *os.File
	last  string
	lines []string
	ended bool
}

func (l *progressLog) add(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if text == l.last || l.ended {
		return
	}
	elapsed := int(time.Since(l.started).Seconds())
	line := fmt.Sprintf("%d:%02d %s", elapsed/60, elapsed%60, text)
	l.last = text
	if l.hearer != nil {
		_ = l.hearer.say(resident.Progress, line)
		return
	}
	l.lines = append(l.lines, line)
	if len(l.lines) == 1 {
		// Without the file, the lines still arrive with the result.
		l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if l.file != nil {
		_, _ = fmt.Fprintln(l.file, line)
	}
}

// end removes the file and returns all lines, so that the launcher can show those it has not read.
func (l *progressLog) end() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	if l.file != nil {
		_ = l.file.Close()
		_ = os.Remove(l.path)
	}
	return l.lines
}
