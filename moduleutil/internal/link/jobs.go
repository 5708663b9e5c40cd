package link

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
)

// A JobFolder is where async jobs leave their reports, since nobody waits for them to end. The next task on the
// machine that has a plan reviewed takes them to the gate. It is the machine's cache of binaries.
type JobFolder string

func reportPrefix(pass string) string { return "record-" + pass + "-" }

// Leave writes a job's report. If that fails, tasks that need its outputs are refused.
func (f JobFolder) Leave(pass, sealed string) {
	if file, err := os.CreateTemp(string(f), reportPrefix(pass)); err == nil {
		_, _ = file.WriteString(sealed + "\n")
		_ = file.Close()
	}
}

// read returns the reports that the jobs of a pass have left, by the paths of their files.
func (f JobFolder) read(pass string) map[string]string {
	reports := map[string]string{}
	if pass == "" {
		return reports
	}
	files, _ := os.ReadDir(string(f))
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), reportPrefix(pass)) {
			continue
		}
		path := filepath.Join(string(f), file.Name())
		if sealed, err := os.ReadFile(path); err == nil && bytes.HasSuffix(sealed, []byte("\n")) { // Without that, it is being written.
			reports[path] = strings.TrimSpace(string(sealed))
		}
	}
	return reports
}
