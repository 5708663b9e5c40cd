package sources

import (
	"os"
	"strings"

	"gantry.deploy/moduleutil"
)

// plannedPrefix begins the keys under which a check run keeps the entries of this machine's list.
func plannedPrefix() string {
	machine, _ := os.Hostname()
	return "helm/" + machine + ":" + repositoriesPath() + "/repository/"
}

// withPlanned returns the list as the earlier tasks of a check run would leave it.
func (l repositoryList) withPlanned(task *moduleutil.Task) repositoryList {
	if !task.CheckMode {
		return l
	}
	prefix := plannedPrefix()
	for _, key := range task.Remembered(prefix) {
		var planned *Repository
		task.Recall(key, &planned)
		if planned != nil {
			planned.isPlanned = true
		}
		l = l.with(strings.TrimPrefix(key, prefix), planned)
	}
	return l
}

// lacksPassword reports whether the entry is a planned one whose password was masked on its way here.
func (r Repository) lacksPassword() bool {
	return r.isPlanned && strings.Contains(r.Password+r.URL, moduleutil.Masked)
}
