package judge

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// An entry pins all of its task's options by one slow hash. So that a refusal can name the one that differs, it also has
// a tag for each. A tag decides nothing, and is too short to confirm a guess.

// TagOptions gives an entry its tags. An option that holds a secret gets an empty one.
func TagOptions(entry *planfile.Entry, options any, isHidden bool, masks *mask.Masker) {
	given, _ := options.(map[string]any)
	entry.Tags = map[string]string{}
	for name, value := range given {
		entry.Tags[name] = ""
		if option := plain.Of(map[string]any{name: value}); !isHidden && plan.Equal(masks.Tree(option, mask.InReview), option) {
			entry.Tags[name] = tagOf(entry, value)
		}
	}
}

func tagOf(entry *planfile.Entry, value any) string {
	data, _ := plain.Marshal([]any{entry.Inputs, value})
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:2])
}

// differingOptions returns an error that names the options which are not those of the entry.
func differingOptions(entry *planfile.Entry, options any) error {
	differing, masked := compareOptions(entry, options)
	switch {
	case entry.Tags == nil:
		return errors.New("its options or files are not those that were planned")
	case len(differing) == 1:
		return fmt.Errorf("the option %s is not as it was planned", differing[0])
	case differing != nil:
		return fmt.Errorf("the options %s are not as they were planned", strings.Join(differing, ", "))
	case masked != nil:
		return fmt.Errorf("the masked option %s, or a file that the task reads, is not as it was planned", strings.Join(masked, " or "))
	}
	return errors.New("a chart, template or other file that the task reads is not as it was planned")
}

// compareOptions returns the names of the options that are sure to differ from the entry's, and of those that have no tag to tell by.
func compareOptions(entry *planfile.Entry, options any) (differing, masked []string) {
	given, _ := options.(map[string]any)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(given)), slices.Collect(maps.Keys(entry.Tags)))))) {
		tag, wasGiven := entry.Tags[name]
		if _, isGiven := given[name]; isGiven != wasGiven || tag != "" && tag != tagOf(entry, given[name]) {
			differing = append(differing, name)
		} else if tag == "" {
			masked = append(masked, name)
		}
	}
	return differing, masked
}
