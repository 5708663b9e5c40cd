package tagging

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// MarkKey is the tag, or Docker label, that holds a resource's [Mark].
const MarkKey = "gantry.deploy/stored"

// Mark returns a hash of the fields in which ECS stored something other than what it was sent. Nobody knows all
// the ways in which ECS rewrites a request. So a resource that was rewritten carries this mark, and a later task
// that finds exactly the same differences has nothing to change. An edit to the task or to the resource gives
// other differences, which the mark does not match.
//
// Marks are stored, so the same differences must always give the same one. A quick hash will do, since all that it
// covers was sent to be stored in plain text.
func Mark(differences []moduleutil.Field) string {
	data, _ := json.Marshal(differences)
	return fmt.Sprintf("1:%.16x", sha256.Sum256(data))
}

// IsMarked reports whether one of a resource's marks stands for the differences.
func IsMarked(differences []moduleutil.Field, marks ...string) bool {
	return len(differences) > 0 && slices.Contains(marks, Mark(differences))
}

// SetMark tags a resource with the mark.
func SetMark(ctx context.Context, client *api.Client, resourceARN *string, mark string) error {
	return Write(ctx, client, resourceARN, Change{After: map[string]string{MarkKey: mark}})
}

// StampKey is the tag that records which approved plan wrote a resource last. Its value is the format's version,
// the [moduleutil.Task.Stamp], and a binding. The binding identifies the state that the plan left, in a form that
// depends on the kind of resource. It is needed because a tag outlives the writes of others, and their tools may
// copy it.
const StampKey = "gantry.deploy/plan"

const stampFormat = "1 "

// StampOf returns the stamp among the tags and its binding. Both are empty unless the task's own approved plan left it.
func StampOf(task *moduleutil.Task, tags []types.Tag) (stamp, binding string) {
	value := Map(tags)[StampKey]
	if task.PlanID() != "" && strings.HasPrefix(value, stampFormat+task.PlanID()) {
		stamp, binding, _ = strings.Cut(value[len(stampFormat):], " ")
	}
	return stamp, binding
}

// IsOfAnotherPlan reports whether the tags hold a stamp that is not from the task's own approved plan.
func IsOfAnotherPlan(task *moduleutil.Task, tags []types.Tag) bool {
	stamp, _ := StampOf(task, tags)
	return stamp == "" && Map(tags)[StampKey] != ""
}

// Stamped returns the change with the stamp among the tags to set. It adds nothing if the stamp is empty, or if
// there is no room for it.
func (c Change) Stamped(stamp, binding string) Change {
	if stamp == "" || !c.HasRoomForStamp() {
		return c
	}
	after := map[string]string{StampKey: stampFormat + stamp + " " + binding}
	maps.Copy(after, c.After)
	c.After = after
	return c
}

// Own returns the tags without Gantry's mark and stamp. Results show only these.
func Own(tags []types.Tag) []types.Tag {
	return slices.DeleteFunc(slices.Clone(tags), func(tag types.Tag) bool {
		return slices.Contains([]string{MarkKey, StampKey}, ptr.ToString(tag.Key))
	})
}
