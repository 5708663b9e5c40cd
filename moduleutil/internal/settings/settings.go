// Package settings finds the settings that make a run write or apply a plan. A mistake in them, such as a misspelt name,
// fails the run, since it would otherwise deploy unreviewed.
package settings

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
)

// The variables that hold for a whole run. In capitals, each is an environment variable too.
const (
	PlanOut  = "gantry_plan_out"
	Approved = "gantry_approved"
	Staged   = "gantry_staged"
	MaxAge   = "gantry_max_age"
	Atomic   = "gantry_atomic"
	Receipt  = "gantry_receipt"
	Undo     = "gantry_undo"
)

// OuterPlan is the environment variable that holds the path of the run's plan file. It tells an ansible-playbook that a
// task starts about the run around it.
const OuterPlan = "GANTRY_OUTER_PLAN"

const defaultFile = "plan.json"

var names = []string{PlanOut, Approved, Staged, MaxAge, Atomic, Receipt, Undo}

// OfPlaybook maps the name of each playbook of ours, such as gantry.deploy.plan, to the setting that it implies.
var OfPlaybook = map[string]string{"plan": PlanOut, "apply": Approved, "undo": Approved}

// Settings say whether a run writes or applies a plan, and which. A run with neither PlanOut nor Approved is not gated.
type Settings struct {
	PlanOut              string
	Approved             *planfile.Source
	Staged, Atomic, Undo bool
	MaxAge               string
	// Receipt is that of the approved plan. It is read from its Content if it has one, and written to its Path.
	Receipt planfile.Source
}

// Path returns the path of the plan file that the run writes or applies, or "" if there is none.
func (s Settings) Path() string {
	if s.Approved != nil {
		return s.Approved.Path
	}
	return s.PlanOut
}

// A Variable is an Ansible variable whose name begins with "gantry", with its value for one host, play or task.
type Variable struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
	// Error tells why the value cannot be rendered there.
	Error string `json:"error"`
}

// Sources are all the places that a run's settings may come from.
type Sources struct {
	Environment map[string]string `json:"environment"`
	Variables   []Variable        `json:"variables"`
	// Keyword lists the names that plays set with the keyword environment.
	Keyword []string `json:"keyword"`
	// Playbook is "plan", "apply" or "undo" if that playbook of ours leads the run.
	Playbook string `json:"playbook"`
}

// Find merges the settings from all sources.
func Find(from Sources) (Settings, error) {
	given, err := from.readable()
	if err != nil {
		return Settings{}, err
	}
	found := map[string]any{}
	for _, variable := range given {
		if err := add(found, variable); err != nil {
			return Settings{}, err
		}
	}
	if err := settleFor(from.Playbook, found); err != nil {
		return Settings{}, err
	}
	var s Settings
	s.PlanOut, _ = found[PlanOut].(string)
	s.Staged, _ = found[Staged].(bool)
	s.Atomic, _ = found[Atomic].(bool)
	s.Undo = found[Undo] == true || from.Playbook == "undo"
	s.MaxAge, _ = found[MaxAge].(string)
	switch approved := found[Approved].(type) {
	case string:
		s.Approved = &planfile.Source{Path: approved}
	case map[string]any:
		s.Approved = &planfile.Source{Content: approved}
	}
	if s.Approved != nil {
		path, _ := found[Receipt].(string)
		s.Receipt.Content, _ = found[Receipt].(map[string]any)
		s.Receipt.Path = cmp.Or(path, planfile.Beside(cmp.Or(s.Approved.Path, absolute(defaultFile)), ".receipt.json"))
	}
	switch outer := from.Environment[OuterPlan]; {
	case s.PlanOut != "" && s.Approved != nil:
		return Settings{}, plain.Sentencef("Both GANTRY_PLAN_OUT and GANTRY_APPROVED are set. A run plans or applies: unset one.")
	case s.Undo && from.Playbook == "apply":
		return Settings{}, plain.Sentencef("GANTRY_UNDO or gantry_undo is set, and gantry.deploy.apply undoes nothing. Unset it.")
	case outer != "" && s.Path() == outer:
		return Settings{}, plain.Sentencef("This ansible-playbook was started by a task of another, whose plan %s cannot "+
			"hold its tasks. Use import_playbook, or give this run a plan file of its own.", outer)
	}
	return s, nil
}

// readable returns the settings in the environment, and then those among the variables. Each of the latter
// must be readable for some host or play.
func (from Sources) readable() (given []Variable, err error) {
	var variableNames []string
	for _, variable := range from.Variables {
		variableNames = append(variableNames, variable.Name)
	}
	if err := cmp.Or(CheckVariables(variableNames), CheckKeyword(from.Keyword), checkEnvironment(from.Environment)); err != nil {
		return nil, err
	}
	for _, name := range names {
		if value, isSet := from.Environment[strings.ToUpper(name)]; isSet {
			given = append(given, Variable{Name: name, Value: value})
		}
	}
	for _, variable := range from.Variables {
		isRead := func(other Variable) bool { return other.Name == variable.Name && other.Error == "" }
		switch {
		case !slices.Contains(names, variable.Name):
		case variable.Error == "":
			given = append(given, variable)
		case !slices.ContainsFunc(from.Variables, isRead):
			return nil, plain.Sentencef("%s is set but cannot be read, so nothing was run: %s", variable.Name, variable.Error)
		}
	}
	return given, nil
}

func add(found map[string]any, variable Variable) error {
	name, text := variable.Name, plain.Text(variable.Value)
	content, isMapping := variable.Value.(map[string]any)
	var value any
	switch {
	case name == Approved && (text == "" || text == "[]" || variable.Value == false || isMapping && len(content) == 0):
		return plain.Sentencef("GANTRY_APPROVED or gantry_approved is set but empty, so it approves nothing.")
	case text == "" || isMapping && len(content) == 0:
		return nil
	case name == Staged || name == Atomic || name == Undo:
		isSet, err := options.ToBool(variable.Value)
		if err != nil {
			return plain.Sentencef("%s or %s is %s. It must be true or false.", strings.ToUpper(name), name, plain.Quoted(text))
		}
		value = isSet
	case name == MaxAge:
		value = text
	case (name == Approved || name == Receipt) && isMapping:
		value = content
	default:
		value = absolute(text)
	}
	if earlier, isSet := found[name]; isSet && !reflect.DeepEqual(earlier, value) {
		return plain.Sentencef("%s and %s hold for the whole run, and disagree: %s and %s.", strings.ToUpper(name), name, shown(earlier), shown(value))
	}
	found[name] = value
	return nil
}

func shown(value any) string {
	if _, isMapping := value.(map[string]any); isMapping {
		return "a mapping"
	}
	return fmt.Sprint(value)
}

// absolute starts from the real working folder. filepath.Abs would trust $PWD, where ".." after a link leads elsewhere.
func absolute(path string) string {
	path = options.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	folder, _ := syscall.Getwd()
	return filepath.Join(folder, path)
}

// settleFor leaves the setting of the playbook that leads the run. That of the other one may be set too, if it names the same file.
func settleFor(playbook string, found map[string]any) error {
	own, other := OfPlaybook[playbook], PlanOut
	switch own {
	case "":
		return nil
	case PlanOut:
		other = Approved
	}
	found[own] = cmp.Or(found[own], any(absolute(defaultFile)))
	if value, isSet := found[other]; isSet && !reflect.DeepEqual(value, found[own]) {
		return plain.Sentencef("%s or %s names another plan than the one that gantry.deploy.%s would use. Unset it, or name the file with %s.",
			strings.ToUpper(other), other, playbook, strings.ToUpper(own))
	}
	delete(found, other)
	return nil
}
