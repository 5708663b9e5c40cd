package api

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"
)

// NoEcho is what CloudFormation returns in place of a NoEcho parameter's value.
const NoEcho = "****"

// TagList converts tags to the API's list, sorted by key. It keeps nil apart from empty: nil leaves
// a stack's tags alone, and an empty list removes them.
func TagList(tags map[string]string) []types.Tag {
	if tags == nil {
		return nil
	}
	list := make([]types.Tag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return list
}

// TagMap returns the tags' values by key.
func TagMap(list []types.Tag) map[string]string {
	return index(list, func(tag types.Tag) (*string, *string) { return tag.Key, tag.Value })
}

// OutputMap returns the outputs' values by key.
func OutputMap(list []types.Output) map[string]string {
	return index(list, func(output types.Output) (*string, *string) { return output.OutputKey, output.OutputValue })
}

// ParameterMap returns the parameters' values by key.
func ParameterMap(list []types.Parameter) map[string]string {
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
