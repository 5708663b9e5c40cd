package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// Tagging holds the options for a resource's tags.
type Tagging struct {
	// Tags to set. Others stay, unless `purge_tags` is set.
	Tags map[string]string `aliases:"resource_tags"`
	// Whether to remove the tags that `tags` does not list. Nothing is removed if `tags` is omitted,
	// and never a tag that begins with `aws:`.
	PurgeTags bool `default:"false"`
}

// A TagChange holds the tags that a task manages, as they are and as they should be.
type TagChange struct{ Before, After map[string]string }

// PlanTags compares the options with a resource's tags.
func (t Tagging) PlanTags(live []types.Tag) TagChange {
	live, _ = WithoutMark(live)
	before := TagMap(live)
	maps.DeleteFunc(before, func(key, _ string) bool {
		_, listed := t.Tags[key]
		return !listed && (!t.PurgeTags || t.Tags == nil || strings.HasPrefix(strings.ToLower(key), "aws:"))
	})
	after := map[string]string{}
	maps.Copy(after, t.Tags)
	return TagChange{Before: before, After: after}
}

// Fields returns the change as a plan shows it.
func (c TagChange) Fields() []moduleutil.Field { return moduleutil.Compare("tags", c.Before, c.After) }

// Over returns a resource's tags as they are after the change.
func (c TagChange) Over(live []types.Tag) []types.Tag {
	tags := TagMap(live)
	for key := range c.Before {
		delete(tags, key)
	}
	maps.Copy(tags, c.After)
	return TagList(tags)
}

// Undo returns the change that takes this one back, but for tags that someone has changed since.
func (c TagChange) Undo(live []types.Tag) TagChange {
	undo, now := TagChange{Before: map[string]string{}, After: map[string]string{}}, TagMap(live)
	for key, value := range c.After {
		if holds(now, key, value) {
			undo.Before[key] = value
		}
	}
	for key, value := range c.Before {
		_, isOurs := undo.Before[key]
		if _, exists := now[key]; isOurs || !exists {
			undo.After[key] = value
		}
	}
	return undo
}

func holds(tags map[string]string, key, value string) bool {
	found, ok := tags[key]
	return ok && found == value
}

// Retag applies a change of tags, with no call if there is none.
func (c *Client) Retag(ctx context.Context, resourceARN *string, change TagChange) error {
	set := maps.Clone(change.After)
	maps.DeleteFunc(set, func(key, value string) bool { return holds(change.Before, key, value) })
	removed := slices.DeleteFunc(slices.Sorted(maps.Keys(change.Before)), func(key string) bool {
		_, stays := change.After[key]
		return stays
	})
	var err error
	// Removal comes first, to make room under the limit of fifty.
	if len(removed) > 0 {
		err = c.Write(ctx, func(ctx context.Context) error {
			_, err := c.ECS.UntagResource(ctx, &ecs.UntagResourceInput{ResourceArn: resourceARN, TagKeys: removed})
			return err
		}, nil)
	}
	if err == nil && len(set) > 0 {
		err = c.Write(ctx, func(ctx context.Context) error {
			_, err := c.ECS.TagResource(ctx, &ecs.TagResourceInput{ResourceArn: resourceARN, Tags: TagList(set)})
			return err
		}, nil)
	}
	if err != nil {
		return fmt.Errorf("cannot change the tags of %s: %w", ShortName(ptr.ToString(resourceARN)), err)
	}
	return nil
}

// TagMap returns tags by key.
func TagMap(tags []types.Tag) map[string]string {
	byKey := map[string]string{}
	for _, tag := range tags {
		byKey[ptr.ToString(tag.Key)] = ptr.ToString(tag.Value)
	}
	return byKey
}

// TagList returns tags as the API takes them. It is nil for none, since ECS refuses an empty list.
func TagList(tags map[string]string) []types.Tag {
	var list []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &key, Value: ptr.String(tags[key])})
	}
	return list
}
