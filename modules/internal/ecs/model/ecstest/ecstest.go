// Package ecstest builds values of the SDK's types for tests. It uses reflection, so tests also cover the fields
// that the SDK gains later.
package ecstest

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/document"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"gantry.deploy/moduleutil"
)

// A Choice picks a value for the field at a path: 0 leaves it unset, and 1 and 2 set it to two different values.
type Choice func(path string) int

// Full is the [Choice] that sets every field.
func Full(string) int { return 2 }

// Random returns a [Choice] that draws a value for each field.
func Random(t *rapid.T) Choice {
	return func(path string) int { return rapid.IntRange(0, 2).Draw(t, path) }
}

// Make returns a T whose fields, at every depth, are as chosen. Lists have one item.
func Make[T any](choose Choice) T {
	var made T
	fill(reflect.ValueOf(&made).Elem(), "", 2, choose)
	return made
}

func member(of reflect.Type, choice int) any {
	switch of {
	case reflect.TypeFor[document.Interface]():
		return document.NewLazyDocument(map[string]any{"Own_Key": choice})
	case reflect.TypeFor[types.SharingStrategy]():
		return &types.SharingStrategyMemberNvidiaMps{Value: Make[types.NvidiaMpsAllocation](func(string) int { return choice })}
	case reflect.TypeFor[types.ServiceConnectContainerConfiguration]():
		levels := types.ServiceConnectContainerLogLevel("").Values()
		return &types.ServiceConnectContainerConfigurationMemberLogLevel{Value: levels[choice-1]}
	}
	panic(of.String() + " is a new union or document: register it in api, and add it here")
}

func fill(v reflect.Value, path string, choice int, choose Choice) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if at := strings.TrimPrefix(path+"."+field.Name, "."); field.IsExported() {
				if choice := choose(at); choice > 0 {
					fill(value, at, choice, choose)
				}
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, choice, choose)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), path, choice, choose)
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"Own_Key": strconv.Itoa(choice)}))
	case reflect.Interface:
		v.Set(reflect.ValueOf(member(v.Type(), choice)))
	case reflect.String:
		v.SetString("text" + strconv.Itoa(choice))
		if method := v.MethodByName("Values"); method.IsValid() {
			if values := method.Call(nil)[0]; values.Len() >= 3-choice {
				v.Set(values.Index(2 - choice))
			} else {
				v.SetZero()
			}
		}
	case reflect.Bool:
		v.SetBool(choice == 2)
	case reflect.Float64:
		v.SetFloat(float64(choice) + 0.5)
	default:
		v.SetInt(int64(choice))
	}
}

// Leaves returns the path of every field of T that holds no further fields.
func Leaves[T any]() []string {
	var paths []string
	Make[T](func(path string) int {
		if last := len(paths) - 1; last >= 0 && strings.HasPrefix(path, paths[last]+".") {
			paths = paths[:last]
		}
		paths = append(paths, path)
		return 2
	})
	return paths
}

// Except returns a [Choice] that differs from [Full] only in the value of one field.
func Except(leaf string) Choice {
	return func(path string) int {
		if path == leaf {
			return 1
		}
		return 2
	}
}

// Args returns a request as a playbook would spell it.
func Args(t require.TestingT, request any) map[string]any {
	data, err := json.Marshal(moduleutil.Encode(request, moduleutil.SnakeCase))
	require.NoError(t, err)
	args := decode(t, data)
	delete(args, "tags") // A playbook gives them as a mapping.
	return args
}

func decode(t require.TestingT, data []byte) (args map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&args))
	return args
}

// Parse returns arguments as a module's options, and fails the test if one is not an option.
func Parse[O any](t require.TestingT, args map[string]any) O {
	options, err := moduleutil.Parse[O](&moduleutil.Task{}, args)
	require.NoError(t, err)
	return options
}

// FromYAML returns a spec or a value of the SDK from the entries of a YAML flow mapping, such as
// "name: web, desired_count: 2". A key in a later text replaces the same key in an earlier one.
func FromYAML[O any](t require.TestingT, texts ...string) O {
	args := map[string]any{}
	for _, text := range texts {
		data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
		require.NoError(t, err)
		maps.Copy(args, decode(t, data))
	}
	return Parse[struct{ Value O }](t, map[string]any{"value": args}).Value
}

// Shown returns the fields of the changes as a plan prints them, such as `memory: 128 -> 512`.
func Shown(changes []moduleutil.Change) (lines []string) {
	for _, change := range changes {
		for _, field := range change.Fields {
			lines = append(lines, field.Path+": "+moduleutil.RenderValue(field.Before)+" -> "+moduleutil.RenderValue(field.After))
		}
	}
	return lines
}

// Headings returns the action, the kind and the name of each change.
func Headings(changes []moduleutil.Change) (headings []string) {
	for _, change := range changes {
		headings = append(headings, string(change.Action)+" "+change.Kind+" "+change.Name)
	}
	return headings
}
