// Package tagging plans and writes the tags of ECS resources, both the user's and Gantry's own.
package tagging

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/moduleutil"
)

// Options holds the options for a resource's tags.
type Options struct {
	// Tags to set. Others stay, unless `purge_tags` is set.
	Tags map[string]string `aliases:"resource_tags"`
	// Whether to remove the tags that `tags` does not list. Nothing is removed if `tags` is omitted,
	// and never a tag that begins with `aws:`.
	PurgeTags bool `default:"false"`
}

// A Change holds the tags that a task manages, as they are and as they should be.
type Change struct {
	Before, After map[string]string
	// others holds the resource's other tags, which count towards its limit.
	others map[string]string
}

// Plan returns the change that brings a resource's tags to the options.
func (t Options) Plan(live []types.Tag) Change {
	before := Map(Own(live))
	maps.DeleteFunc(before, func(key, _ string) bool {
		_, listed := t.Tags[key]
		return !listed && (!t.PurgeTags || t.Tags == nil || IsOfAWS(key))
	})
	after := map[string]string{}
	maps.Copy(after, t.Tags)
	others := Map(live)
	maps.DeleteFunc(others, func(key, value string) bool { return holds(before, key, value) })
	return Change{Before: before, After: after, others: others}
}

// Fields returns the change as a plan shows it.
func (c Change) Fields() []moduleutil.Field { return moduleutil.Compare("tags", c.Before, c.After) }

// Over returns a resource's tags as they are after the change.
func (c Change) Over(live []types.Tag) []types.Tag {
	tags := Map(live)
	for key := range c.Before {
		delete(tags, key)
	}
	for _, key := range c.evicted() {
		delete(tags, key)
	}
	maps.Copy(tags, c.After)
	return List(tags)
}

// Undo returns the change that reverts this one, except for tags that someone has changed since.
func (c Change) Undo(live []types.Tag) Change {
	undo, now := Change{Before: map[string]string{}, After: map[string]string{}}, Map(live)
	for key, value := range c.After {
		if holds(now, key, value) {
			undo.Before[key] = value
		}
	}
	for key, value := range c.Before {
		_, isOurs := undo.Before[key]
		_, wasSet := c.After[key]
		if _, exists := now[key]; isOurs || !exists && !wasSet {
			undo.After[key] = value
		}
	}
	undo.others = now
	maps.DeleteFunc(undo.others, func(key, value string) bool { return holds(undo.Before, key, value) })
	return undo
}

// Keys returns the sorted keys of the tags that change.
func (c Change) Keys() []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(c.Before)), maps.Keys(c.After))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return agree(c.Before, c.After, key) })
}

// ChangedSince names the tags that [Change.Undo] leaves alone.
func (c Change) ChangedSince(live []types.Tag) (names []string) {
	now := Map(live)
	for _, key := range c.Keys() {
		if !agree(now, c.Before, key) && !agree(now, c.After, key) {
			names = append(names, origin.Tag(key))
		}
	}
	return names
}

// agree reports whether two sets of tags have the same value for the key, or both have none.
func agree(a, b map[string]string, key string) bool {
	value, isInA := a[key]
	_, isInB := b[key]
	return isInA == isInB && value == b[key]
}

func holds(tags map[string]string, key, value string) bool {
	found, ok := tags[key]
	return ok && found == value
}

// Write applies a change of tags. It makes no call if nothing changes.
func Write(ctx context.Context, client *api.Client, resourceARN *string, change Change) error {
	set := maps.Clone(change.After)
	maps.DeleteFunc(set, func(key, value string) bool { return holds(change.Before, key, value) })
	removed := slices.DeleteFunc(slices.Sorted(maps.Keys(change.Before)), func(key string) bool {
		_, stays := change.After[key]
		return stays
	})
	removed = append(removed, change.evicted()...)
	var err error
	// Removal comes first, to make room under the limit of fifty.
	if len(removed) > 0 {
		_, err = api.Send(ctx, client, client.ECS.UntagResource, ecs.UntagResourceInput{ResourceArn: resourceARN, TagKeys: removed}, nil)
	}
	if err == nil && len(set) > 0 {
		_, err = api.Send(ctx, client, client.ECS.TagResource, ecs.TagResourceInput{ResourceArn: resourceARN, Tags: List(set)}, nil)
	}
	if err != nil {
		return fmt.Errorf("cannot change the tags of %s: %w", api.ShortName(ptr.ToString(resourceARN)), err)
	}
	return nil
}

// Map returns tags by key.
func Map(tags []types.Tag) map[string]string {
	byKey := map[string]string{}
	for _, tag := range tags {
		byKey[ptr.ToString(tag.Key)] = ptr.ToString(tag.Value)
	}
	return byKey
}

// List returns tags as the API takes them. It is nil for none, since ECS refuses an empty list.
func List(tags map[string]string) []types.Tag {
	var list []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &key, Value: ptr.String(tags[key])})
	}
	return list
}
