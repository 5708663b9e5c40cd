package cfn

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"
)

// A Request is what a task wants a stack to be.
type Request struct {
	StackName string
	Inputs
	Safeguards
	// ImportExisting has a change set adopt resources that exist under the names in the template.
	ImportExisting bool
}

// A request is a [Request] with its files read and its values converted.
type request struct {
	Request
	source source
	policy *policy
	// tags and topics are nil where the stack keeps its own.
	tags   map[string]string
	topics []string
}

func (r *Run) read(ctx context.Context, given Request) (*request, error) {
	req := &request{Request: given}
	var err error
	if r.arguments, err = readArguments(given.TemplateParameters); err != nil {
		return nil, err
	}
	if req.source, err = r.readSource(ctx, given.TemplateSource); err != nil {
		return nil, err
	}
	r.hideArguments(req.source.template, nil)
	if req.policy, err = r.readPolicy(ctx, given.Safeguards); err != nil {
		return nil, err
	}
	if given.Tags != nil {
		req.tags = map[string]string{}
		for key, raw := range given.Tags {
			if req.tags[key], err = spell(raw); err != nil {
				return nil, fmt.Errorf("invalid option tags.%s: %w", key, err)
			}
		}
	}
	if given.NotificationARNs != nil {
		req.topics = []string{}
		for _, topic := range given.NotificationARNs {
			if topic = strings.TrimSpace(topic); topic != "" {
				req.topics = append(req.topics, topic)
			}
		}
	}
	return req, nil
}

// tagList keeps nil apart from empty: the first leaves a stack's tags alone, the second removes them.
func tagList(tags map[string]string) []types.Tag {
	if tags == nil {
		return nil
	}
	list := make([]types.Tag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &key, Value: ptr.String(tags[key])})
	}
	return list
}

func tagMap(list []types.Tag) map[string]string {
	return index(list, func(tag types.Tag) (*string, *string) { return tag.Key, tag.Value })
}

func outputMap(list []types.Output) map[string]string {
	return index(list, func(output types.Output) (*string, *string) { return output.OutputKey, output.OutputValue })
}

func parameterMap(list []types.Parameter) map[string]string {
	return index(list, func(p types.Parameter) (*string, *string) { return p.ParameterKey, p.ParameterValue })
}

func index[T any](items []T, pair func(T) (key, value *string)) map[string]string {
	entries := make(map[string]string, len(items))
	for _, item := range items {
		key, value := pair(item)
		entries[ptr.ToString(key)] = ptr.ToString(value)
	}
	return entries
}
