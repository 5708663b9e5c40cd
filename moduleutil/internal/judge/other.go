package judge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A Seen describes a task of another collection that ran in this pass: its arguments, keywords and diff, with secrets
// unmasked.
type Seen struct {
	planfile.Label
	NoLog     bool           `json:"no_log"`
	Arguments map[string]any `json:"arguments"`
	// Keywords holds the task keywords that affect what it does, such as delegate_to and environment.
	Keywords map[string]any  `json:"keywords"`
	Outcome  OutcomeKeywords `json:"-"`
	Folders  Folders         `json:"folders"`
	// Reads holds the text of each of the controller's files that the task takes, by the option that names it. UnknownRead is
	// set instead if that is known only after apply, and is its placeholder.
	Reads       map[string]any `json:"-"`
	UnknownRead string         `json:"-"`
	// Content holds the text of the files that the task would change, by path.
	Content map[string]any `json:"-"`
	// Overwrites holds what the task would take out of live files, by path. It is nil if that is not told.
	Overwrites map[string]any `json:"-"`
	Diff       []Diff         `json:"-"`
	HidesDiff  bool           `json:"-"`
	// Places holds the AWS account and the cluster that the task's credentials lead to.
	Places map[PlaceKind]plan.Target `json:"places"`
}

// loginOptions say who runs a task, and not what it does. The machine that applies may have others, as long
// as they lead to the same places.
var loginOptions = []string{
	"access_key", "secret_key", "session_token", "security_token", "profile", "aws_access_key", "aws_access_key_id", "aws_secret_key",
	"aws_secret_access_key", "aws_session_token", "aws_security_token", "aws_profile", "ec2_access_key", "ec2_secret_key",
	"api_key", "api_token", "auth_token", "access_token", "oauth_token", "token", "kubeconfig", "kubeconfig_path", "client_cert", "client_key",
	"login_user", "login_password", "url_username", "url_password", "repo_username", "repo_password",
}

// loginModules take the password with which they log in as password. For others, that is what they set.
var loginModules = []string{"uri", "get_url", "_login", "k8s", "helm"}

// machineVariables differ between machines that do the same.
var machineVariables = []string{"PATH", "HOME", "KUBECONFIG", "AWS_PROFILE", "AWS_ACCESS_KEY_ID", "K8S_AUTH_KUBECONFIG"}

// inputs returns what must be the same when the task is applied.
func (s Seen) inputs() any {
	given := map[string]any{}
	maps.Copy(given, s.Arguments)
	logsIn := slices.ContainsFunc(loginModules, func(name string) bool { return strings.Contains(s.Module[strings.LastIndex(s.Module, ".")+1:], name) })
	maps.DeleteFunc(given, func(name string, value any) bool {
		return value == nil || slices.Contains(loginOptions, name) || logsIn && name == "password"
	})
	if line, isFreeForm := given["_raw_params"]; isFreeForm { // As in `command: ls`, which may also be written with cmd.
		given["cmd"] = line
		delete(given, "_raw_params")
	}
	for name, value := range s.Keywords {
		given["("+name+")"] = value
	}
	for _, name := range []string{"headers", "(environment)"} {
		if entries, isMapping := given[name].(map[string]any); isMapping {
			entries = maps.Clone(entries)
			maps.DeleteFunc(entries, func(key string, value any) bool {
				return slices.Contains(machineVariables, key) || mask.IsCredential(key, fmt.Sprint(value))
			})
			given[name] = entries
			if len(entries) == 0 {
				delete(given, name)
			}
		}
	}
	return s.Folders.Portable(given)
}

// byPortablePath is [Folders.Portable] for a mapping whose keys are paths.
func (s Seen) byPortablePath(byPath map[string]any) any {
	files := map[string]any{}
	for path, value := range byPath {
		files[s.Folders.portableText(path)] = value
	}
	return s.Folders.Portable(files)
}

// Prehash makes the slow hashes that the task's entry will need, so that they are ready at the end of the pass.
func (s Seen) Prehash(hash Hasher, masks *mask.Masker) {
	if inputs := s.inputs(); s.NoLog || !plan.Equal(masks.Tree(inputs, mask.InReview), inputs) {
		hash.of(inputs)
	}
	if len(s.Reads) > 0 {
		hash.of(s.Folders.Portable(s.Reads))
	}
	s.overwritten(hash)
}

// overwritten returns an entry's Overwrites.
func (s Seen) overwritten(hash Hasher) string {
	switch {
	case s.Overwrites == nil:
		return ""
	case len(s.Overwrites) == 0:
		return planfile.Nothing
	}
	return hash.of(s.byPortablePath(s.Overwrites))
}

// Discover adds to masks the recognizable credentials in the task's arguments, keywords and diff.
func (s Seen) Discover(masks *mask.Masker) {
	masks.Discover("", []any{s.Arguments, s.Keywords})
	plan.Report{Settings: s.fields()}.Discover(masks)
}

// NewOther returns the entry that approves a task of another collection.
func (h History) NewOther(seen Seen, masks *mask.Masker) planfile.Other {
	inputs, hash := seen.inputs(), h.Hash
	other := planfile.Other{Label: seen.Label, Inputs: planfile.Pin{Slots: findSlots(inputs)}, Places: seen.places(masks)}
	other.Task, other.Stopped = masks.Text(other.Task, mask.InReview), masks.Text(other.Stopped, mask.InReview)
	other.Failure, other.Overwrites = masks.Text(other.Failure, mask.InReview), seen.overwritten(hash)
	other.Keywords = seen.Outcome.Pinned(seen.NoLog, masks, hash)
	if !seen.NoLog {
		other.Arguments, other.Diff = masks.Tree(inputs, mask.InReview), seen.shownDiff(masks)
	}
	if !plan.Equal(other.Arguments, inputs) {
		other.Inputs.Hash = hash.of(inputs)
	}
	if reads := seen.Folders.Portable(seen.Reads); len(seen.Reads) > 0 {
		other.Reads = planfile.Pin{Hash: hash.of(reads), Slots: findSlots(reads)}
	}
	for _, slot := range slices.Concat(other.Inputs.Slots, other.Reads.Slots) {
		if !slices.ContainsFunc(other.Unknowns, func(v unknown.Value) bool { return v.Placeholder == slot.Placeholder }) {
			other.Unknowns = append(other.Unknowns, h.valuesBehind(slot.Placeholder, seen.Host)...)
		}
	}
	return other
}
