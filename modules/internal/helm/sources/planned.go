package sources

import (
	"encoding/json"
	"strings"

	"gantry.deploy/moduleutil"
)

// plannedPrefix begins the keys under which a check run keeps the entries of the list.
func plannedPrefix() string { return "helm/" + repositoriesPath() + "/repository/" }

// rememberEntry keeps the entry as a secret, since it holds a password and is for this machine alone.
func rememberEntry(task *moduleutil.Task, name string, entry *Repository) {
	data, _ := json.Marshal(entry)
	task.Remember(plannedPrefix()+name, true)
	task.RememberSecret(plannedPrefix()+name, string(data))
}

// withPlanned returns the list as the earlier tasks of a check run would leave it.
func (l repositoryList) withPlanned(task *moduleutil.Task) repositoryList {
	for _, key := range task.Remembered(plannedPrefix()) {
		var planned *Repository
		if data, _ := task.RecallSecret(key); json.Unmarshal([]byte(data), &planned) != nil {
			continue
		}
		if planned != nil {
			planned.isPlanned = true
			task.Conceal(planned.Password)
			MaskURLs(task, planned.URL)
		}
		l = l.with(strings.TrimPrefix(key, plannedPrefix()), planned)
	}
	return l
}
