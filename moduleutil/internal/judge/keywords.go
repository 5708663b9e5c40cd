package judge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
)

// OutcomeKeywords holds the keywords that decide how often a task runs and whether it has failed or changed, such as retries
// and ignore_errors. Each is a list of conditions, or has one value or none. They are as the playbook writes them, since a
// template such as {{ ansible_check_mode }} gives the plan run another value than the apply.
type OutcomeKeywords map[string][]string

// texts returns one text for each keyword that is set.
func (k OutcomeKeywords) texts() map[string]string {
	texts := map[string]string{}
	for name, values := range k {
		if len(values) > 0 {
			texts[name] = strings.Join(values, "\n")
		}
	}
	return texts
}

// Pinned returns the keywords as an entry stores them. One that holds a secret, or whose task is under no_log, is hashed.
func (k OutcomeKeywords) Pinned(isHidden bool, masks *mask.Masker, hash Hasher) map[string]string {
	pinned := k.texts()
	for name, text := range pinned {
		if isHidden || masks.Text(text, mask.InReview) != text {
			pinned[name] = hash.of(text)
		}
	}
	return pinned
}

// check returns an error unless the keywords are those that an entry has pinned. An entry of format 2 has pinned none.
func (k OutcomeKeywords) check(pinned map[string]string, hash Hasher) error {
	if pinned == nil {
		return nil
	}
	texts := k.texts()
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(texts)), maps.Keys(pinned)))) {
		if pinned[name] != texts[name] && pinned[name] != hash.of(texts[name]) {
			return fmt.Errorf("its keyword %s is not as it was planned", name)
		}
	}
	return nil
}
