package moduleutil

// Cache keeps a value that is slow to get, such as a token, for this task and for the later tasks of the
// run that the same user runs on the same machine. It is kept in the gate's memory, and ends with the run.
// An empty value removes the key.
func (t *Task) Cache(key, value string) { t.link.Keep(key, value) }

// Cached returns what was last given to [Task.Cache] under key, or "".
func (t *Task) Cached(key string) string { return t.link.Cached(key) }
