package api

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// MarkKey is the tag, or Docker label, that holds a resource's [Mark]. Results never show it.
const MarkKey = "gantry.deploy/stored"

// Mark identifies the fields in which ECS stored something other than what it was sent. No table of
// its habits is complete, so a resource carries this mark where there were any, and a later task
// that finds exactly the same differences has nothing to change. Any edit to the task or to the
// resource gives other differences, also on a copy that another tool has made with the mark on it.
//
// Marks are stored, so the same differences must always give the same one. A quick hash will do,
// since all that it covers was sent to be stored in plain text.
func Mark(differences []moduleutil.Field) string {
	data, _ := json.Marshal(differences)
	return fmt.Sprintf("1:%.16x", sha256.Sum256(data))
}

// IsMarked reports whether one of a resource's marks stands for the differences.
func IsMarked(differences []moduleutil.Field, marks ...string) bool {
	return len(differences) > 0 && slices.Contains(marks, Mark(differences))
}

// SetMark tags a resource with the mark.
func (c *Client) SetMark(ctx context.Context, resourceARN *string, mark string) error {
	return c.Retag(ctx, resourceARN, TagChange{After: map[string]string{MarkKey: mark}})
}

// WithoutMark returns the tags that are the user's, and the mark if there is one.
func WithoutMark(tags []types.Tag) (own []types.Tag, mark string) {
	return slices.DeleteFunc(slices.Clone(tags), func(tag types.Tag) bool { return ptr.ToString(tag.Key) == MarkKey }),
		TagMap(tags)[MarkKey]
}

// DescribeDifferences words the result of comparing what ECS stored with what it was sent. Under
// no_log it gives only the paths, since Ansible shows warnings all the same.
func (c *Client) DescribeDifferences(differences []moduleutil.Field) string {
	texts := make([]string, len(differences))
	for i, field := range differences {
		if texts[i] = field.Path; !c.Task.NoLog {
			texts[i] += " is " + describeValue(field.Before) + " instead of " + describeValue(field.After)
		}
	}
	return strings.Join(texts, "; ")
}

func describeValue(value any) string {
	if value == nil {
		return "unset"
	}
	data, _ := json.Marshal(value)
	return string(data)
}
