package judge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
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
	Keywords map[string]any `json:"keywords"`
	// Folders maps the names of variables such as playbook_dir to their values on this machine.
	Folders map[string]string `json:"folders"`
	// Content holds the text of the files that the task would write, by path.
	Content map[string]any `json:"content"`
	Diff    []Diff         `json:"diff"`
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
	return s.portable(given)
}

// portable returns plain data with the name of each of the task's folders in the place of its path.
func (s Seen) portable(value any) any {
	return edit("", options.Meaning(value), func(_ string, value any) any {
		if text, isText := value.(string); isText {
			return s.portableText(text)
		}
		return value
	})
}

func (s Seen) portableText(text string) string {
	// A role's folder may lie within the playbook's.
	for _, name := range slices.SortedFunc(maps.Keys(s.Folders), func(a, b string) int { return len(s.Folders[b]) - len(s.Folders[a]) }) {
		if folder := s.Folders[name]; text == folder {
			return "{{ " + name + " }}"
		} else if len(folder) > 1 {
			text = strings.ReplaceAll(text, folder+"/", "{{ "+name+" }}/")
		}
	}
	return text
}

func (s Seen) content() any {
	files := map[string]any{}
	for path, text := range s.Content {
		files[s.portableText(path)] = text
	}
	return s.portable(files)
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
	if !seen.NoLog {
		other.Arguments, other.Diff = masks.Tree(inputs, mask.InReview), seen.shownDiff(masks)
	}
	if !plan.Equal(other.Arguments, inputs) {
		other.Inputs.Hash = hash.of(inputs)
	}
	if content := seen.content(); len(seen.Content) > 0 {
		other.Content = planfile.Pin{Hash: hash.of(content), Slots: findSlots(content)}
	}
	for _, slot := range slices.Concat(other.Inputs.Slots, other.Content.Slots) {
		if !slices.ContainsFunc(other.Unknowns, func(v unknown.Value) bool { return v.Placeholder == slot.Placeholder }) {
			other.Unknowns = append(other.Unknowns, h.valuesBehind(slot.Placeholder, seen.Host)...)
		}
	}
	return other
}

// checkOther returns how a task of another collection differs from its approved entry, or nil if it does not.
func (h History) checkOther(o planfile.Other, seen Seen, masks *mask.Masker) error {
	values := h.produced(o.Unknowns, o.Step)
	inputs, err := restore(seen.inputs(), o.Inputs.Slots, values)
	moved := checkPlaces(o.Places, seen.places(masks))
	switch {
	case err != nil:
		return err
	case o.Inputs.Hash == "" && !plan.Equal(o.Arguments, inputs) || o.Inputs.Hash != "" && h.Hash.of(inputs) != o.Inputs.Hash:
		return difference(o, seen, masks.Tree(inputs, mask.InReview))
	case moved != nil:
		return moved
	case seen.WhilePlanning && !o.WhilePlanning:
		return errors.New("it has check_mode: false now, and was not approved to run while planning")
	case o.Status == planfile.Unchanged && seen.Status != planfile.Unchanged:
		return errors.New("it was planned as unchanged, and would now change something")
	case len(seen.Content) == 0:
		return nil
	}
	if content, err := restore(seen.content(), o.Content.Slots, values); err != nil || h.Hash.of(content) != o.Content.Hash {
		return cmp.Or(err, errors.New("it would write other content than was planned"))
	}
	return nil
}

func difference(o planfile.Other, seen Seen, shown any) error {
	fields := plan.Compare("", o.Arguments, shown)
	if len(fields) == 0 || seen.NoLog || o.Arguments == nil {
		return errors.New("a masked argument is not the one that was planned")
	}
	err := fmt.Errorf("%s is %s, and %s was approved",
		plain.Line(fields[0].Path), plan.RenderValue(fields[0].After), plan.RenderValue(fields[0].Before))
	if unknown.Any(o.Arguments) {
		return err
	}
	return fmt.Errorf("%w. %s", err, volatileAdvice)
}
