package moduleutil

import "gantry.deploy/moduleutil/internal/placeholder"

// Unknown returns the placeholder for a value that only the apply of this task can tell, such as
// "(known after apply: stack network, output VpcId)" for the key "output VpcId". Call it after the
// review, in check mode. Put it in the result only if [Task.ShowsUnknowns].
func (t *Task) Unknown(key string) string { return t.part.Unknown(key) }

// Produce records the value that [Task.Unknown] stands for under the same key. Call it after the
// review for every value that the task knows, whether or not it changed anything, in check mode too.
// A placeholder in an approved plan matches this value and no other.
func (t *Task) Produce(key, value string) { t.part.Produce(key, value) }

// ShowsUnknowns reports whether this is a check run that writes or tests a playbook's plan, whose
// results hold placeholders. In any other run, results leave unknown values out.
func (t *Task) ShowsUnknowns() bool { return t.CheckMode && t.part.IsGated() }

// HoldsUnknown reports whether a placeholder stands anywhere in value, which may be anything that
// encodes as JSON. It is always false outside check mode, where such a text is only text.
func (t *Task) HoldsUnknown(value any) bool { return t.CheckMode && placeholder.In(value) != nil }

// HasPlaceholder is [Task.HoldsUnknown] for code that has no task, and so it answers the same in any mode.
func HasPlaceholder(value any) bool { return placeholder.In(value) != nil }

// Split is strings.Split that cuts no placeholder in two. Use it to take names and ARNs apart.
func Split(text, separator string) []string { return placeholder.Split(text, separator) }

// ReplaceUnknowns returns text with what with returns in the place of each placeholder. Outside check
// mode it returns text as it is.
func (t *Task) ReplaceUnknowns(text string, with func(placeholder string) string) string {
	if !t.CheckMode {
		return text
	}
	return placeholder.Replace(text, with)
}

// Remember tells the later tasks of a check run what this one would have made, so that they can
// plan as if it were there. It does nothing outside a check run, or if the task fails. The key names
// the thing with its region or cluster, and a later value replaces an earlier one. The value encodes
// as JSON and travels to other hosts, so known secrets are masked in it.
func (t *Task) Remember(key string, value any) { t.part.Remember(key, value) }

// Recall decodes what an earlier task of this check run remembered under key, and reports whether
// there was anything.
func (t *Task) Recall(key string, into any) bool { return t.part.Recall(key, into) }

// Remembered returns the keys with that prefix for which [Task.Recall] has a value, sorted.
func (t *Task) Remembered(prefix string) []string { return t.part.Remembered(prefix) }

// RememberSecret is [Task.Remember] for a login that later tasks need. Only those that run on the
// same machine can read it.
func (t *Task) RememberSecret(key, secret string) { t.part.RememberSecret(key, secret) }

// RecallSecret returns what [Task.RememberSecret] kept, and reports whether there was anything.
func (t *Task) RecallSecret(key string) (secret string, found bool) { return t.part.RecallSecret(key) }
