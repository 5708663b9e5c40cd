package secret

import (
	"maps"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/options"
)

const (
	setFact = "ansible.builtin.set_fact"
	// censored is what a module's result has in the place of an option that the module calls no_log.
	censored = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
)

var (
	// storeReaders matches those of the stores' modules that read. The others manage a store, and give only what is known about it.
	storeReaders = lazy(`_(info|facts|get|read|login|decrypt)$|(load_vars|win_password)$`)
	// backupVaults matches modules that look like readers of a secret store, and are none.
	backupVaults = lazy(`backup_vault_[a-z]+$`)
	factSetters  = lazy(`\.(set_fact|include_vars|load_vars)$`)
)

// An Action is one attempt at one loop item of a task of any collection.
type Action struct {
	Task, Module string
	// IsOurs tells that the module is one of Gantry's, which report their own secrets, and IsBuiltin that it is ansible-core's.
	IsOurs, IsBuiltin bool
	NoLog             bool
	// Registers lists the variables that get the result.
	Registers []string
	Arguments map[string]any
}

// Begin makes secrets of the confidential values in an action's task name and arguments. It skips the arguments of
// set_fact, which only stores them for later tasks.
func (s *Scope) Begin(a Action) {
	s.PassOnValues(a.Task)
	if a.Module != setFact {
		s.PassOnValues(a.Arguments)
	}
}

// An Ending holds an action's result, and what Ansible knows of the secrets in its arguments.
type Ending struct {
	Result map[string]any `json:"result"`
	// HiddenOptions names the options that the module declares no_log. It is for a module that was stopped before its
	// result could show them.
	HiddenOptions []string `json:"hidden_options"`
	// Registered holds the values in the arguments that Ansible itself now knows to be secret.
	Registered []string `json:"registered"`
}

// End records the secret and the confidential values in an action's result, and the arguments that the result shows to
// be secret.
func (s *Scope) End(a Action, e Ending) {
	facts, _ := e.Result["ansible_facts"].(map[string]any)
	if a.Module == setFact {
		for name, value := range facts {
			s.confide(name, s.reachedInValues(value), nil)
		}
	}
	if !a.IsOurs && (!a.IsBuiltin || e.HiddenOptions != nil) { // The module copy hides its content, secret or not.
		s.addHiddenOptions(a, e)
	}
	if !a.IsOurs && strings.Contains(a.Module, "k8s") {
		s.store.addAround(mask.SecretData(e.Result)...)
	}
	if !a.isConfidential() {
		return
	}
	for name, value := range facts {
		s.confideFact(a, name, value)
	}
	own := maps.Clone(e.Result)
	delete(own, "invocation")
	for _, name := range a.Registers {
		s.confide(name, givenValues(own, a.Arguments), own)
	}
}

// MayHoldSecrets reports whether [Scope.End] needs the action's result.
func (a Action) MayHoldSecrets() bool {
	return a.Module == setFact || !a.IsOurs && !a.IsBuiltin || a.isConfidential()
}

func (a Action) isConfidential() bool {
	if echo, isGiven := a.Arguments["echo"]; isGiven && a.Module == "ansible.builtin.pause" {
		isShown, _ := options.ToBool(echo)
		return a.NoLog || !isShown
	}
	return a.NoLog || stores().MatchString(a.Module) && storeReaders().MatchString(a.Module) && !backupVaults().MatchString(a.Module)
}

func (s *Scope) confideFact(a Action, name string, value any) {
	texts := textsIn(name, value)
	switch {
	case !factSetters().MatchString(a.Module):
		s.confide(name, givenValues(value, nil), value)
	case isContainer(value):
		s.confide(name, chosenValues(name, value), value)
	case len(texts) == 1 && !s.store.objectNames[texts[0].Value]:
		s.store.addAround(texts...)
		s.confide(name, unnamed(texts), nil)
	}
}

// addHiddenOptions takes the options that the module itself calls no_log.
func (s *Scope) addHiddenOptions(a Action, e Ending) {
	isSecure := false
	for _, value := range a.Arguments {
		isSecure = isSecure || value == any("SecureString")
	}
	// Parameter Store's module says so of every value, an image's tag too.
	if parameterStore().MatchString(a.Module) && !isSecure {
		return
	}
	s.store.AddRegistered(e.Registered)
	hidden := e.HiddenOptions
	invocation, _ := e.Result["invocation"].(map[string]any)
	invoked, _ := invocation["module_args"].(map[string]any)
	for name, value := range invoked {
		// Of a mapping that the module takes as JSON, the result has that text with a mask for each value.
		if shown, _ := value.(string); shown == censored || isContainer(a.Arguments[name]) && strings.Contains(shown, mask.Masked) {
			hidden = append(hidden, name)
		}
	}
	for _, name := range hidden {
		s.store.addAround(chosenValues("", a.Arguments[name])...)
	}
}
