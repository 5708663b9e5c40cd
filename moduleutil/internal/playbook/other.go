package playbook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Status is what check mode told about a task of another collection.
type Status string

// The statuses.
const (
	Changes   Status = "changes"
	Unchanged Status = "unchanged"
	// NotPreviewed is for a task that check mode skips.
	NotPreviewed Status = "not previewed"
	// Ran is for a task with check_mode: false, which runs while planning too, unless its write is stopped.
	Ran Status = "ran"
)

// A Label is what a plan says of a task of another collection, besides its values.
type Label struct {
	Step   int    `json:"step"`
	Host   string `json:"host"`
	Task   string `json:"task"`
	Module string `json:"module"`
	Status Status `json:"status"`
	// WhilePlanning marks a task with check_mode: false. In a plan of format 2, only its status tells.
	WhilePlanning bool `json:"runs_while_planning,omitempty"`
	// Stopped is the call at which the task was ended, since it would have written.
	Stopped string `json:"stopped,omitempty"`
	// Unplanned marks a task under gantry_unplanned, which may differ from the plan.
	Unplanned bool `json:"unplanned,omitempty"`
	// ReadOnly marks a task with changed_when: false.
	ReadOnly bool `json:"read_only,omitempty"`
	// RunOnce marks a task that one host runs for all.
	RunOnce bool `json:"run_once,omitempty"`
	// Conditional marks a handler or a task under a condition, which a rerun may not reach.
	Conditional bool `json:"conditional,omitempty"`
}

// MayChange reports whether applying the task may change anything.
func (l Label) MayChange() bool { return l.Status != Unchanged && !l.ReadOnly }

// RunsWhilePlanning reports whether the task is kept out of check mode.
func (l Label) RunsWhilePlanning() bool { return l.WhilePlanning || l.Status == Ran }

// A Seen is a task of another collection as the launcher saw it run, with its secrets in clear.
type Seen struct {
	Label
	NoLog     bool           `json:"no_log"`
	Arguments map[string]any `json:"arguments"`
	// Keywords holds those that bear on what the task does, such as delegate_to and environment.
	Keywords map[string]any `json:"keywords"`
	// Folders maps the names of variables such as playbook_dir to their values on this machine.
	Folders map[string]string `json:"folders"`
	// Content holds the text of the files that the task would write, by path.
	Content map[string]any `json:"content"`
	Diff    []Diff         `json:"diff"`
	// Places holds where the task's logins lead, by their kind.
	Places map[PlaceKind]plan.Target `json:"places"`
}

// An Other is a task of another collection in a playbook's plan. It is stored in the plan file.
type Other struct {
	Label
	// Arguments and Diff are masked. Under no_log there are none.
	Arguments any          `json:"arguments,omitempty"`
	Diff      []plan.Field `json:"diff,omitempty"`
	// Inputs pins the arguments, and Content the files that the task would write.
	Inputs  Pin      `json:"inputs"`
	Content Pin      `json:"content,omitzero"`
	Sources []Source `json:"sources,omitempty"`
	// Places holds the account and the cluster that the task is approved for. It is nil in a plan of format 2.
	Places []plan.Target `json:"places"`
}

// A Pin holds a value to what it was when planned, but for its placeholders.
type Pin struct {
	// Hash is slow. It is left out where the plan shows the whole value, which is then compared.
	Hash  string `json:"hash,omitempty"`
	Slots []Slot `json:"slots,omitempty"`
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

// Discover teaches masks the credentials that the task plainly holds.
func (s Seen) Discover(masks *mask.Masker) {
	masks.Discover("", []any{s.Arguments, s.Keywords})
	plan.Report{Settings: s.fields()}.Discover(masks)
}

// NewOther lists a task of another collection for the plan of the run.
func NewOther(run Run, seen Seen, masks *mask.Masker) Other {
	inputs, hash := seen.inputs(), run.hasher()
	other := Other{Label: seen.Label, Inputs: Pin{Slots: findSlots(inputs)}, Places: seen.places(masks)}
	other.Task, other.Stopped = masks.Text(other.Task, mask.InReview), masks.Text(other.Stopped, mask.InReview)
	if !seen.NoLog {
		other.Arguments, other.Diff = masks.Tree(inputs, mask.InReview), seen.shownDiff(masks)
	}
	if !plan.Equal(other.Arguments, inputs) {
		other.Inputs.Hash = hash.of(inputs)
	}
	if content := seen.content(); len(seen.Content) > 0 {
		other.Content = Pin{Hash: hash.of(content), Slots: findSlots(content)}
	}
	for _, slot := range slices.Concat(other.Inputs.Slots, other.Content.Slots) {
		if !slices.ContainsFunc(other.Sources, func(s Source) bool { return s.Placeholder == slot.Placeholder }) {
			other.Sources = append(other.Sources, run.sourcesOf(slot.Placeholder, seen.Host, run.Records)...)
		}
	}
	return other
}

// Hold returns how a task differs from its approved entry, or nil if it does not.
func (o Other) Hold(run Run, seen Seen, masks *mask.Masker) error {
	values := run.produced(o.Sources, o.Step)
	inputs, err := restore(seen.inputs(), o.Inputs.Slots, values)
	moved := o.holdPlaces(seen.places(masks))
	switch {
	case err != nil:
		return err
	case o.Inputs.Hash == "" && !plan.Equal(o.Arguments, inputs) || o.Inputs.Hash != "" && run.hasher().of(inputs) != o.Inputs.Hash:
		return o.difference(seen, masks.Tree(inputs, mask.InReview))
	case moved != nil:
		return moved
	case seen.RunsWhilePlanning() && !o.RunsWhilePlanning():
		return errors.New("it has check_mode: false now, and was not approved to run while planning")
	case o.Status == Unchanged && seen.Status != Unchanged:
		return errors.New("it was planned as unchanged, and would now change something")
	case len(seen.Content) == 0:
		return nil
	}
	if content, err := restore(seen.content(), o.Content.Slots, values); err != nil || run.hasher().of(content) != o.Content.Hash {
		return cmp.Or(err, errors.New("it would write other content than was planned"))
	}
	return nil
}

func (o Other) difference(seen Seen, shown any) error {
	fields := plan.Compare("", o.Arguments, shown)
	if len(fields) == 0 || seen.NoLog || o.Arguments == nil {
		return errors.New("a masked argument is not the one that was planned")
	}
	err := fmt.Errorf("%s is %s, and %s was approved",
		plain.Line(fields[0].Path), plan.RenderValue(fields[0].After), plan.RenderValue(fields[0].Before))
	if placeholder.Any(o.Arguments) {
		return err
	}
	return fmt.Errorf("%w. %s", err, volatileAdvice)
}
