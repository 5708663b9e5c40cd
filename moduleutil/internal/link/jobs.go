package link

import (
	"os"
	"path/filepath"
	"strings"
)

// A JobFolder is where async jobs leave their reports, since nobody waits for them to end. The next task on the
// machine that has a plan reviewed takes them to the gate. It is the machine's cache of binaries.
type JobFolder string

func reportPrefix(planID string) string { return "record-" + planID + "-" }

// Leave writes a job's report. If that fails, tasks that need its outputs are refused.
func (f JobFolder) Leave(planID, sealed string) {
	if file, err := os.CreateTemp(string(f), reportPrefix(planID)); err == nil {
		_, _ = file.WriteString(sealed)
		_ = file.Close()
	}
}

// read returns the reports of all jobs under a plan. The gate can open those of its own run.
func (f JobFolder) read(planID string) (reports []string) {
	if planID == "" {
		return nil
	}
	files, _ := os.ReadDir(string(f))
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), reportPrefix(planID)) {
			continue
		}
		if sealed, err := os.ReadFile(filepath.Join(string(f), file.Name())); err == nil {
			reports = append(reports, string(sealed))
		}
	}
	return reports
}
