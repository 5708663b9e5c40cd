package moduleutil

import "gantry.deploy/moduleutil/internal/options"

// Parse converts and checks a task's arguments and returns them as an O, as [Main] does before it
// runs a module. The error lists every problem. Warnings and secrets go to task.
func Parse[O any](task *Task, args map[string]any) (O, error) {
	return options.Parse[O](parsing{task}, args)
}

// parsing is a task as the parser of options needs it.
type parsing struct{ *Task }

func (p parsing) Redirect(path string) (string, error) { return p.files.Redirect(path) }

// Partial is a struct option that remembers which keys were given. An SDK type cannot always tell
// false from omitted, so sending it as typed would reset what the task never mentioned.
//
// Its field Value holds the given keys. IsSet, IsEmpty and Has tell which those are, and Over lays
// them over a live value.
type Partial[T any] = options.Partial[T]

// TextOr is an option that is either Text, such as a name, or a mapping that converts to Value.
// Text that begins with a brace is taken for a mapping in JSON.
type TextOr[T any] = options.TextOr[T]

// A Key describes an option or a key of a result, in Ansible's terms.
type Key = options.Key

// RegisterHook gives T conversions of its own, from an argument and back for [Encode]. It is for
// types that reflection cannot see into, such as an SDK's documents. Call it from init.
func RegisterHook[T any](decode func(raw any) (T, error), encode func(T) any) {
	options.RegisterHook(decode, encode)
}

// RegisterUnion lets the interface U be written as a mapping with one key, which picks the member.
// Each member is a pointer to a struct with a Value field, named UMemberKey. Call it from init.
func RegisterUnion[U any](members ...U) { options.RegisterUnion(members...) }

// RegisterUnordered gives the flag unordered to every field with one of these Go names. It is for an
// SDK's types, whose fields cannot be tagged. Call it from init.
func RegisterUnordered(fields ...string) { options.RegisterUnordered(fields...) }

// Encode turns an SDK's value into plain maps, lists and scalars, for a result or for [Compare].
// Field names are spelled by rename, such as [CamelCase] or [SnakeCase]; the keys of maps are the
// user's and stay. What is unset (nil, or an empty enum) is left out. Times are written as Ansible
// writes them.
func Encode(value any, rename func(field string) string) any { return options.Encode(value, rename) }

// Decode is the reverse of [Encode]. It is for an SDK's value in an [Origin], which encoding/json cannot decode.
func Decode(encoded, into any) error { return options.Restore(encoded, into) }

// SnakeCase spells a Go or API name as Ansible would: EnableECSManagedTags is
// enable_ecs_managed_tags, and NotificationARNs is notification_arns.
func SnakeCase(name string) string { return options.SnakeCase(name) }

// CamelCase spells an SDK's field name as a JSON API does: ServiceName is serviceName.
func CamelCase(name string) string { return options.CamelCase(name) }

// ToString converts an argument to text as Ansible does, so true is "True". Unlike Ansible it
// refuses lists and mappings, whose Python spelling nobody means to deploy.
func ToString(raw any) (string, error) { return options.ToString(raw) }

// ToBool converts an argument to a boolean as Ansible does.
func ToBool(raw any) (bool, error) { return options.ToBool(raw) }

// ExpandPath expands variables and a leading ~ as Ansible does. What is unknown stays as typed.
func ExpandPath(path string) string { return options.ExpandPath(path) }
