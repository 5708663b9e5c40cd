package pods

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

// These limit each stream of a command, and a log. A result holds each line as an item, which costs far more than its bytes.
const (
	mostBytes = 16 << 20
	mostLines = 500_000
)

var errTooLong = fmt.Errorf("the output is past the limit of %d MiB or %d lines", mostBytes>>20, mostLines)

// An Output collects one stream of a command, and fails past the limit. An exec that was cut short may still write to it.
type Output struct {
	mu    sync.Mutex
	text  strings.Builder
	lines int
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lines += max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r")))
	if o.text.Len()+len(data) > mostBytes || o.lines > mostLines {
		return 0, errTooLong
	}
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// end returns the last of the output, as evidence of a failure.
func (o *Output) end() string {
	const enough = 4 << 10
	text := o.String()
	if len(text) <= enough {
		return text
	}
	_, lines, _ := strings.Cut(text[len(text)-enough:], "\n") // A secret that is cut in two would not be masked.
	return lines
}

// linesOf returns a text's lines without their ends, as Ansible gives stdout_lines.
func linesOf(text string) []string {
	lines := []string{}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}
