// Package moduleutil turns a Go function into an Ansible binary module.
//
// A module is an options struct and a function from it to a result. [Define] joins the two and
// [Main] speaks Ansible's protocol for them: it reads, converts and checks the arguments, masks
// secrets, and writes exactly one JSON object to stdout.
//
// # Options
//
// Each exported field is an option, named in snake_case after the field. Embedded structs are
// flattened. A pointer, slice or map stays nil when its option is omitted or null, so zero, false
// and empty remain values. Tags say the rest:
//
//	name:"ca_cert"                the option's name, where the field's does not give it
//	aliases:"a,b"                 other names
//	default:"present"             converted like a user's text
//	env:"A,B"                     variables to fall back on, in order
//	choices:"a,b"                 the allowed values, of each element for a list
//	required_if:"state=present"   required when any of these comma-separated conditions holds
//	requires:"a,b"                options that must be given with this one
//	excludes:"a,b"                options that must not be given with this one
//	deprecated:"Use x instead."   a notice for those who give it
//	validate:"min=0"              rules of github.com/go-playground/validator
//	option:"required,secret"      flags, see below
//
// The flags are required; secret, which masks the value in all output; path, which expands ~ and
// $VARIABLES; json, which takes JSON text or data to be written as such; controller_file, which has
// the launcher look the file up beside the playbook and decrypt it; controller_template, which has it
// render the Jinja templates that the option names and send their list under the key "rendered".
//
// An approved plan holds a task to what its options mean, and three more flags bear on that: unordered,
// for a list whose order means nothing; pacing, for an option that only says whether or how long to
// wait; and local, for one that may differ between the machine that plans and the one that applies,
// such as a credential. A path and a controller_file are local too.
//
// A nested struct, one's own or an SDK's, takes its keys in snake_case or camelCase. The keys of a
// map are the user's and stay as typed. A field of type any gets the value as Ansible sent it, with
// numbers as [encoding/json.Number]. A [time.Duration] takes "1m30s" or seconds. A string type with
// a Values method is a choice among those values. See also [Partial], [TextOr], [RegisterUnion] and
// [RegisterHook].
//
// # Changing things
//
// A module describes what it manages as a [Resource], and hands that to [Converge]. It calls
// [Task.MarkChanged] with each write. Check mode, --diff, the options deny, allow and expect_plan, and a
// playbook's approved plan then need no code of its own.
package moduleutil
