package tagging

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// maxTags is how many tags a resource can have, besides those of AWS.
const maxTags = 50

// IsOfAWS reports whether a tag is one that only AWS can set.
func IsOfAWS(key string) bool { return strings.HasPrefix(strings.ToLower(key), "aws:") }

// count returns how many tags count towards the limit after the change, leaving out those with the given keys.
func (c Change) count(without ...string) int {
	tags := map[string]string{}
	maps.Copy(tags, c.others)
	maps.Copy(tags, c.After)
	maps.DeleteFunc(tags, func(key, _ string) bool { return IsOfAWS(key) || slices.Contains(without, key) })
	return len(tags)
}

// Check returns an error if the change would leave a resource with more of the user's tags than ECS allows.
func (c Change) Check() error {
	if count := c.count(StampKey, MarkKey); count > maxTags {
		return fmt.Errorf("tags: that would make %d tags, and ECS allows %d", count, maxTags)
	}
	return nil
}

// HasRoomForStamp reports whether the resource can hold a stamp after the change.
func (c Change) HasRoomForStamp() bool { return c.count(StampKey) < maxTags }

// evicted returns the keys of Gantry's own tags that must go to make room for the user's.
func (c Change) evicted() (keys []string) {
	for _, key := range []string{StampKey, MarkKey} {
		if _, exists := c.others[key]; exists && c.count(keys...) > maxTags {
			keys = append(keys, key)
		}
	}
	return keys
}

// WarnOfNoStamp tells the reviewer of a plan that a resource will be written without a stamp, and why.
func WarnOfNoStamp(task *moduleutil.Task, resource, reason string) {
	if task.ShowsUnknowns() {
		task.Warnf("%s cannot take the tag %s, since %s. The apply goes on without it, so a rerun cannot tell what this plan has "+
			"written there: plan again in place of a rerun.", resource, StampKey, reason)
	}
}

// WarnIfFull is [WarnOfNoStamp] for a resource that the change leaves with no room for a stamp.
func (c Change) WarnIfFull(task *moduleutil.Task, resource string) {
	if !c.HasRoomForStamp() {
		WarnOfNoStamp(task, resource, NoRoom)
	}
}

// NoRoom is the reason to give [WarnOfNoStamp] for a resource that has all the tags that ECS allows.
const NoRoom = "it has 50 tags"
